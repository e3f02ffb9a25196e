"""The error rate against the depth of the lists: what fewer hypotheses would have given.

The weights are never tuned again. Where no hypotheses are added, nothing is scored again either, so a feature
that looks at a whole list keeps its value, and flatters the short lists.
"""

from collections.abc import Callable, Mapping
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import places_in_rows, row_numbers
from cslm.arrays.strings import Strings
from rescoring.metrics.metric import Metric, with_undecoded_statistics
from rescoring.metrics.oracles import oracle
from rescoring.metrics.references import References
from rescoring.metrics.tables import Table
from rescoring.nbest.lists import NBest
from rescoring.report.systems import ORACLE, RESCORED, WITHOUT_CORRECTIONS, label_of

# Takes a depth, and returns the rescored system's text for each of the decoder's lists when cut to it.
BestAtDepth = Callable[[int], Strings]

_EVERY_DEPTH_UP_TO = 10
_EVERY_DEPTH_IF_RESCORED = 5  # since each then costs a pass of the models


class DepthCurves(NamedTuple):
    """Each system's score when the lists are cut to each of the `depths`."""

    depths: list[int]
    scores: dict[str, list[float]]  # by system

    def table(self) -> Table:
        rows = [[label_of(system), *(f"{each:.2f}" for each in own)] for system, own in self.scores.items()]
        return ["hypotheses", *map(str, self.depths)], rows

    def svg(self, metric: Metric) -> str:
        """The plot. Only this imports matplotlib."""
        from rescoring.report.curves import depths_svg

        return depths_svg(self.depths, self.scores, metric.label)


def oracle_rows(metric: Metric, statistics: np.ndarray, nbest: NBest, allowed: np.ndarray) -> np.ndarray:
    """The oracle's choice among the rows that are `allowed`, of which each list has some."""
    rows = np.flatnonzero(allowed)
    return rows[oracle(metric, statistics[rows], np.searchsorted(rows, nbest.offsets))]


def depth_curves(
    nbest: NBest,
    references: References,
    rankings: Mapping[str, np.ndarray],
    metric: Metric,
    statistics: np.ndarray,
    best_at_depth: BestAtDepth | None = None,
) -> DepthCurves:
    """Score the rescored systems and the oracle on ever longer lists.

    Args:
        nbest: The hypotheses, with any that were added.
        references: Those of its sentences.
        rankings: By system, a score for each hypothesis.
        metric: What to score the choices by.
        statistics: Its row for each hypothesis.
        best_at_depth: A shorter list gains other hypotheses than the whole one, so where any were added,
            the rescored system has a curve only if this is given.
    """

    def score(rows: np.ndarray) -> float:
        return metric.score(with_undecoded_statistics(rows, metric, references).sum(axis=0))

    ranks, has_added = _ranks(nbest), nbest.is_proposed.any()
    longest = int(ranks[~nbest.is_proposed].max())
    depths = _depths(longest, _EVERY_DEPTH_IF_RESCORED if has_added else _EVERY_DEPTH_UP_TO)
    scores = {}
    if (system := WITHOUT_CORRECTIONS if has_added else RESCORED) in rankings:
        choices = (nbest.best(np.where(ranks <= depth, rankings[system], -np.inf)) for depth in depths)
        scores[system] = [score(statistics[rows]) for rows in choices]
    if has_added and best_at_depth:
        one_each = np.arange(len(nbest.offsets))
        shorter = (metric.statistics(best_at_depth(depth), one_each, references) for depth in depths[:-1])
        scores[RESCORED] = [*map(score, shorter), score(statistics[nbest.best(rankings[RESCORED])])]
    oracles = (oracle_rows(metric, statistics, nbest, ranks <= depth) for depth in depths)
    return DepthCurves(depths, scores | {ORACLE: [score(statistics[rows]) for rows in oracles]})


def _ranks(nbest: NBest) -> np.ndarray:
    """Each row's rank in the first pass, from 1. That of an added row is infinite."""
    order = np.lexsort([-nbest.totals, nbest.is_proposed, row_numbers(nbest.offsets)])
    ranks = np.empty(len(nbest))
    ranks[order] = 1 + places_in_rows(nbest.offsets)
    return np.where(nbest.is_proposed, np.inf, ranks)


def _depths(longest: int, every_up_to: int) -> list[int]:
    """Every depth of short lists. Of long ones, 1, 2, 5, 10, 20 and so on, and the whole."""
    if longest <= every_up_to:
        return list(range(1, longest + 1))
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    return [*takewhile(lambda depth: depth < longest, steps), longest]
