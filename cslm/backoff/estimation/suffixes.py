"""Carries values between n-grams and their suffixes, which lie all over the order below.

That order is held a window at a time. The cost is one pass over the suffixes for each window.
"""

from collections.abc import Iterator

import numpy as np

from cslm.backoff.estimation.workspace import Workspace
from cslm.disk.columns import Column


def adjusted_counts(occurrences: Column, longer_suffixes: Column, space: Workspace) -> Column:
    """Kneser-Ney's count of each n-gram: how many different words precede it, or if none, its occurrences."""
    counts = space.column(np.int64)
    for window in space.windows(len(occurrences)):
        preceding = np.zeros(window.stop - window.start, np.int32)
        for _, _, places in _within(window, len(occurrences), longer_suffixes, space):
            np.add.at(preceding, places, np.int32(1))
        for rows in space.blocks(len(preceding)):
            own = occurrences[window.start + rows.start : window.start + rows.stop]
            counts.append(np.where(preceding[rows] > 0, preceding[rows], own))
        del preceding  # before the next is made
    return counts


def of_suffixes(values: Column, suffixes: Column, space: Workspace) -> Column:
    """The value of each n-gram's suffix: `values[suffixes]`, for columns that need not fit in memory."""
    found = space.column(values.dtype)
    for window in space.windows(len(values)):
        held = values[window]
        for rows, chosen, places in _within(window, len(values), suffixes, space):
            part = found[rows] if window.start else np.zeros(rows.stop - rows.start, values.dtype)
            part[chosen] = held.take(places)
            found.write(rows.start, part)
        del held  # before the next is read
    return found


def _within(
    window: slice, length: int, suffixes: Column, space: Workspace
) -> Iterator[tuple[slice, slice | np.ndarray, np.ndarray]]:
    """Each block of rows, those of them whose suffixes are in the window, and where they are there."""
    for rows in space.blocks(len(suffixes)):
        places = suffixes[rows]
        if window == slice(0, length):
            yield rows, slice(None), places
        else:
            chosen = np.flatnonzero((places >= window.start) & (places < window.stop))
            yield rows, chosen, places[chosen] - window.start
