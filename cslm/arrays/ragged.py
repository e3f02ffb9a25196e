"""Rows of different lengths in one flat array. Row i has the items from `offsets[i]` to `offsets[i + 1]`."""

import numpy as np

from cslm.arrays.spans import distinct_spans, offsets_of
from cslm.arrays.strings import Strings


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`lengths[i]` numbers from `starts[i]` on, for each i in turn."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def row_numbers(offsets: np.ndarray) -> np.ndarray:
    """For each item, the number of the row of `offsets` that it is in."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def places_in_rows(offsets: np.ndarray) -> np.ndarray:
    """For each item, how many come before it in its row of `offsets`."""
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))


def distinct_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the rows of `matrix` by their bytes, in order of appearance.

    Returns:
        The first row that has each number, and the number of each row.
    """
    items = np.ascontiguousarray(matrix).view(np.int32)
    starts = np.arange(len(items)) * items.shape[1]
    return distinct_spans(items.ravel(), starts, starts + items.shape[1])


def joined(pieces: Strings, offsets: np.ndarray) -> Strings:
    """String i is the pieces from `offsets[i]` to the next, end to end in a buffer of their own."""
    lengths = pieces.ends - pieces.starts
    bounds = offsets_of(lengths)[offsets]
    return Strings(pieces.data[ranges(pieces.starts, lengths)], bounds[:-1], bounds[1:])


def side_by_side(*columns: Strings) -> Strings:
    """String i of the result is string i of each of the `columns`, end to end."""
    shifts = offsets_of(np.array([len(column.data) for column in columns]))[:-1]
    starts = np.column_stack([column.starts for column in columns]) + shifts
    ends = np.column_stack([column.ends for column in columns]) + shifts
    pieces = Strings(np.concatenate([column.data for column in columns]), starts.ravel(), ends.ravel())
    return joined(pieces, np.arange(len(starts) + 1) * len(columns))


def ranks_in_groups(groups: np.ndarray) -> np.ndarray:
    """How many items of its own group come before each item, once the items are sorted by group."""
    return places_in_rows(offsets_of(np.bincount(groups)))


def best_of_each_group(groups: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The indices of each group's `count` highest scores, by group and best first. The earlier wins a tie."""
    return np.lexsort([-scores, groups])[ranks_in_groups(groups) < count]
