"""N-grams grouped by shared context, so that a model works on each context once."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cslm.spans import distinct_spans
from cslm.text import Text
from cslm.vocabulary import END, START


def padded(text: Text, order: int) -> tuple[np.ndarray, np.ndarray]:
    """The tokens with `order - 1` <s> before and </s> after each sentence, and where each n-gram starts."""
    sentences = np.arange(len(text))
    predicted = np.insert(text.tokens, text.offsets[1:], END)
    starts = np.arange(len(predicted)) + np.repeat(sentences * (order - 1), text.lengths + 1)
    tokens = np.full(len(predicted) + max(len(text), 2) * (order - 1) + 1, START, np.int32)
    tokens[starts + order - 1] = predicted
    return tokens, starts


@dataclass(frozen=True, eq=False)
class NGrams:
    """N-gram i is `words[i]` after `contexts[rows[i]]`. Those of one context are adjacent."""

    contexts: np.ndarray  # int32 [contexts, order - 1], oldest word first, filled with <s> on the left
    rows: np.ndarray  # int32 [n-grams], ascending
    words: np.ndarray  # int32 [n-grams]

    @classmethod
    def of_text(cls, text: Text, order: int) -> tuple[Self, np.ndarray]:
        """The distinct n-grams of a text, and which one predicts each word and each sentence's </s>."""
        return cls._of_spans(*padded(text, order), order)

    @classmethod
    def of_rows(cls, ngrams: np.ndarray) -> tuple[Self, np.ndarray]:
        """The distinct rows of a matrix [n-grams, order], and which one each row is."""
        count, order = ngrams.shape
        tokens = np.append(ngrams, np.full(order, START)).astype(np.int32)
        return cls._of_spans(tokens, np.arange(count) * order, order)

    @classmethod
    def _of_spans(cls, tokens: np.ndarray, starts: np.ndarray, order: int) -> tuple[Self, np.ndarray]:
        firsts, numbers = distinct_spans(tokens, starts, starts + order)
        starts = starts[firsts]
        context_firsts, rows = distinct_spans(tokens, starts, starts + order - 1)
        by_context = np.argsort(rows, kind="stable")
        places = np.empty(len(rows), np.int32)
        places[by_context] = np.arange(len(rows))
        contexts = sliding_window_view(tokens, order - 1)[starts[context_firsts]]
        return cls(contexts, rows[by_context], tokens[starts[by_context] + order - 1]), places[numbers]

    def __len__(self) -> int:
        return len(self.words)

    @property
    def order(self) -> int:
        return self.contexts.shape[1] + 1

    def shortened(self, order: int) -> tuple[Self, np.ndarray]:
        """These n-grams at a lower order, where more of them coincide, and which one each became."""
        if order == self.order:
            return self, np.arange(len(self))
        return self.of_rows(np.column_stack([self.contexts[self.rows, self.order - order :], self.words]))

    def only(self, chosen: np.ndarray) -> Self:
        """The n-grams that a mask chooses, and just their contexts."""
        if chosen.all():
            return self
        kept, rows = np.unique(self.rows[chosen], return_inverse=True)
        return type(self)(self.contexts[kept], rows.astype(np.int32), self.words[chosen])

    def renumbered(self, ids: np.ndarray) -> Self:
        """These n-grams in another vocabulary, where word w is `ids[w]`."""
        return type(self)(ids[self.contexts], self.rows, ids[self.words])
