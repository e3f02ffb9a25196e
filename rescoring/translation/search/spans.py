"""The phrases that can be read along each run of an input's columns (Bertoldi, Zens and Federico 2007).

Readings grow a column at a time, while some table has a phrase that starts so. An empty word belongs to the
phrase before it, or at the start to the one after, so that skipping it is no move of its own. It changes
neither the count of phrases nor the lexicalised reordering. A phrase spans at most 62 columns.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import distinct_rows, ranges, ranks_in_groups, row_numbers
from cslm.arrays.spans import offsets_of
from cslm.text.sentences import Text
from cslm.text.vocabulary import Vocabulary
from rescoring.speech.arrays import NO_WORD, ConfusionArrays
from rescoring.translation.limits import LONGEST_JUMP
from rescoring.translation.tables import PairTable

_LONGEST_PHRASE = 20  # as in Moses

_MOST_READINGS = 50  # of one run of columns


class Spans(NamedTuple):
    """Runs of the input's columns, sorted by sentence, start and end, each with one reading."""

    lengths: np.ndarray  # of each sentence, in columns
    sentences: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    words: Text
    log_posteriors: np.ndarray  # of the likeliest way to read those words there


class _Readings(NamedTuple):
    starts: np.ndarray  # among all the columns
    ends: np.ndarray
    words: np.ndarray  # int32 [readings, longest + 1], filled with NO_WORD
    log_posteriors: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return (self.words != NO_WORD).sum(axis=1)

    def take(self, rows: np.ndarray) -> "_Readings":
        return _Readings(*(array[rows] for array in self))

    def text(self, vocabulary: Vocabulary) -> Text:
        return Text(vocabulary, self.words[self.words != NO_WORD], offsets_of(self.sizes))


def spans_in(source: ConfusionArrays, tables: Collection[PairTable]) -> Spans:
    """Each run of the source's columns that spells a single word, or the start of a phrase in the tables."""
    found = _Readings(*map(np.concatenate, zip(*_readings_by_width(source, tables), strict=True)))
    found = found.take(np.lexsort([found.ends, found.starts]))
    sentences = row_numbers(source.offsets)[found.starts]
    firsts, words = source.offsets[sentences], found.text(source.columns.vocabulary)
    starts, ends = found.starts - firsts, found.ends - firsts
    return Spans(source.lengths, sentences, starts, ends, words, found.log_posteriors)


def _readings_by_width(source: ConfusionArrays, tables: Collection[PairTable]) -> Iterator[_Readings]:
    sentences, starts = row_numbers(source.offsets), np.arange(len(source.columns))
    firsts, lasts = source.offsets[sentences], source.offsets[sentences + 1]
    words = np.full((len(starts), _LONGEST_PHRASE + 1), NO_WORD, np.int32)
    readings = _Readings(starts, starts, words, np.zeros(len(starts)))
    for _ in range(LONGEST_JUMP):
        readings = _extended(readings.take(readings.ends < lasts[readings.starts]), source)
        if not len(readings.starts):
            return
        sizes, text = readings.sizes, readings.text(source.columns.vocabulary)
        is_wanted = np.where(sizes == 0, readings.starts == firsts[readings.starts], sizes == 1)
        for table in tables:
            is_wanted[table.beginnings(text)] = True
        readings = _likeliest(readings.take(is_wanted & (sizes <= _LONGEST_PHRASE)))
        yield readings.take((readings.sizes > 0) | (readings.ends == lasts[readings.starts]))


def _extended(readings: _Readings, source: ConfusionArrays) -> _Readings:
    """Each reading, extended by each word of its next column."""
    counts = source.columns.lengths[readings.ends]
    choices = ranges(source.columns.offsets[readings.ends], counts)
    longer = readings.take(np.repeat(np.arange(len(counts)), counts))
    longer.words[np.arange(len(choices)), longer.sizes] = source.columns.tokens[choices]
    log_posteriors = longer.log_posteriors + source.log_probs[choices]
    return longer._replace(ends=longer.ends + 1, log_posteriors=log_posteriors)


def _likeliest(readings: _Readings) -> _Readings:
    """For each start, the likeliest distinct readings."""
    ordered = readings.take(np.lexsort([-readings.log_posteriors, readings.starts]))
    firsts, _ = distinct_rows(np.column_stack([ordered.starts.astype(np.int32), ordered.words]))
    return ordered.take(firsts[ranks_in_groups(ordered.starts[firsts]) < _MOST_READINGS])
