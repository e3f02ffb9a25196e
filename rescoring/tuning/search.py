"""What the tuners share: one scale for all features, restarts on all cores, and the stabilisers.

A metric is so jagged that the best of many climbs is mostly luck. So climbs start near the optimum of the
smoothed metric, and the better half of them are averaged. Held-out sentences limit where they may go.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from cslm.errors import InputError
from cslm.runtime.threads import available_cores
from rescoring.tuning import gradient, mert, simplex
from rescoring.tuning.held_out import Freedom, Roles, allowed_freedom
from rescoring.tuning.options import SearchOptions
from rescoring.tuning.problem import Point, Problem, normalised, standardised

_CLIMBS = {"mert": mert.climb, "simplex": simplex.climb}

# How far restarts are from their centre, as multiples of its magnitude.
_NEAREST, _FARTHEST, _FARTHEST_STABLE = 0.03, 1.0, 0.3


class Found(NamedTuple):
    merit: float
    weights: np.ndarray
    is_frozen: np.ndarray  # for each feature, whether it is constant within every list
    keeps_start: bool = False  # because held-out sentences gain nothing from leaving it


class Search(SearchOptions):
    """The search for the weights with the best merit."""

    def run(self, problem: Problem, starts: Sequence[np.ndarray], roles: Roles | None = None) -> Found:
        """Weights that are no worse than any start. A frozen feature keeps its share of the first start.

        They are scaled so that their magnitudes, each times its feature's spread within lists, sum to 1.
        With `roles`, held-out sentences decide how far they leave the best start.
        """
        standard, spreads = standardised(problem)
        varies = spreads > 0
        if self.method == "simplex" and varies.sum() > simplex.MOST_FEATURES:
            raise InputError(
                f"method=simplex tunes at most {simplex.MOST_FEATURES} weights, and here are {varies.sum()}; "
                "give method=mert or method=gradient"
            )
        points = [standard.judged(normalised(start * spreads)[varies]) for start in starts]
        best, keeps_start = _ranked(points)[0], False
        if varies.any() and roles and self.stabilize and not standard.is_tiny():
            roles = Roles(*(flags[varies] for flags in roles))
            if freedom := allowed_freedom(standard, best.weights, roles, self.threads):
                best = self._optimum_within(freedom, standard, points)
            keeps_start = freedom is None
        elif varies.any():
            best = self._optimum(standard, points)
        weights = starts[0] / (np.abs(starts[0] * spreads).sum() or 1.0)
        weights[varies] = best.weights / spreads[varies]
        return Found(best.merit, weights, ~varies, keeps_start)

    def _optimum_within(self, freedom: Freedom, problem: Problem, starts: list[Point]) -> Point:
        directions, centre = freedom
        if directions is None:
            return self._optimum(problem, starts, normalised(centre))
        narrow, spreads = standardised(problem._replace(columns=problem.scores_under_each(directions)))
        varies = spreads > 0
        start = narrow.judged(np.eye(1, len(directions))[0, varies])
        found = self._optimum(narrow, [start], normalised(centre * spreads)[varies])
        weights = normalised((found.weights / spreads[varies]) @ directions[varies])
        return _ranked([problem.judged(weights), *starts])[0]

    def _optimum(self, problem: Problem, starts: list[Point], centre: np.ndarray | None = None) -> Point:
        """`centre` is the smooth optimum, if that is known."""
        leader = _ranked(starts)[0]
        if self.method == "gradient":
            if centre is not None and (smooth := problem.judged(centre)).merit >= leader.merit:
                return smooth
            return gradient.ascend(problem, leader)
        origins = [start.weights for start in starts]
        if not self.stabilize:
            return self._climbs(problem, origins, leader.weights, _FARTHEST)[0]
        if centre is None:
            centre = gradient.smooth_optimum(problem, leader.weights)
        peaks = self._climbs(problem, [*origins, centre], centre, _FARTHEST_STABLE)
        better_half = [peak.weights for peak in peaks[: (len(peaks) + 1) // 2]]
        average = problem.judged(normalised(np.mean(better_half, axis=0)))
        return average if average.merit > leader.merit else peaks[0]

    def _climbs(
        self, problem: Problem, origins: list[np.ndarray], centre: np.ndarray, farthest: float
    ) -> list[Point]:
        """The peaks reached from the origins and from random points around the centre, best first."""
        rng = np.random.default_rng(self.seed)
        origins = origins + [_random_point(centre, farthest, rng) for _ in range(self.restarts)]
        # Each climb draws from its own generator, so that threads cannot change what it gets.
        with ThreadPoolExecutor(self.threads or available_cores()) as pool:
            peaks = pool.map(partial(_CLIMBS[self.method], problem), origins, rng.spawn(len(origins)))
            return _ranked(list(peaks))


def _ranked(points: list[Point]) -> list[Point]:
    return sorted(points, key=lambda point: -point.merit)


def _random_point(centre: np.ndarray, farthest: float, rng: np.random.Generator) -> np.ndarray:
    """Near points refine a good centre, and far ones escape a bad one."""
    distance = np.exp(rng.uniform(np.log(_NEAREST), np.log(farthest)))
    return normalised(centre + distance * normalised(rng.normal(size=len(centre))))
