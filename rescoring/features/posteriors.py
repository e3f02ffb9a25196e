"""Where a hypothesis's score puts it in its list: its posterior probability, and its rank."""

import numpy as np

from cslm.arrays.ragged import places_in_rows, row_numbers
from rescoring.nbest.lists import NBest


def posteriors(scores: np.ndarray, offsets: np.ndarray, scale: float) -> np.ndarray:
    """Probabilities in proportion to exp(scale * score), which sum to 1 between each two `offsets`."""
    lists = row_numbers(offsets)
    # Moses takes 100 off for each unknown word, so that without the gaps a whole list could underflow.
    gaps = scores - np.maximum.reduceat(scores, offsets[:-1])[lists]
    with np.errstate(over="ignore"):
        masses = np.exp(scale * gaps)
    return masses / np.bincount(lists, masses)[lists]


def log_inverse_ranks(nbest: NBest) -> np.ndarray:
    """log(1 / rank) for each hypothesis. The ranks go by the totals, as a list need not be sorted."""
    ranks = np.empty(len(nbest))
    ranks[np.lexsort((-nbest.totals, row_numbers(nbest.offsets)))] = places_in_rows(nbest.offsets) + 1
    return 0 - np.log(ranks)  # a plain minus would write the best one as -0
