"""A back-off n-gram model held in arrays, in memory or mapped from a file, which answers in batches."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from cslm.arrays.spans import cut_by_budget
from cslm.backoff.building import Level, build, layout_of, order_bounds, trie_over
from cslm.backoff.lookups import context_states, sentence_log_probs, word_log_probs
from cslm.backoff.table_file import TableFile, new_table_file, write_trie
from cslm.backoff.table_version_1 import version_1_levels
from cslm.backoff.trie import NODE_BITS, Trie, blocks_of, contexts_of, decoded
from cslm.disk.mapped import layout_bytes
from cslm.runtime.decisions import announce
from cslm.runtime.threads import in_order
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from cslm.text.vocabulary import Vocabulary

__all__ = ["BackoffTable", "Level"]

_TOKENS_A_TASK = 1 << 16
_CHECKED_ON_OPENING = 1 << 26  # bytes


class BackoffTable:
    """A `WordModel`. Kernels query it with `advance(table.trie, state, word)` from `cslm.backoff.trie`.

    Args:
        vocabulary: The words that the levels' ids stand for.
        levels: The 1-grams, the 2-grams and so on, which are trusted. Their columns need only a length and
            slices. Those that a generator hands over are freed one by one.
    """

    _file: TableFile | None = None

    def __init__(self, vocabulary: Vocabulary, levels: Iterable[Level]) -> None:
        levels = list(levels)
        counts = [len(level.words) for level in levels]
        arrays = {name: np.zeros(length, dtype) for name, (dtype, length) in layout_of(counts).items()}
        build(arrays, levels)
        self.__setstate__((vocabulary, counts, arrays))

    @classmethod
    def written(cls, path: Path, vocabulary: Vocabulary, levels: Iterable[Level], memory: int) -> Self:
        """Build a table in the file `path`, within `memory` bytes plus about 60 MB, and map it from there."""
        levels = list(levels)
        counts = [len(level.words) for level in levels]
        if layout_bytes(layout_of(counts)) <= memory:  # not every file system can write through a map
            cls(vocabulary, levels).save(path)
        else:
            with new_table_file(path, counts) as file:
                build(file.arrays, levels, memory, file.after_block)
        return cls.open(path, vocabulary)

    @classmethod
    def open(cls, path: Path, vocabulary: Vocabulary) -> Self:
        """Map the file that `save` wrote. One of version 1, which ends in .safetensors, is read whole."""
        if path.suffix == ".safetensors":
            return cls(vocabulary, version_1_levels(path, len(vocabulary)))
        table, file = cls.__new__(cls), TableFile(path, len(vocabulary))
        table.__setstate__((vocabulary, file.counts, file.mapped.arrays))
        table._file = file
        if not table.is_large_file:
            file.check()
        return table

    def save(self, path: Path, bits: int | None = None) -> None:
        """Write the file `path`, a block at a time. With `bits`, 8 or 16, its values are quantised."""
        if self._file and self._file.mapped.is_at(path) and not bits:
            return
        after_block = self._file.mapped.after_block if self._file else lambda: None
        error = write_trie(self.trie, self.counts, path, bits, after_block)
        if bits:
            announce(
                f"bits={bits}: each natural-log value of the table moves by {error:.2g} at most, "
                f"and so a word's score by {self.order * error:.2g}"
            )

    def __getstate__(self) -> tuple[Vocabulary, list[int], dict[str, np.ndarray]]:
        return self.vocabulary, self.counts, self.trie._asdict()

    def __setstate__(self, state: tuple[Vocabulary, list[int], dict[str, Any]]) -> None:
        self.vocabulary, self.counts, arrays = state
        self.order, self._trie = len(self.counts), trie_over(arrays)

    @property
    def is_large_file(self) -> bool:
        """Whether its file is so large that it is checked for damage on first use, and not on opening."""
        return bool(self._file and len(self._file.mapped) > _CHECKED_ON_OPENING)

    @property
    def trie(self) -> Trie:
        """The only way to the arrays, so that no kernel sees those of a file that is damaged."""
        if self._file:
            self._file.check()
        return self._trie

    def states(self, contexts: np.ndarray) -> np.ndarray:
        """The trie's state after each row of [contexts, any number of words]."""
        return context_states(self.trie, _kernel_ids(contexts))

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        return word_log_probs(self.trie, self.states(ngrams.contexts)[ngrams.rows], _kernel_ids(ngrams.words))

    def sentence_log_probs(self, text: Text, threads: int | None = 1) -> tuple[np.ndarray, np.ndarray]:
        """The [1, sentences] scores of a text in this vocabulary, and each one's count of unknown words.

        One state leads to the next, which is quicker than grouping the n-grams first.
        """
        trie, tokens = self.trie, _kernel_ids(text.tokens)
        if threads == 1 or len(tokens) <= _TOKENS_A_TASK:
            return sentence_log_probs(trie, tokens, text.offsets)
        parts = (
            text.offsets[run.start : run.stop + 1] for run in cut_by_budget(text.offsets, _TOKENS_A_TASK)
        )
        sums, unknown = zip(*in_order(partial(sentence_log_probs, trie, tokens), parts, threads), strict=True)
        return np.hstack(sums), np.hstack(unknown)

    def log_mass(self, words: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """A function from contexts to the log of the summed probability of `words`, a vocabulary mask."""
        log_masses = self.node_log_masses(words)
        return lambda contexts: log_masses[self.states(contexts)]

    def node_log_masses(self, words: np.ndarray) -> np.ndarray:
        """For each inner node, the log of the summed probability of `words` after it.

        That is the sum of the words listed after it, plus its back-off weight times what the other words
        have after the shorter context. One pass over the table gives every node's.
        """
        trie = self.trie
        masses = np.zeros(len(trie.backoffs))
        for below, start, end in self._orders():
            replaced = np.zeros(start - below)  # what the listed words have after the shorter context
            for nodes in blocks_of(start, end):
                chosen = words[trie.words[nodes]]
                contexts, ids = contexts_of(trie, nodes)[chosen], trie.words[nodes][chosen]
                listed = decoded(trie.log_probs[nodes][chosen], trie.values)
                np.add.at(masses, contexts, np.exp(listed, dtype=float))
                backed_off = word_log_probs(trie, trie.links[contexts] & NODE_BITS, ids)
                np.add.at(replaced, contexts - below, np.exp(backed_off))
            for nodes in blocks_of(max(below, 1), start):  # the root lists every word
                others = (
                    masses[trie.links[nodes] & NODE_BITS] - replaced[nodes.start - below : nodes.stop - below]
                )
                weights = np.exp(decoded(trie.backoffs[nodes], trie.values), dtype=float)
                masses[nodes] += weights * np.maximum(others, 0)
        with np.errstate(divide="ignore"):
            return np.log(masses, out=masses)

    def levels(self) -> list[Level]:
        """The n-grams of each order, as the table was made from, with any NaN filled in. Read-only."""
        trie, levels = self.trie, []
        for below, start, end in self._orders():
            contexts = np.repeat(
                np.arange(start - below, dtype=np.int32), np.diff(trie.children[below : start + 1])
            )
            log_probs, backoffs = (
                decoded(each[start:end], trie.values) for each in (trie.log_probs, trie.backoffs)
            )
            if not len(backoffs):
                backoffs = np.broadcast_to(np.float32(0), end - start)
            levels.append(Level(contexts, trie.words[start:end], log_probs, backoffs))
        return levels

    def _orders(self) -> Iterator[tuple[int, int, int]]:
        """For each order: the first node of the order below, its own first, and the first after it."""
        bounds = order_bounds(self.counts)
        return zip(bounds, bounds[1:], bounds[2:], strict=False)


def _kernel_ids(ids: np.ndarray) -> np.ndarray:
    """Any other type or layout would make numba compile again."""
    return ids if ids.dtype == np.int32 and ids.flags.carray else np.array(ids, np.int32, order="C")
