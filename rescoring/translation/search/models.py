"""Language models as the search asks them: to continue many contexts, each by a phrase."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numba import int32
from numpy.lib.stride_tricks import sliding_window_view

from cslm.backoff import BackoffTable
from cslm.backoff.trie import Trie, advance
from cslm.errors import InputError
from cslm.jit import kernel
from cslm.model import LanguageModel
from cslm.ngrams import NGrams
from cslm.ragged import ranges, row_numbers, sentences_of
from cslm.spans import offsets_of
from cslm.text import Text
from cslm.vocabulary import END, START, UNKNOWN
from rescoring.translation.word_maps import WordMap


@dataclass(frozen=True, eq=False)
class SearchModel:
    """A context is a row of int32: the state of a back-off table, or the last words for any other model."""

    model: LanguageModel
    word_map: WordMap = field(default_factory=WordMap)
    path: Path | None = None  # of a user's own, which a system refers to and does not copy

    def __post_init__(self) -> None:
        if self.model.reads_source:
            raise InputError(
                f"{self.path}: reads the source, which the search cannot give it; rescore with it"
            )

    @classmethod
    def of(cls, table: BackoffTable) -> Self:
        return cls(LanguageModel.of(table))

    @cached_property
    def table(self) -> BackoffTable | None:
        member, *others = self.model.mixture.members.values()
        return member if isinstance(member, BackoffTable) and not others else None

    def encoded(self, phrases: Text) -> Text:
        return self.word_map.applied(phrases).encoded(self.model.mixture.vocabulary)

    def sentence_log_probs(self, sentences: Text) -> np.ndarray:
        return self.model.forward_only().score_text(self.word_map.applied(sentences)).log_probs[0]

    def phrase_log_probs(self, phrases: Text) -> np.ndarray:
        """Of each phrase, when nothing is known of its context."""
        contexts, rows = self._contexts(UNKNOWN, len(phrases)), np.arange(len(phrases))
        return self.continued(contexts, self.encoded(phrases), rows, np.zeros(len(rows), bool))[0]

    def first_contexts(self, count: int) -> np.ndarray:
        return self._contexts(START, count)

    def continued(
        self, contexts: np.ndarray, phrases: Text, rows: np.ndarray, is_last: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The log probability of each row's encoded phrase, with </s> if it is last; and the new contexts."""
        if self.table:
            return _continued(self.table.trie, contexts, (phrases.tokens, phrases.offsets), rows, is_last)
        return self._continued_in_one_batch(contexts, sentences_of(phrases, rows), is_last)

    def _contexts(self, word: int, count: int) -> np.ndarray:
        words = np.full((1, self.model.mixture.order - 1), word, np.int32)
        return np.repeat(self.table.states(words)[:, None] if self.table else words, count, axis=0)

    def _continued_in_one_batch(
        self, contexts: np.ndarray, phrases: Text, is_last: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        (count, width), lengths = contexts.shape, phrases.lengths
        if not count:
            return np.zeros(0), contexts
        starts = offsets_of(width + lengths + 1)
        tokens, starts = np.full(starts[-1], END, np.int32), starts[:-1]
        tokens[starts[:, None] + np.arange(width)] = contexts
        tokens[ranges(starts + width, lengths)] = phrases.tokens
        windows = sliding_window_view(tokens, width + 1)
        ngrams, places = NGrams.of_rows(windows[ranges(starts, lengths + is_last)])
        log_probs = self.model.mixture.log_probs(ngrams)
        log_probs = log_probs + self.model.unknown_log_share * (ngrams.words == UNKNOWN)
        sums = np.bincount(row_numbers(offsets_of(lengths + is_last)), log_probs[places], count)
        return sums, windows[starts + lengths, :width]


@kernel
def _continued(
    trie: Trie,
    contexts: np.ndarray,
    phrases: tuple[np.ndarray, np.ndarray],
    rows: np.ndarray,
    is_last: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    (tokens, offsets), sums, states = phrases, np.zeros(len(rows)), contexts.copy()
    for number, row in enumerate(rows):
        for place in range(offsets[row], offsets[row + 1] + is_last[number]):
            word = tokens[place] if place < offsets[row + 1] else int32(END)
            log_prob, states[number, 0] = advance(trie, states[number, 0], word)
            sums[number] += log_prob
    return sums, states
