"""A back-off n-gram model held in arrays, which answers in batches."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.spans import offsets_of
from cslm.backoff.trie import (
    ROOT,
    Trie,
    context_states,
    link,
    sentence_log_probs,
    word_log_probs,
)
from cslm.errors import InputError
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from cslm.text.vocabulary import START, Vocabulary

_STORED_TYPES = {
    "counts": np.int64,
    "contexts": np.int32,
    "words": np.int32,
    "log_probs": np.float32,
    "backoffs": np.float32,
}


class Level(NamedTuple):
    """The n-grams of one order, sorted by context and then by word. The 1-grams are the whole vocabulary."""

    contexts: np.ndarray  # where each n-gram without its last word is in the level below; 0 for 1-grams
    words: np.ndarray
    log_probs: np.ndarray  # NaN stands for what backing off gives: the n-gram is listed only as a context
    backoffs: np.ndarray


class BackoffTable:
    """A `WordModel`. Kernels query it with `advance(table.trie, state, word)` from `cslm.backoff.trie`.

    Args:
        vocabulary: The words that the levels' ids stand for.
        levels: The 1-grams, the 2-grams and so on. They are trusted; `from_arrays` checks its own.
    """

    def __init__(self, vocabulary: Vocabulary, levels: Sequence[Level]) -> None:
        self.vocabulary = vocabulary
        self.order = len(levels)
        self.counts = [len(level.words) for level in levels]
        self._bounds = offsets_of(np.array([1, *self.counts])).tolist()  # the first node of each order from 0
        self.trie = _linked_trie(levels)

    def states(self, contexts: np.ndarray) -> np.ndarray:
        """The trie's state after each row of [contexts, any number of words]."""
        return context_states(self.trie, _kernel_ids(contexts))

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        return word_log_probs(self.trie, self.states(ngrams.contexts)[ngrams.rows], _kernel_ids(ngrams.words))

    def sentence_log_probs(self, text: Text) -> tuple[np.ndarray, np.ndarray]:
        """The [1, sentences] scores of a text in this vocabulary, and each one's count of unknown words.

        One state leads to the next, which is quicker than grouping the n-grams first.
        """
        return sentence_log_probs(self.trie, _kernel_ids(text.tokens), text.offsets)

    def log_mass(self, words: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """A function from contexts to the log of the summed probability of `words`, a vocabulary mask.

        A context's sum is that of the words listed after it, plus its back-off weight times what the
        other words have after the shorter context. One pass over the table gives every context's.
        """
        trie = self.trie
        masses = np.zeros(self._bounds[-1])
        for order, level in enumerate(self.levels()):
            nodes = slice(self._bounds[order], self._bounds[order + 1])
            shorter, chosen = trie.shorter[nodes], words[level.words]
            contexts = level.contexts[chosen]
            listed = np.exp(level.log_probs[chosen], dtype=float)
            replaced = np.exp(word_log_probs(trie, shorter[contexts], level.words[chosen]))
            others = np.maximum(masses[shorter] - np.bincount(contexts, replaced, len(shorter)), 0)
            weights = np.exp(trie.backoffs[nodes], dtype=float)
            masses[nodes] = np.bincount(contexts, listed, len(shorter)) + weights * others
        with np.errstate(divide="ignore"):
            log_masses = np.log(masses)
        return lambda contexts: log_masses[self.states(contexts)]

    def levels(self) -> list[Level]:
        """The n-grams of each order, as the table was made from, with any NaN filled in."""
        trie, levels = self.trie, []
        for (below, start), (_, end) in pairwise(pairwise(self._bounds)):
            nodes, child_counts = slice(start, end), np.diff(trie.children[below : start + 1])
            contexts = np.repeat(np.arange(start - below, dtype=np.int32), child_counts)
            levels.append(Level(contexts, trie.words[nodes], trie.log_probs[nodes], trie.backoffs[nodes]))
        return levels

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The stored form: each field of `Level` with the orders end to end, and `counts`, their lengths."""
        columns = map(np.concatenate, zip(*self.levels(), strict=True))
        return {"counts": np.array(self.counts, np.int64), **dict(zip(Level._fields, columns, strict=True))}

    @classmethod
    def from_arrays(cls, vocabulary: Vocabulary, arrays: Mapping[str, np.ndarray]) -> Self:
        """The table over `vocabulary` whose `to_arrays` gave `arrays`.

        Everything is checked, because kernels trust their indices.
        """
        if _has_stored_layout(arrays):
            columns = (np.split(arrays[name], np.cumsum(arrays["counts"])[:-1]) for name in Level._fields)
            levels = [Level(*level) for level in zip(*columns, strict=True)]
            if _is_sound(levels, len(vocabulary)):
                return cls(vocabulary, levels)
        raise InputError("the back-off table is damaged or has another vocabulary; copy the model again")


def _kernel_ids(ids: np.ndarray) -> np.ndarray:
    """Any other type or layout would make numba compile again."""
    return ids if ids.dtype == np.int32 and ids.flags.carray else np.array(ids, np.int32, order="C")


def _linked_trie(levels: Sequence[Level]) -> Trie:
    context_counts = [1, *(len(level.words) for level in levels)]
    child_counts = [
        np.bincount(level.contexts, minlength=count)
        for level, count in zip(levels, context_counts, strict=False)
    ]
    leaves = np.zeros(context_counts[-1], np.int32)
    words = np.concatenate([[START], *(level.words for level in levels)], dtype=np.int32)
    trie = Trie(
        words=words,
        log_probs=np.concatenate([[0], *(level.log_probs for level in levels)], dtype=np.float32),
        backoffs=np.concatenate([[0], *(level.backoffs for level in levels[:-1]), leaves], dtype=np.float32),
        children=np.cumsum(np.concatenate([[1], *child_counts, leaves], dtype=np.int32), dtype=np.int32),
        shorter=np.full(len(words), ROOT, np.int32),
        states=np.full(len(words), ROOT, np.int32),
        bloom=np.zeros(1 << len(words).bit_length(), np.uint8),
    )
    trie.log_probs[words == START] = -np.inf  # files give it 0, -99 or a real share; it is never predicted
    link(trie)
    return trie


def _has_stored_layout(arrays: Mapping[str, np.ndarray]) -> bool:
    for name, dtype in _STORED_TYPES.items():
        if name not in arrays or arrays[name].dtype != dtype or arrays[name].ndim != 1:
            return False
    counts = arrays["counts"].tolist()
    return min(counts, default=-1) >= 0 and all(len(arrays[name]) == sum(counts) for name in Level._fields)


def _is_sound(levels: Sequence[Level], vocabulary_size: int) -> bool:
    context_count = 1
    for contexts, words, log_probs, backoffs in levels:
        if not (
            np.all((contexts >= 0) & (contexts < context_count) & (words >= 0) & (words < vocabulary_size))
            and np.all(np.diff(contexts.astype(np.int64) * vocabulary_size + words) > 0)
            and np.all((np.isfinite(log_probs) | (words == START)) & np.isfinite(backoffs))
        ):
            return False
        context_count = len(words)
    return len(levels[0].words) == vocabulary_size
