"""Minimum error rate training (Och, 2003): exact line searches, along each weight and in random directions.

A line search costs a few passes over one column, and a sort of the envelopes' corners. A sweep
also costs a pass over all features.
"""

from typing import NamedTuple

import numpy as np

from cslm.arrays.instructions import prefetch
from cslm.arrays.jit import lean_kernel
from rescoring.tuning.envelope import Changes, Corners, Lines, envelopes
from rescoring.tuning.problem import Point, Problem, add_multiple, normalised

_LEAST_GAIN = 1e-4  # of a sweep, in points of the metric
_RANDOM_DIRECTIONS = 2  # in each sweep
_NARROWEST = 1e-9  # an interval narrower than this is an artefact of rounding
_OVERSHOOT = 0.1  # how far to step past the outermost change; the weights' magnitudes sum to 1
_AHEAD = 12  # changes whose statistics are on their way from memory


class _Intervals(NamedTuple):
    """The stretches of a line within which no sentence changes its best hypothesis."""

    middles: np.ndarray
    sums: np.ndarray  # of the chosen hypotheses: (statistics, intervals), as metrics compute by statistic


def local_search(problem: Problem, weights: np.ndarray, rng: np.random.Generator) -> Point:
    """From `weights`, sweep over the directions until that gains next to nothing. `rng` draws some."""
    scores, sweep = _start_of_sweep(problem, weights, rng)
    best = Point(problem.objective(scores), weights)
    searched: set[bytes] = set()  # the directions in which the point at hand is known to be the best
    shared = Corners.unknown(len(problem.offsets) - 1)
    of_axes = [shared.for_other_direction() for _ in weights]
    while True:
        objective, weights = best
        of_drawn = [shared.for_other_direction() for _ in range(_RANDOM_DIRECTIONS)]
        for (direction, slopes), corners in zip(sweep, of_axes + of_drawn, strict=True):
            if direction.tobytes() in searched:
                continue
            found, step = line_search(problem, scores, slopes, corners)
            if found > objective:
                objective, weights = found, weights + step * direction
                add_multiple(scores, step, slopes)
                searched.clear()
            searched.add(direction.tobytes())
        if objective == best.objective:
            return best
        weights = normalised(weights)
        # Scored afresh, so that the objective is that of the weights as returned.
        scores, sweep = _start_of_sweep(problem, weights, rng)
        previous, reached = best, Point(problem.objective(scores), weights)
        if reached.objective > best.objective:
            best = reached
        if reached.objective < previous.objective + _LEAST_GAIN:
            return best


def _start_of_sweep(
    problem: Problem, weights: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """The scores, and directions with their slopes. Random ones lead along ridges that no axis follows."""
    drawn = [normalised(rng.normal(size=len(weights))) for _ in range(_RANDOM_DIRECTIONS)]
    scores, *slopes = problem.scores_under_each(np.array([weights, *drawn]))
    return scores, list(zip([*np.eye(len(weights)), *drawn], [*problem.columns, *slopes], strict=True))


def line_search(
    problem: Problem, scores: np.ndarray, slopes: np.ndarray, corners: Corners | None = None
) -> tuple[float, float]:
    """The highest objective of any `scores + step * slopes`, and a step that has it."""
    corners = corners or Corners.unknown(len(problem.offsets) - 1)
    firsts, changes = envelopes(Lines(scores, slopes), problem.offsets, corners)
    sums = problem.summed(firsts)
    if not len(changes.steps):  # no sentence ever changes its best hypothesis
        return float(problem.metric.objectives(sums[None])[0]), 0.0
    most = len(changes.steps) + 1
    intervals = _Intervals(np.empty(most), np.empty((len(sums), most)))
    count = _sweep_line(changes, np.argsort(changes.steps), problem.statistics, sums, intervals)
    objectives = problem.metric.objectives(intervals.sums[:, :count].T)
    best = objectives.max()
    middles = intervals.middles[:count][objectives == best]
    return float(best), float(middles[np.abs(middles).argmin()])


@lean_kernel
def _sweep_line(
    changes: Changes, order: np.ndarray, statistics: np.ndarray, sums: np.ndarray, intervals: _Intervals
) -> int:
    """Apply the changes in `order` to the `sums`, list the intervals between them, and count those."""
    count, low = 0, changes.steps[order[0]] - 2 * _OVERSHOOT
    for place in range(len(order) + 1):
        is_last = place == len(order)
        high = low + 2 * _OVERSHOOT if is_last else changes.steps[order[place]]
        middle = (low + high) / 2
        if place == 0 or is_last or high - low > _NARROWEST * (1 + abs(middle)):
            intervals.middles[count] = middle
            for column in range(len(sums)):
                intervals.sums[column, count] = sums[column]
            count += 1
        if place + _AHEAD < len(order):
            for rows in (changes.winners, changes.losers):
                own = statistics[rows[order[place + _AHEAD]]]
                prefetch(own, 0)
                prefetch(own, len(own) - 1)
        if not is_last:
            winner, loser = changes.winners[order[place]], changes.losers[order[place]]
            for column in range(len(sums)):
                sums[column] += statistics[winner, column] - statistics[loser, column]
        low = high
    return count
