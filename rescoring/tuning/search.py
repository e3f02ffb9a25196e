"""What the tuners share: one scale for all features, restarts on all cores, and the stabilisers.

A metric is so jagged that the best of many restarts is mostly luck. So restarts begin near the optimum of the
smoothed metric, and the better half of them are averaged. Held-out sentences limit the search space.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from cslm.errors import InputError
from cslm.runtime.threads import available_cores
from rescoring.tuning import gradient, mert, simplex
from rescoring.tuning.held_out import FeatureRoles, WeightSpace, are_added, choose_search_space
from rescoring.tuning.options import SearchOptions
from rescoring.tuning.problem import Point, Problem, normalised, standardised

_LOCAL_SEARCHES = {"mert": mert.local_search, "simplex": simplex.local_search}

# How far restarts are from their centre, as multiples of its magnitude.
_NEAREST, _FARTHEST, _FARTHEST_STABLE = 0.03, 1.0, 0.3


class SearchResult(NamedTuple):
    """The weights that a search found, and their objective."""

    objective: float
    weights: np.ndarray
    is_frozen: np.ndarray  # for each feature, whether it is constant within every list
    keeps_start: bool = False  # because held-out sentences gain nothing from leaving it
    unused: Sequence[int] = ()  # new features that weigh 0, since those sentences gain only without them


class WeightSearch(SearchOptions):
    """The search for the weights with the best objective."""

    def run(
        self, problem: Problem, starts: Sequence[np.ndarray], roles: FeatureRoles | None = None
    ) -> SearchResult:
        """Find weights that are no worse than any start.

        Args:
            problem: The list to tune on.
            starts: Weights to start from. A frozen feature keeps its share of the first of them.
            roles: If they are given, held-out sentences decide how far the weights leave the best start.

        Returns:
            Weights whose magnitudes, each times its feature's spread within lists, sum to 1.
        """
        standard, spreads = standardised(problem)
        varies = spreads > 0
        if self.method == "simplex" and varies.sum() > simplex.MOST_FEATURES:
            raise InputError(
                f"method=simplex tunes at most {simplex.MOST_FEATURES} weights, and here are {varies.sum()}; "
                "give method=mert or method=gradient"
            )
        points = [standard.evaluate(normalised(start * spreads)[varies]) for start in starts]
        best, keeps_start, is_added = _ranked(points)[0], False, np.zeros_like(varies)
        if varies.any() and roles and self.stabilize and not standard.has_few_choices():
            own_roles = FeatureRoles(*(flags[varies] for flags in roles))
            if space := choose_search_space(standard, best.weights, own_roles, self.threads):
                best = self._optimum_within(space, standard, points)
            else:
                keeps_start, is_added[varies] = True, are_added(best.weights, own_roles)
        elif varies.any():
            best = self._optimum(standard, points)
        weights = starts[0] / (np.abs(starts[0] * spreads).sum() or 1.0)
        weights[varies] = best.weights / spreads[varies]
        if is_added.any():  # their noise may have hidden what the other features gain
            others = problem._replace(columns=problem.columns * ~is_added[:, None])
            found = self.run(others, [weights * ~is_added], roles)
            if not found.keeps_start and found.objective > best.objective:
                return found._replace(is_frozen=~varies, unused=np.flatnonzero(is_added).tolist())
        return SearchResult(best.objective, weights, ~varies, keeps_start)

    def _optimum_within(self, space: WeightSpace, problem: Problem, starts: list[Point]) -> Point:
        """Each direction of the space becomes one feature of a smaller problem."""
        directions, centre = space
        if directions is None:
            return self._optimum(problem, starts, normalised(centre))
        narrow, spreads = standardised(problem._replace(columns=problem.scores_under_each(directions)))
        varies = spreads > 0
        start = narrow.evaluate(np.eye(1, len(directions))[0, varies])
        found = self._optimum(narrow, [start], normalised(centre * spreads)[varies])
        weights = normalised((found.weights / spreads[varies]) @ directions[varies])
        return _ranked([problem.evaluate(weights), *starts])[0]

    def _optimum(self, problem: Problem, starts: list[Point], centre: np.ndarray | None = None) -> Point:
        """The best weights that the method finds. `centre` is the smooth optimum, if that is known."""
        best_start = _ranked(starts)[0]
        if self.method == "gradient":
            if centre is not None and (smooth := problem.evaluate(centre)).objective >= best_start.objective:
                return smooth
            return gradient.ascend(problem, best_start)
        origins = [start.weights for start in starts]
        if not self.stabilize:
            return self._restarts(problem, origins, best_start.weights, _FARTHEST)[0]
        if centre is None:
            centre = gradient.smooth_optimum(problem, best_start.weights)
        optima = self._restarts(problem, [*origins, centre], centre, _FARTHEST_STABLE)
        better_half = [optimum.weights for optimum in optima[: (len(optima) + 1) // 2]]
        average = problem.evaluate(normalised(np.mean(better_half, axis=0)))
        return average if average.objective > best_start.objective else optima[0]

    def _restarts(
        self, problem: Problem, origins: list[np.ndarray], centre: np.ndarray, farthest: float
    ) -> list[Point]:
        """The local optima reached from the origins and from random points around the centre, best first."""
        rng = np.random.default_rng(self.seed)
        origins = origins + [_random_point(centre, farthest, rng) for _ in range(self.restarts)]
        # Each restart draws from its own generator, so that threads cannot change what it gets.
        with ThreadPoolExecutor(self.threads or available_cores()) as pool:
            optima = pool.map(
                partial(_LOCAL_SEARCHES[self.method], problem), origins, rng.spawn(len(origins))
            )
            return _ranked(list(optima))


def _ranked(points: list[Point]) -> list[Point]:
    return sorted(points, key=lambda point: -point.objective)


def _random_point(centre: np.ndarray, farthest: float, rng: np.random.Generator) -> np.ndarray:
    """Near points refine a good centre, and far ones escape a bad one."""
    distance = np.exp(rng.uniform(np.log(_NEAREST), np.log(farthest)))
    return normalised(centre + distance * normalised(rng.normal(size=len(centre))))
