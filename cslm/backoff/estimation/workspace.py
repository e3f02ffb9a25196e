"""How the work of an estimate is cut to fit in memory, and where its arrays are kept."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from numpy.typing import DTypeLike

from cslm.disk.columns import Column
from cslm.errors import InputError
from cslm.runtime.threads import available_cores, in_order
from cslm.text.corpus import Corpus

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_BYTES_A_WORD = 400  # of the vocabulary: its strings, a few arrays, and all that can follow one context
_SMALLEST_BLOCK, _BEST_BLOCK = 1 << 15, 1 << 19
_WINDOW_SHARE = 0.5  # of the memory


@dataclass(frozen=True)
class Workspace:
    """The threads, block sizes and folder of an estimate. By default, one thread works in memory."""

    folder: Path | None = None  # for the columns
    threads: int = 1
    block: int = _BEST_BLOCK  # how many tokens or n-grams a thread takes at once
    window: int = 1 << 31  # how many four-byte values are held for random access
    progress: Callable[[str, float], None] = lambda stage, share_done: None

    @classmethod
    def within(cls, memory: int, threads: int | None, folder: Path, corpus: Corpus, order: int) -> Self:
        """The workspace for a model of `corpus` in `memory` megabytes, with fewer `threads` if need be."""
        words = len(corpus.vocabulary)
        if memory < (least := least_memory(corpus, order)):
            raise InputError(
                f"memory={memory}: too little for a vocabulary of {words:,} words and a text of this length; "
                f"give memory={least} or more"
            )
        free = memory * 2**20 - _BYTES_A_WORD * words
        smallest, bytes_an_item = _smallest_block(corpus), _bytes_an_item(order)
        threads = min(threads or available_cores(), free // (smallest * bytes_an_item))
        block = min(free // (threads * bytes_an_item), max(smallest, _BEST_BLOCK))
        return cls(folder, threads, block, int(free * _WINDOW_SHARE) // 4)

    def column(self, dtype: DTypeLike) -> Column:
        return Column(dtype, self.folder)

    def map(self, function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
        return in_order(function, items, self.threads) if self.threads > 1 else map(function, items)

    def blocks(self, length: int) -> Iterator[slice]:
        return _slices(length, self.block)

    def windows(self, length: int) -> Iterator[slice]:
        return _slices(length, self.window)


def least_memory(corpus: Corpus, order: int) -> int:
    """The fewest megabytes in which one thread can estimate a model of `corpus`."""
    for_block = _smallest_block(corpus) * _bytes_an_item(order)
    return math.ceil((_BYTES_A_WORD * len(corpus.vocabulary) + for_block) / 2**20)


def _smallest_block(corpus: Corpus) -> int:
    """The merge keeps an index of (tokens / block)² items, which must not outgrow a block by much."""
    tokens = corpus.words + 2 * len(corpus)
    return max(_SMALLEST_BLOCK, int((tokens / 2) ** (2 / 3)))


def _bytes_an_item(order: int) -> int:
    """The bytes for each item of a block: in a thread's own arrays, and in results that await their turn."""
    return 160 + 48 * order


def _slices(length: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, length)) for start in range(0, length, size))
