"""The counts of n-grams, and the sort that finds the distinct ones."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np

from cslm.backoff.estimation.workspace import Workspace
from cslm.disk.columns import Column

_Items = TypeVar("_Items", np.ndarray, Column)


class Counts(NamedTuple, Generic[_Items]):
    """The distinct n-grams of one order, sorted by context and then by word."""

    contexts: _Items  # where each n-gram without its last word is in the order below
    words: _Items
    suffixes: _Items  # where it is there without its first word
    occurrences: _Items


def new_counts(space: Workspace, occurrence_type: type = np.int64) -> Counts[Column]:
    return Counts(*map(space.column, (np.int32, np.int32, np.int32, occurrence_type)))


def extend(columns: Counts[Column], counts: Counts[np.ndarray]) -> None:
    for column, items in zip(columns, counts, strict=True):
        column.append(items)


class Groups(NamedTuple):
    """Equal keys, brought together."""

    keys: np.ndarray  # the distinct ones, ascending
    places: np.ndarray  # where each key was, group after group
    starts: np.ndarray  # of each group within `places`
    sizes: np.ndarray

    def numbers(self) -> np.ndarray:
        """The group of each key."""
        numbers = np.zeros(len(self.places), np.int32)
        numbers[self.starts[1:]] = 1
        numbers[self.places] = numbers.cumsum(dtype=np.int32)
        return numbers


def grouped(keys: np.ndarray) -> Groups:
    """Sort the `keys`, which are int64 and not negative, and group the equal ones."""
    bits, least = len(keys).bit_length(), keys.min() if len(keys) else 0
    if int(keys.max(initial=0) - least).bit_length() + bits < 64:
        # Sorting each key with its place in its low bits is several times quicker than argsort.
        keys = (keys - least) << bits | np.arange(len(keys))
        keys.sort()
        places, keys = keys & ((1 << bits) - 1), (keys >> bits) + least
    else:
        places = keys.argsort()
        keys = keys[places]
    is_bound = np.ones(len(keys) + 1, bool)
    is_bound[1:-1] = keys[1:] != keys[:-1]
    bounds = np.flatnonzero(is_bound)
    return Groups(keys[bounds[:-1]], places, bounds[:-1], np.diff(bounds))


def split_keys(keys: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The contexts and the words of keys that are `context * size + word`."""
    contexts = keys // size
    return contexts.astype(np.int32), (keys - contexts * size).astype(np.int32)
