"""Gradient ascent on the expected metric (after Smith and Eisner, 2006), with L2 regularisation.

Each list is read as a softmax of its scores, and the metric is taken of the expected statistics. Its gradient
comes from finite differences, so any metric will do. The regulariser is the squared distance from the start.
A step costs a few passes over all features.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import lean_kernel, summing_kernel
from rescoring.tuning.problem import Point, Problem, normalised

# The spread of the starting scores within lists: the higher, the nearer a softmax is to a hard choice.
_SHARPNESSES = (1.0, 2.0, 4.0, 8.0)
_L2_STRENGTH = 3.0  # the regulariser's curvature, in typical gains of one sentence
_DIFFERENCE_STEP = 1e-6  # relative, so that no count turns negative
_MOST_STEPS = 100
_LEAST_GAIN = 1e-3  # in typical gains of one sentence
_SHORTEST_STEP = 1e-6
_LEAST_LOG_ODDS = -100.0  # subnormal numbers are slow


class Evaluation(NamedTuple):
    value: float
    gradient: np.ndarray


def ascend(problem: Problem, start: Point) -> Point:
    """The smoothest optimum whose hard choices are no worse than the start's, or else the start."""
    optima = (
        problem.evaluate(smooth_optimum(problem, start.weights, sharpness)) for sharpness in _SHARPNESSES
    )
    if problem.has_few_choices():  # the regulariser would outweigh even an obvious gain, so the best is taken
        return max([*optima, start], key=lambda point: point.objective)
    return next((optimum for optimum in optima if optimum.objective >= start.objective), start)


def smooth_optimum(problem: Problem, start: np.ndarray, sharpness: float = _SHARPNESSES[0]) -> np.ndarray:
    """The weights that best trade the expected metric against their distance from the start."""
    return normalised(regularised_optimum(problem, start, np.full(len(start), _L2_STRENGTH), sharpness))


def regularised_optimum(
    problem: Problem, start: np.ndarray, strengths: np.ndarray, sharpness: float = _SHARPNESSES[0]
) -> np.ndarray:
    """The smooth optimum under an L2 strength for each weight, and at the scale that suits the softmax."""
    start = start / (_spread(problem.scores(start), problem.offsets) or 1.0)
    # In this unit one strength suits a metric of any scale, and matters less the more sentences there are.
    _, gains = _gains(problem, _softmax(problem.scores(sharpness * start), problem.offsets))
    unit = _spread(gains, problem.offsets)
    if not unit:
        return start

    def regularised(weights: np.ndarray) -> Evaluation:
        value, gradient = expected_objective(problem, sharpness * weights)
        shift = weights - start
        value = value / unit - strengths @ np.square(shift) / 2
        return Evaluation(value, sharpness * gradient / unit - strengths * shift)

    return _maximise(regularised, start)


def expected_statistics(problem: Problem, scores: np.ndarray) -> np.ndarray:
    """For each sentence, the mean of its hypotheses' statistics under the softmax of their `scores`."""
    posteriors = _softmax(scores.copy(), problem.offsets)
    return np.add.reduceat(posteriors[:, None] * problem.statistics, problem.offsets[:-1])


def expected_objective(problem: Problem, weights: np.ndarray) -> Evaluation:
    """The objective of the expected statistics under these weights, and its gradient."""
    posteriors = _softmax(problem.scores(weights), problem.offsets)
    objective, gains = _gains(problem, posteriors)
    gradient = np.empty(len(weights))
    _covariances(problem.columns, posteriors, gains, problem.offsets, gradient)
    return Evaluation(objective, gradient)


def _softmax(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The softmax of each list. The scores are overwritten."""
    _subtract_highest(scores, offsets)
    _divide_by_sum(np.exp(scores, out=scores), offsets)
    return scores


def _gains(problem: Problem, posteriors: np.ndarray) -> tuple[float, np.ndarray]:
    """The objective of the expected statistics, and what each hypothesis adds to it, to first order."""
    sums, gains = np.empty(problem.statistics.shape[1]), np.empty(len(posteriors))
    _weigh_rows(problem.statistics, posteriors, sums)
    steps = np.diag(_DIFFERENCE_STEP * sums)
    objectives = problem.metric.objectives(np.vstack([sums, sums + steps, sums - steps]))
    above, below = objectives[1:].reshape(2, -1)
    slopes = np.divide(above - below, 2 * _DIFFERENCE_STEP * sums, out=np.zeros(len(sums)), where=sums != 0)
    _weigh_columns(problem.statistics, slopes, gains)
    return float(objectives[0]), gains


def _list_sums(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each row, the sum over its list."""
    return np.repeat(np.add.reduceat(values, offsets[:-1]), np.diff(offsets))


def _spread(values: np.ndarray, offsets: np.ndarray) -> float:
    """The standard deviation within lists."""
    sizes = np.diff(offsets)
    gaps = values - np.repeat(values[offsets[:-1]], sizes)  # so that equal values give exactly 0
    return float(np.sqrt(np.square(gaps - _list_sums(gaps, offsets) / np.repeat(sizes, sizes)).mean()))


def _maximise(objective: Callable[[np.ndarray], Evaluation], point: np.ndarray) -> np.ndarray:
    """BFGS with backtracking: features are so correlated that plain steps would zigzag."""
    here = objective(point)
    inverse_hessian = np.eye(len(point)) / (_L2_STRENGTH + np.linalg.norm(here.gradient))
    for _ in range(_MOST_STEPS):
        step = inverse_hessian @ here.gradient
        while (there := objective(point + step)).value < here.value + 1e-4 * (step @ here.gradient):
            step /= 2
            if np.linalg.norm(step) < _SHORTEST_STEP:
                return point
        point = point + step
        if there.value < here.value + _LEAST_GAIN:
            break
        gradient_change, here = here.gradient - there.gradient, there
        if (curvature := step @ gradient_change) > 0:
            # The update is multiplied out so that no two matrices are multiplied.
            predicted = inverse_hessian @ gradient_change
            along = (1 + gradient_change @ predicted / curvature) * step / 2 - predicted
            change = np.outer(step, along) / curvature
            inverse_hessian += change + change.T
    return point


# numpy pays for each list, and for each row of a narrow table. These kernels pay only for each value.


@lean_kernel
def _subtract_highest(scores: np.ndarray, offsets: np.ndarray) -> None:
    for sentence in range(len(offsets) - 1):
        own, highest = scores[offsets[sentence] : offsets[sentence + 1]], -np.inf
        for row in range(len(own)):
            highest = max(highest, own[row])
        for row in range(len(own)):
            own[row] = max(own[row] - highest, _LEAST_LOG_ODDS)


@lean_kernel
def _divide_by_sum(odds: np.ndarray, offsets: np.ndarray) -> None:
    for sentence in range(len(offsets) - 1):
        own, total = odds[offsets[sentence] : offsets[sentence + 1]], 0.0
        for row in range(len(own)):
            total += own[row]
        for row in range(len(own)):
            own[row] /= total


@lean_kernel
def _weigh_rows(table: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    sums[:] = 0
    for row in range(len(table)):
        for column in range(len(sums)):
            sums[column] += weights[row] * table[row, column]


@lean_kernel
def _weigh_columns(table: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(table)):
        total = 0.0
        for column in range(len(weights)):
            total += weights[column] * table[row, column]
        sums[row] = total


@summing_kernel
def _covariances(
    columns: np.ndarray, posteriors: np.ndarray, gains: np.ndarray, offsets: np.ndarray, sums: np.ndarray
) -> None:
    """Each feature's covariance with the gains, summed over the lists. The gains are overwritten."""
    for sentence in range(len(offsets) - 1):
        rows, expected = range(np.uint64(offsets[sentence]), np.uint64(offsets[sentence + 1])), 0.0
        for row in rows:
            expected += posteriors[row] * gains[row]
        for row in rows:
            gains[row] = posteriors[row] * (gains[row] - expected)
    for feature in range(len(columns)):
        total = 0.0
        for row in range(len(gains)):
            total += columns[feature, row] * gains[row]
        sums[feature] = total
