"""A cascade: cheap features rank each list, and costly models score only the hypotheses near its top.

Every hypothesis stays in its list. One that is too far behind takes the leader's values of the costly
features, and a penalty that no score can make up for. So any program that applies the run's weights to the
written list chooses as the run did.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.interfaces import SentenceScores
from rescoring.nbest.lists import NBest
from rescoring.tuning.weights import Weights

PENALTY, PENALTY_WEIGHT = "CascadePenalty0", 10_000.0  # tuned scores differ by about 1

CostlyModels = Mapping[int, int]  # from a model's number to how many scores it gives a hypothesis


class Cascade(NamedTuple):
    costly: CostlyModels
    weights: Weights  # of the cheap features
    margin: float  # how far a contender may be behind its list's leader, under those weights


class CheapRanking(NamedTuple):
    """Where the cheap features put each hypothesis. Each array has an item for each row of the lists."""

    leaders: np.ndarray  # the best row of its list
    gaps: np.ndarray  # how far its score is behind that leader's
    is_contender: np.ndarray  # whether it is near enough to the leader to win
    is_scored: np.ndarray  # whether the costly models score it, which they need not if it has no rival

    @classmethod
    def of(cls, nbest: NBest, cascade: Cascade, later_bonus: np.ndarray | None = None) -> Self:
        """Rank lists that have the cheap features. A row with more `later_bonus` than its leader contends."""
        scores, lists = cascade.weights.scores_even_if_tied(nbest), row_numbers(nbest.offsets)
        leaders = nbest.best(scores)[lists]
        gaps = scores[leaders] - scores
        is_contender = gaps <= cascade.margin
        if later_bonus is not None:
            is_contender |= later_bonus > later_bonus[leaders]
        return cls(leaders, gaps, is_contender, _are_contested(nbest, is_contender))

    @property
    def penalties(self) -> np.ndarray:
        """The feature `PENALTY`. It ranks all other rows after the contenders, in the cheap order."""
        return np.where(self.is_contender, 0.0, -1 - self.gaps)

    def spread(self, scores: SentenceScores) -> SentenceScores:
        """Extend the scored rows' `scores` to all rows. Any other row takes its leader's, or else zero."""
        rows = np.where(self.is_scored, np.arange(len(self.leaders)), self.leaders)

        def widened(values: np.ndarray) -> np.ndarray:
            wide = np.zeros((*values.shape[:-1], len(rows)), values.dtype)
            wide[..., self.is_scored] = values
            return wide[..., rows]

        return SentenceScores(*map(widened, scores))


def are_contenders(nbest: NBest) -> np.ndarray:
    """For each row of scored lists, whether it can win. Without a cascade, all can."""
    if PENALTY not in nbest.names:
        return np.ones(len(nbest), bool)
    return nbest.features[:, nbest.names[PENALTY].start] == 0


def contenders(nbest: NBest) -> NBest:
    """The scored lists as they are tuned on: without the hypotheses that a cascade has put out."""
    if PENALTY not in nbest.names:
        return nbest
    kept = nbest.only(are_contenders(nbest)).without_features([PENALTY])
    # Tuning starts from the first pass's weights, which it finds from the decoder's own hypotheses, if any.
    return replace(kept, edits=None) if kept.is_proposed.all() else kept


def scored_share(nbest: NBest) -> float:
    """The share of the hypotheses that a cascade gave to its costly models."""
    return float(_are_contested(nbest, are_contenders(nbest)).mean())


def _are_contested(nbest: NBest, is_contender: np.ndarray) -> np.ndarray:
    """For each row, whether it is a contender in a list whose contenders are not all one text."""
    (_, texts), lists = nbest.texts.distinct(), row_numbers(nbest.offsets)
    firsts = texts[nbest.best(is_contender)]
    return (
        is_contender
        & np.logical_or.reduceat(is_contender & (texts != firsts[lists]), nbest.offsets[:-1])[lists]
    )
