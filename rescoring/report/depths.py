"""The error rate against the depth of the lists: what fewer hypotheses would have given."""

from collections.abc import Mapping
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.arrays.spans import offsets_of
from rescoring.metrics.metric import Metric
from rescoring.metrics.oracles import oracle
from rescoring.metrics.tables import Table
from rescoring.nbest.lists import NBest
from rescoring.report.systems import ORACLE, ORACLE_WITH_ADDED, label_of

_EVERY_DEPTH_UP_TO = 10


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
    rankings: Mapping[str, np.ndarray],
    metric: Metric,
    statistics: np.ndarray,
    undecoded: np.ndarray,
) -> DepthCurves:
    """Score the systems and the oracle on ever longer lists. Weights and features stay as they are.

    Args:
        nbest: The hypotheses, with any that were added.
        rankings: By system, a score for each hypothesis.
        metric: What to score the choices by.
        statistics: Its row for each hypothesis.
        undecoded: Its summed statistics for the sentences without a list.
    """
    ranks, is_listed = _ranks(nbest), ~nbest.is_proposed
    curves = DepthCurves(_depths(int(ranks.max())), {})
    for depth in curves.depths:
        is_kept = ranks <= depth
        choices = {system: nbest.best(np.where(is_kept, own, -np.inf)) for system, own in rankings.items()}
        choices[ORACLE] = oracle_rows(metric, statistics, nbest, is_kept & is_listed)
        if not is_listed.all():
            choices[ORACLE_WITH_ADDED] = oracle_rows(metric, statistics, nbest, is_kept)
        for system, rows in choices.items():
            curves.scores.setdefault(system, []).append(
                metric.score(statistics[rows].sum(axis=0) + undecoded)
            )
    return curves


def _ranks(nbest: NBest) -> np.ndarray:
    """Each row's rank in the first pass, from 1. An added one has its parent's total, and so its rank."""
    lists, is_listed = row_numbers(nbest.offsets), ~nbest.is_proposed
    order = np.lexsort([~is_listed, -nbest.totals, lists])
    ranks = np.empty(len(nbest), np.int64)
    ranks[order] = np.cumsum(is_listed[order]) - offsets_of(np.bincount(lists[is_listed]))[lists]
    return ranks


def _depths(longest: int) -> list[int]:
    """Every depth of short lists. Of long ones, 1, 2, 5, 10, 20 and so on, and the whole."""
    if longest <= _EVERY_DEPTH_UP_TO:
        return list(range(1, longest + 1))
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    return [*takewhile(lambda depth: depth < longest, steps), longest]
