"""Scores as a probability distribution over each list."""

import numpy as np

from cslm.arrays.ragged import row_numbers


def posteriors(scores: np.ndarray, offsets: np.ndarray, scale: float) -> np.ndarray:
    """In proportion to exp(scale * score)."""
    lists = row_numbers(offsets)
    # Moses takes 100 off for each unknown word, so that without the gaps a whole list could underflow.
    gaps = scores - np.maximum.reduceat(scores, offsets[:-1])[lists]
    with np.errstate(over="ignore"):
        masses = np.exp(scale * gaps)
    return masses / np.bincount(lists, masses)[lists]
