"""The log probability of each candidate given its source, and the reverse, under IBM Model 1.

A table is asked once for each word of a list and each word of its source, not for each candidate.

log p(e | f) is the sum over the words of e of log(sum_j t(e_i | f_j) / (J + 1)), where j runs over the J
words of f and the empty word. There is no length term.
"""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import kernel
from cslm.arrays.ragged import ranges, row_numbers
from cslm.arrays.spans import offsets_of
from cslm.text.sentences import Text
from rescoring.features.candidates import Candidates
from rescoring.features.list_ngrams import distinct_pairs
from rescoring.lexicon import Lexicon
from rescoring.lexicon.table import with_null


class _Pairs(NamedTuple):
    """A row for each distinct word of a list, which pairs it with each word of the list's source."""

    rows: np.ndarray  # of each word in the candidates
    offsets: np.ndarray  # where each row starts
    targets: np.ndarray
    sources: np.ndarray


def direct_scores(candidates: Candidates, sources: Text, lexicon: Lexicon) -> np.ndarray:
    """log p(candidate | source) for each candidate. `sources` has a sentence for each list."""
    text = candidates.text.encoded(lexicon.target_words)
    pairs = _pairs(text, candidates.lists, with_null(sources.encoded(lexicon.source_words)))
    sums = np.bincount(row_numbers(pairs.offsets), lexicon.direct.lookup(pairs.targets, pairs.sources))
    word_scores = np.log(sums / np.diff(pairs.offsets))
    return np.bincount(row_numbers(text.offsets), word_scores[pairs.rows], len(text))


def inverse_scores(candidates: Candidates, sources: Text, lexicon: Lexicon) -> np.ndarray:
    """log p(source | candidate) for each candidate. `sources` has a sentence for each list."""
    text = with_null(candidates.text.encoded(lexicon.target_words))
    pairs = _pairs(text, candidates.lists, sources.encoded(lexicon.source_words))
    return _log_column_means(pairs, lexicon.inverse.lookup(pairs.sources, pairs.targets), text.offsets)


def _pairs(text: Text, lists: np.ndarray, sources: Text) -> _Pairs:
    word_lists = np.repeat(lists, text.lengths)
    firsts, rows = distinct_pairs(word_lists, text.tokens)
    starts, lengths = sources.offsets[word_lists[firsts]], sources.lengths[word_lists[firsts]]
    targets = np.repeat(text.tokens[firsts], lengths)
    return _Pairs(rows, offsets_of(lengths), targets, sources.tokens[ranges(starts, lengths)])


@kernel
def _log_column_means(pairs: _Pairs, probs: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each candidate, average its words' rows, and sum the logs of the result."""
    scores = np.zeros(len(offsets) - 1)
    for candidate in range(len(scores)):
        rows = pairs.rows[offsets[candidate] : offsets[candidate + 1]]
        for column in range(pairs.offsets[rows[0] + 1] - pairs.offsets[rows[0]]):
            total = 0.0
            for row in rows:
                total += probs[pairs.offsets[row] + column]
            scores[candidate] += np.log(total / len(rows))
    return scores
