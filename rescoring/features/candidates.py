"""The distinct hypotheses of each list, as word ids, a few lists at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.arrays.spans import cut_by_budget, distinct_spans, offsets_of
from cslm.text.selections import sentences_of
from cslm.text.sentences import Text
from cslm.text.units import AS_WRITTEN, Units
from cslm.text.vocabulary import Vocabulary
from rescoring.features.list_ngrams import ListNGrams, distinct_pairs, list_ngrams
from rescoring.nbest.lists import NBest

_BATCH_BYTES = 1 << 20  # of text: its n-grams take many times as much, and should stay in the cache


@dataclass(frozen=True, eq=False)
class Candidates:
    """The distinct hypotheses of a batch of lists. List i has those from `offsets[i]` to the next."""

    sentences: slice  # the batch's place in the whole n-best list
    rows: slice
    text: Text  # a sentence for each candidate
    offsets: np.ndarray
    places: np.ndarray  # the candidate that each row spells

    def __len__(self) -> int:
        return len(self.text)

    @cached_property
    def lists(self) -> np.ndarray:
        """The list that each candidate is in."""
        return row_numbers(self.offsets)

    @cached_property
    def ngrams(self) -> list[ListNGrams]:
        return list_ngrams(self.text, self.lists)

    @cached_property
    def duplicates(self) -> np.ndarray:
        """How many rows spell each candidate."""
        return np.bincount(self.places)

    def summed(self, values: np.ndarray) -> np.ndarray:
        """For each candidate, the sum over its rows of `values`, which cover the whole n-best list."""
        return np.bincount(self.places, values[self.rows])


def candidate_batches(
    nbest: NBest, units: Units = AS_WRITTEN, known: Vocabulary | None = None
) -> Iterator[Candidates]:
    """The list's candidates, once `units` have respelled them for a model that has the words `known`."""
    sizes = offsets_of(nbest.texts.ends - nbest.texts.starts + 1)[nbest.offsets]
    for sentences in cut_by_budget(sizes, _BATCH_BYTES):
        offsets = nbest.offsets[sentences.start : sentences.stop + 1]
        rows = slice(offsets[0], offsets[-1])
        text = units.applied(Text.of(nbest.texts.take(rows)), known)
        _, spellings = distinct_spans(text.tokens, text.offsets[:-1], text.offsets[1:])
        firsts, places = distinct_pairs(row_numbers(offsets), spellings)
        starts = np.searchsorted(firsts, offsets - offsets[0])
        yield Candidates(sentences, rows, sentences_of(text, firsts), starts, places)
