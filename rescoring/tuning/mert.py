"""Minimum error rate training (Och, 2003): exact line searches along one weight at a time, with restarts.

It sees only arrays. A line search costs a few passes over one column, and a sort of the envelopes' corners.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from rescoring.metrics import Metric
from rescoring.nbest.lists import best_rows
from rescoring.tuning.envelope import Lines, envelopes

LEAST_GAIN = 1e-4  # of a sweep over all weights, in points of the metric
_NARROWEST = 1e-9  # an interval narrower than this is an artefact of rounding
LEAST_VARIATION = 1e-150  # a feature that varies less counts as constant, or its weight could overflow
_OVERSHOOT = 0.1  # how far to step past the outermost change; the weights' magnitudes sum to 1
_NEAREST_RESTART, _FARTHEST_RESTART = 0.03, 1.0  # as multiples of the starting weights' magnitude


class Problem(NamedTuple):
    """Sentence i has the hypotheses from `offsets[i]` to `offsets[i + 1]`."""

    columns: np.ndarray  # float64, (features, hypotheses)
    statistics: np.ndarray  # (hypotheses, statistics)
    offsets: np.ndarray
    metric: Metric

    def merit(self, scores: np.ndarray) -> float:
        """How good the ranking by these scores is; higher is better."""
        chosen = self.statistics[best_rows(scores, self.offsets)]
        return float(self.metric.merits(chosen.sum(axis=0, keepdims=True))[0])

    def scores(self, weights: np.ndarray) -> np.ndarray:
        # Not BLAS, whose rounding differs from row to row and would break ties between equal hypotheses.
        return np.einsum("f,fh->h", weights, self.columns)


class Optimum(NamedTuple):
    merit: float
    weights: np.ndarray


def mert(
    problem: Problem, starts: Sequence[np.ndarray], *, restarts: int = 20, seed: int = 0, threads: int = 1
) -> np.ndarray:
    """The best weights found from each start, and from `restarts` random points around the best start.

    They are scaled so that their magnitudes, each times its feature's spread within lists, sum to 1.
    A feature that is constant within every list is not tuned.
    """
    standard, spreads = _standardised(problem)
    varies = spreads > 0
    points = [_normalised(start * spreads)[varies] for start in starts]
    leader = int(np.argmax([standard.merit(standard.scores(point)) for point in points]))
    rng = np.random.default_rng(seed)  # all points are drawn here, so that threads cannot change them
    points += [_random_point(points[leader], rng) for _ in range(restarts)]
    with ThreadPoolExecutor(threads) as pool:
        best = max(pool.map(lambda point: _climb(standard, point), points), key=lambda found: found.merit)
    weights = starts[leader] / (np.abs(starts[leader] * spreads).sum() or 1.0)
    weights[varies] = best.weights / spreads[varies]
    return weights


def line_search(problem: Problem, scores: np.ndarray, slopes: np.ndarray) -> tuple[float, float]:
    """The highest merit of any `scores + step * slopes`, and a step that has it."""
    firsts, changes = envelopes(Lines(scores, slopes), problem.offsets)
    order = np.argsort(changes.steps)
    steps, statistics = changes.steps[order], problem.statistics
    differences = statistics.take(changes.winners[order], axis=0)
    differences -= statistics.take(changes.losers[order], axis=0)
    sums = np.vstack([statistics[firsts].sum(axis=0), differences]).cumsum(axis=0)

    # Row i of the sums holds between bounds i and i + 1.
    bounds = np.concatenate([steps[:1] - 2 * _OVERSHOOT, steps, steps[-1:] + 2 * _OVERSHOOT])
    if not len(bounds):
        return float(problem.metric.merits(sums)[0]), 0.0
    middles = (bounds[:-1] + bounds[1:]) / 2
    is_wide = np.diff(bounds) > _NARROWEST * (1 + np.abs(middles))
    is_wide[[0, -1]] = True
    merits, middles = problem.metric.merits(sums[is_wide]), middles[is_wide]
    return float(merits.max()), float(min(middles[merits == merits.max()], key=abs))


def _climb(problem: Problem, weights: np.ndarray) -> Optimum:
    """Sweep over the weights until that gains next to nothing."""
    scores = problem.scores(weights)
    best = Optimum(problem.merit(scores), weights)
    while True:
        merit, weights = best.merit, best.weights.copy()
        for feature, slopes in enumerate(problem.columns):
            found, step = line_search(problem, scores, slopes)
            if found > merit:
                merit = found
                weights[feature] += step
                scores += step * slopes
        weights = _normalised(weights)
        scores = problem.scores(weights)  # afresh, so that the merit is that of the weights as returned
        previous, reached = best, Optimum(problem.merit(scores), weights)
        if reached.merit > best.merit:
            best = reached
        if reached.merit < previous.merit + LEAST_GAIN:
            return best


def _standardised(problem: Problem) -> tuple[Problem, np.ndarray]:
    """The features that vary, at one scale, and how far each typically is from its lists' first values."""
    firsts, sizes = problem.offsets[:-1], np.diff(problem.offsets)
    columns, spreads = np.empty(problem.columns.shape), np.zeros(len(problem.columns))
    kept = 0
    for feature, column in enumerate(problem.columns):
        centred = column - np.repeat(column[firsts], sizes)
        if (largest := np.abs(centred).max()) >= LEAST_VARIATION:
            spreads[feature] = largest * np.sqrt(np.square(centred / largest).mean())
            columns[kept] = centred / spreads[feature]
            kept += 1
    return problem._replace(columns=columns[:kept]), spreads


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / (np.abs(weights).sum() or 1.0)


def _random_point(centre: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Near points refine a good start, and far ones escape a bad one."""
    distance = np.exp(rng.uniform(np.log(_NEAREST_RESTART), np.log(_FARTHEST_RESTART)))
    return _normalised(centre + distance * _normalised(rng.normal(size=len(centre))))
