"""N-grams grouped by shared context, so that a model works on each context once."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cslm.arrays.jit import kernel
from cslm.text.grouping import group_rows, group_sentences
from cslm.text.sentences import Sources, Text
from cslm.text.vocabulary import END, START


def padded_tokens(text: Text, order: int) -> tuple[np.ndarray, np.ndarray]:
    """The tokens with `order - 1` <s> before and </s> after each sentence, and where each n-gram starts."""
    starts = np.empty(len(text.tokens) + len(text), np.int64)
    tokens = np.full(len(starts) + max(len(text), 2) * (order - 1) + 1, START, np.int32)
    _lay_out(text.tokens, text.offsets, order - 1, tokens, starts)
    return tokens, starts


@kernel
def _lay_out(
    words: np.ndarray, offsets: np.ndarray, width: int, tokens: np.ndarray, starts: np.ndarray
) -> None:
    for sentence in range(len(offsets) - 1):
        end = offsets[sentence + 1]
        for place in range(offsets[sentence], end + 1):
            start = starts[place + sentence] = place + sentence * (width + 1)
            tokens[start + width] = words[place] if place < end else END


@dataclass(frozen=True, eq=False)
class NGrams:
    """N-gram i is `words[i]` after `contexts[rows[i]]`. Those of one context are adjacent."""

    contexts: np.ndarray  # int32 [contexts, order - 1], oldest word first, filled with <s> on the left
    rows: np.ndarray  # int32 [n-grams], ascending
    words: np.ndarray  # int32 [n-grams]
    sources: Sources | None = None  # of the contexts, which are then grouped within each source

    @classmethod
    def of_text(cls, text: Text, order: int) -> tuple[Self, np.ndarray]:
        """The distinct n-grams of a text, and which one predicts each word and each sentence's </s>."""
        if not text.sources:
            tokens, offsets = np.asarray(text.tokens, np.int32), np.asarray(text.offsets, np.int64)
            contexts, rows, words, places = group_sentences(tokens, offsets, order)
            return cls(contexts, rows, words), places
        tokens, starts = padded_tokens(text, order)
        sentences = np.repeat(np.arange(len(text)), text.lengths + 1)
        return cls.of_rows(sliding_window_view(tokens, order)[starts], text.sources.take(sentences))

    @classmethod
    def of_rows(cls, ngrams: np.ndarray, sources: Sources | None = None) -> tuple[Self, np.ndarray]:
        """The distinct rows of a matrix [n-grams, order], and which one each row is."""
        if sources:  # a source's number is like one more word of context
            longer, places = cls.of_rows(np.column_stack([sources.numbers.astype(np.int32), ngrams]))
            numbers, contexts = longer.contexts[:, 0], np.ascontiguousarray(longer.contexts[:, 1:])
            return replace(longer, contexts=contexts, sources=Sources(sources.text, numbers)), places
        contexts, rows, words, places = group_rows(np.array(ngrams, np.int32, order="C"))
        return cls(contexts, rows, words), places

    def __len__(self) -> int:
        return len(self.words)

    @property
    def order(self) -> int:
        return self.contexts.shape[1] + 1

    def shortened(self, order: int) -> tuple[Self, np.ndarray]:
        """These n-grams at a lower order, where more of them coincide, and which one each became."""
        if order == self.order:
            return self, np.arange(len(self))
        rows = np.column_stack([self.contexts[self.rows, self.order - order :], self.words])
        return self.of_rows(rows, self.sources and self.sources.take(self.rows))

    def trimmed(self, order: int) -> Self:
        """These n-grams at a lower order, and not grouped again, so some may now be equal."""
        return type(self)(self.contexts[:, self.order - order :], self.rows, self.words, self.sources)

    def after(self, contexts: slice) -> Self:
        """The n-grams of some consecutive contexts. The slice must have a start and a stop."""
        asked = slice(*self.rows.searchsorted(np.array([contexts.start, contexts.stop], self.rows.dtype)))
        sources = self.sources and self.sources.take(contexts)
        return type(self)(
            self.contexts[contexts], self.rows[asked] - contexts.start, self.words[asked], sources
        )

    def for_kernels(self) -> Self:
        """These n-grams in contiguous int32. Any other type or layout would make numba compile again."""
        arrays = self.contexts, self.rows, self.words
        contexts, rows, words = [np.ascontiguousarray(each, np.int32) for each in arrays]
        return type(self)(contexts, rows, words, self.sources)

    def only(self, chosen: np.ndarray) -> Self:
        """The n-grams that a mask chooses, and just their contexts."""
        if chosen.all():
            return self
        kept, rows = np.unique(self.rows[chosen], return_inverse=True)
        sources = self.sources and self.sources.take(kept)
        return type(self)(self.contexts[kept], rows.astype(np.int32), self.words[chosen], sources)

    def renumbered(self, ids: np.ndarray) -> Self:
        """These n-grams in another vocabulary, where word w is `ids[w]`."""
        return replace(self, contexts=ids[self.contexts], words=ids[self.words])
