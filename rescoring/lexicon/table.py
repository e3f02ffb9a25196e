"""Sparse tables of t(word | given word)."""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import kernel
from cslm.text.sentences import Text
from cslm.text.vocabulary import START, Vocabulary

NULL_WORD = START  # the empty word, which explains words that translate nothing; no sentence holds this id
LEAST_PROBABILITY = (
    1e-7  # the least probability, even of words never seen together, so that no sentence is impossible
)


class TranslationTable(NamedTuple):
    """Word w has the entries from `offsets[w]` to the next: t(w | `givens[i]`) is `probs[i]`."""

    offsets: np.ndarray  # int64
    givens: np.ndarray  # int32, ascending for each word
    probs: np.ndarray  # float32

    def lookup(self, words: np.ndarray, givens: np.ndarray) -> np.ndarray:
        """t(words[i] | givens[i]), and at least LEAST_PROBABILITY."""
        entries = self.entries(words, givens)
        return np.maximum(np.where(entries < 0, 0, self.probs[entries]), LEAST_PROBABILITY, dtype=np.float64)

    def entries(self, words: np.ndarray, givens: np.ndarray) -> np.ndarray:
        """Where each pair is in `probs`, or -1."""
        return _entries(self, words, givens)

    def estimate(self, counts: np.ndarray) -> None:
        """Set the probabilities to relative frequencies, from a count for each entry."""
        self.probs[:] = counts / np.bincount(self.givens, counts)[self.givens]


class Lexicon(NamedTuple):
    """Model 1's tables in both directions, and the vocabularies that number their words."""

    source_words: Vocabulary
    target_words: Vocabulary
    direct: TranslationTable  # t(target word | source word)
    inverse: TranslationTable  # t(source word | target word)


def with_null(text: Text) -> Text:
    """Each sentence with the empty word in front."""
    tokens = np.insert(text.tokens, text.offsets[:-1], NULL_WORD)
    return Text(text.vocabulary, tokens, text.offsets + np.arange(len(text.offsets)))


@kernel
def _entries(table: TranslationTable, words: np.ndarray, givens: np.ndarray) -> np.ndarray:
    entries = np.full(len(words), -1)
    for pair, word in enumerate(words):
        start, end = table.offsets[word], table.offsets[word + 1]
        entry = start + np.searchsorted(table.givens[start:end], givens[pair])
        if entry < end and table.givens[entry] == givens[pair]:
            entries[pair] = entry
    return entries
