"""A weight for each kind of change, such as a number that loses its "and", or a word that gains an s.

The judge sees no words. These weights add what it cannot know, as a regularised logistic regression on top.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count, groupby
from sys import intern

import numpy as np
from rapidfuzz.distance import Postfix, Prefix
from scipy.special import expit

from rescoring.corrections.table import END, START
from rescoring.corrections.transcripts import Transcripts
from rescoring.corrections.words import Change, Phrase

_PRIOR = 12.0  # the precision of the Gaussian prior on each weight
_PASSES = 2
_LEAST_WEIGHT = 0.005  # a smaller one is not worth storing


def patterns_of(words: Phrase, change: Change, source: str, transcripts: Transcripts) -> tuple[str, ...]:
    """The patterns that the `change` to these `words` falls under, one by each template."""
    start, stop, written = change
    heard = words[start:stop]
    old, new = " ".join(heard), " ".join(written)
    before = transcripts.class_of(words[start - 1] if start else START)
    after = transcripts.class_of(words[stop] if stop < len(words) else END)
    old_shape, new_shape = (" ".join(k for k, _ in groupby(transcripts.classes(x))) for x in (heard, written))
    shape = f"{old_shape} > {new_shape}"
    stem = Prefix.similarity(old, new)
    ending = Postfix.similarity(old[stem:], new[stem:])
    letters = f"{old[stem : len(old) - ending]} > {new[stem : len(new) - ending]}"
    patterns = (
        f"size: {source} {len(heard)} > {len(written)}",
        f"letters: {stem > 0:d} {letters} {ending > 0:d}",
        f"shape: {source} {shape}",
        f"sized shape: {len(heard)} {shape} {len(written)}",
        f"shape after: {before} {shape}",
        f"shape before: {shape} {after}",
        f"words: {old} > {new}",
        f"heard: {old}",
        f"written: {new}",
        f"written after: {before} {new_shape}",
        f"written before: {new_shape} {after}",
    )
    return tuple(map(intern, patterns))  # most recur, and training holds them all


def summed_weights(patterns: Sequence[tuple[str, ...]], weights: Mapping[str, float]) -> np.ndarray:
    """For each change, given its `patterns`."""
    return np.array([sum(weights.get(pattern, 0.0) for pattern in own) for own in patterns])


class PatternTrainer:
    """Fits the weights of the `patterns` of some changes, one template at a time, by Newton's method."""

    def __init__(self, patterns: Sequence[tuple[str, ...]]) -> None:
        self._names: dict[str, int] = defaultdict(count().__next__)
        self._numbers = np.array([[self._names[pattern] for pattern in own] for own in patterns]).T

    def fitted(self, log_odds: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> dict[str, float]:
        """By pattern, what to add to the judge's `log_odds`. The rest is as in `fitted_judge`."""
        found, log_odds = np.zeros(len(self._names)), log_odds.copy()
        for numbers in list(self._numbers) * _PASSES:
            chances, is_own = expit(log_odds), np.bincount(numbers, minlength=len(found)) > 0
            gradient = np.bincount(numbers, weights * (targets - chances), len(found)) - _PRIOR * found
            curvature = np.bincount(numbers, weights * chances * (1 - chances), len(found)) + _PRIOR
            step = np.clip(gradient / curvature, -1.0, 1.0) * is_own
            found += step
            log_odds += step[numbers]
        rounded = zip(self._names, found.round(3).tolist(), strict=True)
        return {pattern: weight for pattern, weight in rounded if abs(weight) >= _LEAST_WEIGHT}
