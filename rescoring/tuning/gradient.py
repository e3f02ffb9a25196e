"""Gradient ascent on the expected metric (after Smith and Eisner, 2006), pulled towards the start.

Each list is read as a softmax of its scores, and the metric is taken of the expected statistics. Its slope
comes from finite differences, so any metric will do. A step costs a few passes over all features.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rescoring.tuning.problem import Point, Problem, normalised

# The spread of the starting scores within lists: the higher, the nearer a softmax is to a hard choice.
_SHARPNESSES = (1.0, 2.0, 4.0, 8.0)
_PULL = 3.0  # the curvature of the cost of leaving the start, in typical gains of one sentence
_NUDGE = 1e-6  # relative, so that no count turns negative
_MOST_STEPS = 100
_LEAST_RISE = 1e-3  # in typical gains of one sentence
_SHORTEST_STEP = 1e-6


class Slope(NamedTuple):
    height: float
    gradient: np.ndarray


def ascend(problem: Problem, start: Point) -> Point:
    """The smoothest optimum whose hard choices are no worse than the start's, or else the start."""
    optima = (problem.judged(smooth_optimum(problem, start.weights, sharpness)) for sharpness in _SHARPNESSES)
    if problem.is_tiny():  # the pull would outweigh even an obvious gain, so the best is taken
        return max([*optima, start], key=lambda point: point.merit)
    return next((optimum for optimum in optima if optimum.merit >= start.merit), start)


def smooth_optimum(problem: Problem, start: np.ndarray, sharpness: float = _SHARPNESSES[0]) -> np.ndarray:
    """The weights that best trade the expected metric against their distance from the start."""
    return normalised(pulled_optimum(problem, start, np.full(len(start), _PULL), sharpness))


def pulled_optimum(
    problem: Problem, start: np.ndarray, pulls: np.ndarray, sharpness: float = _SHARPNESSES[0]
) -> np.ndarray:
    """The same with a pull for each weight, and at the scale that suits the softmax."""
    start = start / (_spread(problem.scores(start), problem.offsets) or 1.0)
    # In this unit the pull suits a metric of any scale, and matters less the more sentences there are.
    unit = _spread(_gains(problem, _posteriors(problem, sharpness * start))[1], problem.offsets)
    if not unit:
        return start

    def objective(weights: np.ndarray) -> Slope:
        merit, gradient = expected_merit(problem, sharpness * weights)
        shift = weights - start
        return Slope(merit / unit - pulls @ np.square(shift) / 2, sharpness * gradient / unit - pulls * shift)

    return _maximise(objective, start)


def expected_statistics(problem: Problem, scores: np.ndarray) -> np.ndarray:
    """A row for each sentence."""
    posteriors = _softmax(scores.copy(), problem.offsets)
    return np.add.reduceat(posteriors[:, None] * problem.statistics, problem.offsets[:-1])


def expected_merit(problem: Problem, weights: np.ndarray) -> Slope:
    posteriors = _posteriors(problem, weights)
    merit, gains = _gains(problem, posteriors)
    gains -= _list_sums(posteriors * gains, problem.offsets)
    return Slope(merit, np.einsum("fh,h->f", problem.columns, posteriors * gains))


def _posteriors(problem: Problem, weights: np.ndarray) -> np.ndarray:
    return _softmax(problem.scores(weights), problem.offsets)


def _softmax(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Of each list. The scores are overwritten."""
    scores -= np.repeat(np.maximum.reduceat(scores, offsets[:-1]), np.diff(offsets))
    odds = np.exp(np.maximum(scores, -100))  # subnormal numbers are slow
    return odds / _list_sums(odds, offsets)


def _gains(problem: Problem, posteriors: np.ndarray) -> tuple[float, np.ndarray]:
    """The merit of the expected statistics, and what each hypothesis adds to it, to first order."""
    sums = np.einsum("h,hs->s", posteriors, problem.statistics)
    nudges = np.diag(_NUDGE * sums)
    merits = problem.metric.merits(np.vstack([sums, sums + nudges, sums - nudges]))
    above, below = merits[1:].reshape(2, -1)
    slopes = np.divide(above - below, 2 * _NUDGE * sums, out=np.zeros(len(sums)), where=sums != 0)
    return float(merits[0]), np.einsum("hs,s->h", problem.statistics, slopes)


def _list_sums(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each row, the sum over its list."""
    return np.repeat(np.add.reduceat(values, offsets[:-1]), np.diff(offsets))


def _spread(values: np.ndarray, offsets: np.ndarray) -> float:
    """The standard deviation within lists."""
    sizes = np.diff(offsets)
    gaps = values - np.repeat(values[offsets[:-1]], sizes)  # so that equal values give exactly 0
    return float(np.sqrt(np.square(gaps - _list_sums(gaps, offsets) / np.repeat(sizes, sizes)).mean()))


def _maximise(objective: Callable[[np.ndarray], Slope], point: np.ndarray) -> np.ndarray:
    """BFGS with backtracking: features are so correlated that plain steps would zigzag."""
    here = objective(point)
    inverse_curvature = np.eye(len(point)) / (_PULL + np.linalg.norm(here.gradient))
    for _ in range(_MOST_STEPS):
        step = inverse_curvature @ here.gradient
        while (there := objective(point + step)).height < here.height + 1e-4 * (step @ here.gradient):
            step /= 2
            if np.linalg.norm(step) < _SHORTEST_STEP:
                return point
        point = point + step
        if there.height < here.height + _LEAST_RISE:
            break
        turn, here = here.gradient - there.gradient, there
        if (bend := step @ turn) > 0:
            # The update is multiplied out so that no two matrices are multiplied.
            foreseen = inverse_curvature @ turn
            change = np.outer(step, (1 + turn @ foreseen / bend) * step / 2 - foreseen) / bend
            inverse_curvature += change + change.T
    return point
