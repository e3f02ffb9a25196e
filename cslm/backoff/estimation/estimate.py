"""An estimated model, before it is written."""

from pathlib import Path
from typing import NamedTuple, cast

from cslm.backoff.table import BackoffTable, Level
from cslm.disk.columns import Column
from cslm.text.vocabulary import Vocabulary


class StoredLevel(NamedTuple):
    """A `Level` that need not fit in memory."""

    contexts: Column
    words: Column
    log_probs: Column
    backoffs: Column


class Estimate:
    """Each order's n-grams, sorted by context and then by word. Their files go when this object does."""

    def __init__(self, vocabulary: Vocabulary, levels: list[StoredLevel]) -> None:
        self.vocabulary, self._levels = vocabulary, levels
        self.order, self.counts = len(levels), [len(level.words) for level in levels]

    def levels(self) -> list[StoredLevel]:
        return list(self._levels)

    def table(self) -> BackoffTable:
        """The whole model in memory."""
        return BackoffTable(self.vocabulary, self._as_levels())

    def mapped_table(self, path: Path, memory: int) -> BackoffTable:
        """The model in the new file `path`, which is built within `memory` megabytes."""
        # The allocator may not have given back all that estimating has freed.
        return BackoffTable.written(path, self.vocabulary, self._as_levels(), memory * 2**20 // 2)

    def _as_levels(self) -> list[Level]:
        """The levels, typed as a table takes them. It needs only the length and slices of each column."""
        return cast(list[Level], self.levels())
