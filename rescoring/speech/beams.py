"""Pruning many beams at once, for the searches over flat arrays."""

import numpy as np

from cslm.arrays.ragged import places_in_rows
from cslm.arrays.spans import offsets_of


def ranks_in_groups(groups: np.ndarray) -> np.ndarray:
    """How many items of its own group come before each item, once the items are sorted by group."""
    return places_in_rows(offsets_of(np.bincount(groups)))


def best_of_each_group(groups: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The indices of each group's `count` highest scores, by group and best first. The earlier wins a tie."""
    return np.lexsort([-scores, groups])[ranks_in_groups(groups) < count]
