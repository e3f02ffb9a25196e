"""Confidence intervals and paired tests by the bootstrap (Koehn, 2004).

The cost is the sentences times the resamples. Statistics have a row for each sentence, and one seed draws the
same sentences for every system and metric.
"""

from typing import TypedDict

import numpy as np

from rescoring.metrics.conventions import RESAMPLES
from rescoring.metrics.metric import Metric

_TAIL = 0.025
_DRAWS_AT_ONCE = 1 << 18
_DECIMALS = 10  # a smaller difference is rounding error, and must count as a tie


class Difference(TypedDict):
    """How a system's score differs from a baseline's by one metric, and how certain that is."""

    score: float
    baseline: float
    difference: float  # score minus baseline, whichever way is better
    interval: list[float]  # the ends of the difference's 95% interval
    p_value: float  # two-sided


def confidence_interval(
    metric: Metric, statistics: np.ndarray, seed: int = 0, resamples: int = RESAMPLES
) -> list[float]:
    """The low and high ends of the corpus score's 95% interval."""
    return _middle(metric.scores(_resampled_sums(statistics, seed, resamples)))


def paired_comparison(
    metric: Metric, statistics: np.ndarray, baseline: np.ndarray, seed: int = 0, resamples: int = RESAMPLES
) -> Difference:
    """Compare a system's `statistics` with a `baseline`'s, on the same resamples.

    The p-value is twice the share of resamples on the rarer side of zero, to agree with the interval.
    """
    ours, theirs = np.hsplit(_resampled_sums(np.hstack([statistics, baseline]), seed, resamples), 2)
    differences = np.round(metric.scores(ours) - metric.scores(theirs), _DECIMALS) + 0.0  # no minus zero
    contrary = int(min((differences <= 0).sum(), (differences >= 0).sum()))
    score, baseline_score = metric.score(statistics.sum(axis=0)), metric.score(baseline.sum(axis=0))
    return Difference(
        score=score,
        baseline=baseline_score,
        difference=score - baseline_score,
        interval=_middle(differences),
        p_value=min(1.0, 2 * (contrary + 1) / (resamples + 1)),  # so many draws cannot prove a zero
    )


def _resampled_sums(statistics: np.ndarray, seed: int, resamples: int) -> np.ndarray:
    generator, sentences = np.random.default_rng(seed), len(statistics)
    at_once = max(1, _DRAWS_AT_ONCE // sentences)
    sums = []
    for done in range(0, resamples, at_once):
        draws = generator.integers(sentences, size=(min(at_once, resamples - done), sentences))
        counts = np.array([np.bincount(drawn, minlength=sentences) for drawn in draws], np.float64)
        sums.append(counts @ statistics)
    return np.concatenate(sums)


def _middle(values: np.ndarray) -> list[float]:
    cut = int(_TAIL * len(values))
    return np.sort(values)[[cut, -1 - cut]].tolist()
