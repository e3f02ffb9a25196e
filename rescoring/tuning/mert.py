"""Minimum error rate training (Och, 2003): exact line searches, along each weight and in random directions.

A line search costs a few passes over one column, and a sort of the envelopes' corners. A sweep
also costs a pass over all features.
"""

import numpy as np

from rescoring.tuning.envelope import Lines, envelopes
from rescoring.tuning.problem import Point, Problem, add_multiple, normalised

_LEAST_GAIN = 1e-4  # of a sweep, in points of the metric
_RANDOM_DIRECTIONS = 2  # in each sweep
_NARROWEST = 1e-9  # an interval narrower than this is an artefact of rounding
_OVERSHOOT = 0.1  # how far to step past the outermost change; the weights' magnitudes sum to 1


def local_search(problem: Problem, weights: np.ndarray, rng: np.random.Generator) -> Point:
    """From `weights`, sweep over the directions until that gains next to nothing. `rng` draws some."""
    scores, sweep = _start_of_sweep(problem, weights, rng)
    best = Point(problem.objective(scores), weights)
    searched: set[bytes] = set()  # the directions in which the point at hand is known to be the best
    while True:
        objective, weights = best
        for direction, slopes in sweep:
            if direction.tobytes() in searched:
                continue
            found, step = line_search(problem, scores, slopes)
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


def line_search(problem: Problem, scores: np.ndarray, slopes: np.ndarray) -> tuple[float, float]:
    """The highest objective of any `scores + step * slopes`, and a step that has it."""
    firsts, changes = envelopes(Lines(scores, slopes), problem.offsets)
    order = np.argsort(changes.steps)
    steps, statistics = changes.steps[order], problem.statistics
    differences = statistics.take(changes.winners[order], axis=0)
    differences -= statistics.take(changes.losers[order], axis=0)
    sums = np.vstack([statistics[firsts].sum(axis=0), differences]).cumsum(axis=0)

    # Row i of the sums holds between bounds i and i + 1.
    bounds = np.concatenate([steps[:1] - 2 * _OVERSHOOT, steps, steps[-1:] + 2 * _OVERSHOOT])
    if not len(bounds):  # no sentence ever changes its best hypothesis
        return float(problem.metric.objectives(sums)[0]), 0.0
    middles = (bounds[:-1] + bounds[1:]) / 2
    is_wide = np.diff(bounds) > _NARROWEST * (1 + np.abs(middles))
    is_wide[[0, -1]] = True
    objectives, middles = problem.metric.objectives(sums[is_wide]), middles[is_wide]
    return float(objectives.max()), float(min(middles[objectives == objectives.max()], key=abs))
