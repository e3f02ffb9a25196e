"""The phrases that can be read along each run of an input's columns (Bertoldi, Zens and Federico 2007).

Readings grow a column at a time, while some table has a phrase that starts so. An empty word belongs to the
phrase before it, or at the start to the one after, so that skipping it is no move of its own.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import distinct_rows, places_in_rows, ranges, row_numbers
from cslm.arrays.spans import offsets_of
from cslm.text.sentences import Text
from cslm.text.vocabulary import Vocabulary
from rescoring.speech.arrays import NO_WORD, ConfusionArrays
from rescoring.translation.limits import FARTHEST
from rescoring.translation.tables import PairTable

LONGEST_SOURCE_PHRASE = 20  # as in Moses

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


def spans_in(networks: ConfusionArrays, tables: Collection[PairTable]) -> Spans:
    found = _Readings(*map(np.concatenate, zip(*_readings_by_width(networks, tables), strict=True)))
    found = found.take(np.lexsort([found.ends, found.starts]))
    sentences = row_numbers(networks.offsets)[found.starts]
    firsts, words = networks.offsets[sentences], found.text(networks.columns.vocabulary)
    return Spans(
        networks.lengths, sentences, found.starts - firsts, found.ends - firsts, words, found.log_posteriors
    )


def _readings_by_width(networks: ConfusionArrays, tables: Collection[PairTable]) -> Iterator[_Readings]:
    sentences, starts = row_numbers(networks.offsets), np.arange(len(networks.columns))
    firsts, lasts = networks.offsets[sentences], networks.offsets[sentences + 1]
    words = np.full((len(starts), LONGEST_SOURCE_PHRASE + 1), NO_WORD, np.int32)
    readings = _Readings(starts, starts, words, np.zeros(len(starts)))
    for _ in range(FARTHEST):
        readings = _extended(readings.take(readings.ends < lasts[readings.starts]), networks)
        if not len(readings.starts):
            return
        sizes, text = readings.sizes, readings.text(networks.columns.vocabulary)
        is_wanted = np.where(sizes == 0, readings.starts == firsts[readings.starts], sizes == 1)
        for table in tables:
            is_wanted[table.beginnings(text)] = True
        readings = _likeliest(readings.take(is_wanted & (sizes <= LONGEST_SOURCE_PHRASE)))
        yield readings.take((readings.sizes > 0) | (readings.ends == lasts[readings.starts]))


def _extended(readings: _Readings, networks: ConfusionArrays) -> _Readings:
    """By each word of the next column."""
    counts = networks.columns.lengths[readings.ends]
    choices = ranges(networks.columns.offsets[readings.ends], counts)
    longer = readings.take(np.repeat(np.arange(len(counts)), counts))
    longer.words[np.arange(len(choices)), longer.sizes] = networks.columns.tokens[choices]
    return longer._replace(
        ends=longer.ends + 1, log_posteriors=longer.log_posteriors + networks.log_probs[choices]
    )


def _likeliest(readings: _Readings) -> _Readings:
    ordered = readings.take(np.lexsort([-readings.log_posteriors, readings.starts]))
    distinct = ordered.take(
        distinct_rows(np.column_stack([ordered.starts.astype(np.int32), ordered.words]))[0]
    )
    return distinct.take(places_in_rows(offsets_of(np.bincount(distinct.starts))) < _MOST_READINGS)
