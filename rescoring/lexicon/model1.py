"""IBM Model 1 (Brown et al., 1993) by EM. An iteration costs the product of each pair's two lengths.

The bitext is visited word by word, not sentence by sentence. One word's entries can then be spread over a
dense array, so that the inner loop needs neither a hash table nor a search.
"""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, kernel
from cslm.arrays.ragged import row_numbers
from cslm.arrays.spans import offsets_of
from cslm.text.sentences import Text
from rescoring.lexicon.bitext import Bitext
from rescoring.lexicon.table import Lexicon, TranslationTable, with_null

_ITERATIONS = 5


class _Occurrences(NamedTuple):
    """Word w occurs in the `sentences` from `offsets[w]` to the next, whose other sides are in `givens`."""

    offsets: np.ndarray
    sentences: np.ndarray
    givens: np.ndarray
    given_offsets: np.ndarray
    given_words: int


def train_model1(bitext: Bitext) -> Lexicon:
    """The word translation tables of `bitext`, in both directions."""
    source, target = bitext.source, bitext.target
    return Lexicon(source.vocabulary, target.vocabulary, _trained(target, source), _trained(source, target))


def _trained(predicted: Text, given: Text) -> TranslationTable:
    """t(word of `predicted` | word of `given`), from a uniform start."""
    given = with_null(given)
    sentences = row_numbers(predicted.offsets)[np.argsort(predicted.tokens, kind="stable")]
    occurrences = _Occurrences(
        offsets_of(predicted.counts()), sentences, given.tokens, given.offsets, len(given.vocabulary)
    )
    offsets, givens = _cooccurring(occurrences)
    givens = np.sort(row_numbers(offsets).astype(np.int64) << 32 | givens).astype(np.int32)
    table = TranslationTable(offsets, givens, np.ones(len(givens), np.float32))
    for _ in range(_ITERATIONS):
        table.estimate(_expected_counts(occurrences, table))
    return table


@helper
def _other_side(occurrences: _Occurrences, occurrence: int) -> np.ndarray:
    sentence = occurrences.sentences[occurrence]
    return occurrences.givens[occurrences.given_offsets[sentence] : occurrences.given_offsets[sentence + 1]]


@kernel
def _cooccurring(occurrences: _Occurrences) -> tuple[np.ndarray, np.ndarray]:
    """A table's offsets and given words, unsorted: numba takes a second to compile a sort."""
    offsets = np.zeros(len(occurrences.offsets), np.int64)
    givens = np.empty(occurrences.given_words, np.int32)
    last_seen_with = np.full(occurrences.given_words, -1)
    for word in range(len(offsets) - 1):
        size = offsets[word]
        if size + occurrences.given_words > len(givens):
            givens = np.concatenate((givens, givens))
        for occurrence in range(occurrences.offsets[word], occurrences.offsets[word + 1]):
            for given in _other_side(occurrences, occurrence):
                if last_seen_with[given] != word:
                    last_seen_with[given], givens[size] = word, given
                    size += 1
        offsets[word + 1] = size
    return offsets, givens[: offsets[-1]]


@kernel
def _expected_counts(occurrences: _Occurrences, table: TranslationTable) -> np.ndarray:
    """How often each entry's two words are aligned, under the table's probabilities."""
    counts = np.empty(len(table.probs))
    probs, shares = np.empty(occurrences.given_words), np.empty(occurrences.given_words)
    for word in range(len(table.offsets) - 1):
        entries = range(table.offsets[word], table.offsets[word + 1])
        for entry in entries:
            probs[table.givens[entry]], shares[table.givens[entry]] = table.probs[entry], 0
        for occurrence in range(occurrences.offsets[word], occurrences.offsets[word + 1]):
            sentence, total = _other_side(occurrences, occurrence), 0.0
            for given in sentence:
                total += float(probs[given])
            for given in sentence:
                shares[given] += probs[given] / total
        for entry in entries:
            counts[entry] = shares[table.givens[entry]]
    return counts
