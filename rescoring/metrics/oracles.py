"""The best choice from each list, given the references."""

from itertools import pairwise

import numpy as np

from rescoring.metrics.error_rates import ERRORS, REFERENCE_LENGTH, ErrorRate
from rescoring.metrics.metric import Metric
from rescoring.nbest.lists import best_rows

_LEAST_GAIN = 1e-9  # above rounding error, so that the search ends


def oracle(metric: Metric, statistics: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Choose a hypothesis from each list, so that no other choice for one sentence betters the corpus score.

    That is the optimum for an error rate whose divisor is fixed, and for the other metrics a local one.
    Each pass over the lists is linear in the hypotheses.

    Args:
        metric: The metric to make best.
        statistics: Its row for each hypothesis.
        offsets: Where each list starts, and where the last one ends.

    Returns:
        The chosen row of each list.
    """
    rows = offsets[:-1].copy()
    if isinstance(metric, ErrorRate):
        lengths = statistics[:, REFERENCE_LENGTH]
        if (lengths == np.repeat(lengths[rows], np.diff(offsets))).all():
            return best_rows(-statistics[:, ERRORS], offsets)
    improved = True
    while improved:
        improved, summed = False, statistics[rows].sum(axis=0)
        for sentence, (start, end) in enumerate(pairwise(offsets.tolist())):
            sums = summed - statistics[rows[sentence]] + statistics[start:end]
            objectives = metric.objectives(sums)
            best = objectives.argmax()
            if objectives[best] > objectives[rows[sentence] - start] + _LEAST_GAIN:
                rows[sentence], summed, improved = start + best, sums[best], True
    return rows
