"""The best choice from each list, given the references."""

from itertools import pairwise

import numpy as np

from rescoring.metrics.metric import Metric

_LEAST_GAIN = 1e-9  # above rounding error, so that the search ends


def oracle(metric: Metric, statistics: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """One row of each list, such that no other choice for any one sentence betters the corpus score.

    That is the optimum for an error rate whose divisor is fixed. For the other metrics it is a local one.
    """
    rows = offsets[:-1].copy()
    improved = True
    while improved:
        improved, summed = False, statistics[rows].sum(axis=0)
        for sentence, (start, end) in enumerate(pairwise(offsets.tolist())):
            sums = summed - statistics[rows[sentence]] + statistics[start:end]
            merits = metric.merits(sums)
            best = merits.argmax()
            if merits[best] > merits[rows[sentence] - start] + _LEAST_GAIN:
                rows[sentence], summed, improved = start + best, sums[best], True
    return rows
