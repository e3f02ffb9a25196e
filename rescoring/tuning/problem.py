"""What every tuner sees of a list: arrays of features and of a metric's statistics."""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, kernel, lean_kernel
from cslm.arrays.spans import cut_by_budget, offsets_of
from rescoring.metrics.metric import Metric
from rescoring.nbest.lists import best_rows
from rescoring.tuning.variation import varies

_FEWEST_SENTENCES = 20  # with fewer, a held-out fifth shows nothing
_BLOCK = 512  # scores that stay in the nearest cache while all columns are added to them


class Point(NamedTuple):
    """Weights, and how well they rank."""

    objective: float  # the metric's score, signed so that higher is better
    weights: np.ndarray


class Problem(NamedTuple):
    """A tuning list as arrays. Sentence i has the hypotheses from `offsets[i]` to `offsets[i + 1]`."""

    columns: np.ndarray  # float64, (features, hypotheses)
    statistics: np.ndarray  # (hypotheses, statistics)
    offsets: np.ndarray
    metric: Metric

    def objective(self, scores: np.ndarray) -> float:
        """The metric of the ranking by these `scores` of the hypotheses, signed so that higher is better."""
        return float(self.metric.objectives(self.summed(best_rows(scores, self.offsets))[None])[0])

    def summed(self, rows: np.ndarray) -> np.ndarray:
        """The sum of these hypotheses' statistics."""
        sums = np.zeros(self.statistics.shape[1])
        _add_rows(self.statistics, rows, sums)
        return sums

    def chosen(self, scores: np.ndarray) -> np.ndarray:
        """The statistics of each sentence's best hypothesis."""
        return self.statistics[best_rows(scores, self.offsets)]

    def part(self, is_kept: np.ndarray) -> "Problem":
        """The problem with only the hypotheses that `is_kept` marks, and the sentences that keep one."""
        if is_kept.all():
            return self
        rows, bounds = np.flatnonzero(is_kept), offsets_of(is_kept)[self.offsets]
        offsets = bounds[np.diff(bounds, prepend=-1) > 0]
        return Problem(self.columns.take(rows, 1), self.statistics.take(rows, 0), offsets, self.metric)

    def has_few_choices(self) -> bool:
        """Whether only a few sentences have hypotheses that are not all alike to the metric."""
        differs = (self.statistics[1:] != self.statistics[:-1]).any(axis=1)
        differences = offsets_of(differs)  # before each row
        offers_choice = differences[self.offsets[1:] - 1] > differences[self.offsets[:-1]]
        return bool(offers_choice.sum() < _FEWEST_SENTENCES)

    def is_flat(self) -> bool:
        """Whether the metric stays as it is, whichever one hypothesis takes the place of its list's first."""
        firsts = self.statistics[self.offsets[:-1]]
        sums = firsts.sum(axis=0)
        # Most lists show a difference at once, so the rest need not be looked at.
        for lists in cut_by_budget(self.offsets, _BLOCK):
            bounds = self.offsets[lists.start : lists.stop + 1]
            changes = self.statistics[bounds[0] : bounds[-1]] - np.repeat(firsts[lists], np.diff(bounds), 0)
            if np.ptp(self.metric.objectives(sums + changes)):
                return False
        return True

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """Each hypothesis's weighted sum of its features."""
        return self.scores_under_each(weights[None])[0]

    def scores_under_each(self, weights: np.ndarray) -> np.ndarray:
        """From weights [sets, features] to scores [sets, hypotheses], in one pass over the features."""
        # Not BLAS, whose rounding differs from row to row and would break ties between equal hypotheses.
        scores = np.empty((len(weights), self.columns.shape[1]))
        _weigh(self.columns, weights, scores)
        return scores

    def evaluate(self, weights: np.ndarray) -> Point:
        """The weights with their objective."""
        return Point(self.objective(self.scores(weights)), weights)


def standardised(problem: Problem) -> tuple[Problem, np.ndarray]:
    """Bring all features to one scale.

    Returns:
        The problem with only the features that vary, each divided by its spread; and the spread of every
        feature, which is its root mean square distance from its lists' first values, or 0 if it is constant.
    """
    firsts, sizes = problem.offsets[:-1], np.diff(problem.offsets)
    columns, spreads = np.empty(problem.columns.shape), np.zeros(len(problem.columns))
    kept = 0
    for feature, column in enumerate(problem.columns):
        if varies(column, problem.offsets):
            centred = np.subtract(column, np.repeat(column[firsts], sizes), out=columns[kept])
            largest = max(centred.max(), -centred.min())
            shares = centred / largest
            spreads[feature] = largest * np.sqrt(np.square(shares, out=shares).mean())
            centred /= spreads[feature]
            kept += 1
    return problem._replace(columns=columns[:kept]), spreads


def normalised(weights: np.ndarray) -> np.ndarray:
    """Weights that give the same ranking, with magnitudes that sum to 1."""
    return weights / (np.abs(weights).sum() or 1.0)


@lean_kernel
def _add_rows(statistics: np.ndarray, rows: np.ndarray, sums: np.ndarray) -> None:
    for row in rows:
        for column in range(len(sums)):
            sums[column] += statistics[row, column]


@helper
def _add_four(scores: np.ndarray, weights: np.ndarray, columns: np.ndarray, start: int) -> None:
    """Add multiples of the first four columns in turn, reading and writing each score only once."""
    first, second = columns[0, start:], columns[1, start:]
    third, fourth = columns[2, start:], columns[3, start:]
    one, two, three, four = weights[0], weights[1], weights[2], weights[3]
    for row in range(len(scores)):
        scores[row] = (
            scores[row] + one * first[row] + two * second[row] + three * third[row] + four * fourth[row]
        )


@lean_kernel
def _weigh(columns: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> None:
    in_fours = len(columns) // 4 * 4
    for start in range(0, scores.shape[1], _BLOCK):
        for each in range(len(weights)):
            block = scores[each, start : start + _BLOCK]
            block[:] = 0
            for feature in range(0, in_fours, 4):
                _add_four(block, weights[each, feature:], columns[feature:], start)
            for feature in range(in_fours, len(columns)):
                add_multiple(block, weights[each, feature], columns[feature, start:])


@kernel
def add_multiple(scores: np.ndarray, weight: float, values: np.ndarray) -> None:
    """Add `weight * values` to `scores`, without a temporary array."""
    for row in range(len(scores)):
        scores[row] += weight * values[row]
