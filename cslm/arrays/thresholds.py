"""Counting the values that reach a threshold, by which a beam search finds its cut-off."""

import numpy as np

from cslm.arrays.jit import helper


@helper
def count_at_least(values: np.ndarray, least: float) -> int:
    count = 0
    for number in range(len(values)):
        count += values[number] >= least
    return count
