"""An estimated model, before it is written."""

from collections.abc import Iterator
from typing import NamedTuple

from cslm.backoff.table import BackoffTable, Level
from cslm.disk.columns import Column
from cslm.text.vocabulary import Vocabulary

_BLOCK = 1 << 18


class StoredLevel(NamedTuple):
    """A `Level` that need not fit in memory."""

    contexts: Column
    words: Column
    log_probs: Column
    backoffs: Column

    def read(self, rows: slice) -> Level:
        return Level(*(column[rows] for column in self))


class Estimate:
    """Each order's n-grams, sorted by context and then by word. Their files go when this object does."""

    def __init__(self, vocabulary: Vocabulary, levels: list[StoredLevel]) -> None:
        self.vocabulary, self._levels = vocabulary, levels
        self.order, self.counts = len(levels), [len(level.words) for level in levels]

    def levels(self) -> list[StoredLevel]:
        return list(self._levels)

    def blocks(self, order: int) -> Iterator[Level]:
        """The n-grams of this `order`, a part at a time."""
        for start in range(0, self.counts[order - 1], _BLOCK):
            yield self._levels[order - 1].read(slice(start, start + _BLOCK))

    def table(self) -> BackoffTable:
        """The whole model in memory."""
        return BackoffTable(self.vocabulary, [level.read(slice(None)) for level in self._levels])
