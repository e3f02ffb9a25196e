"""How much each n-gram of the references tells, which is its weight in the NIST score.

N-grams that start with different words cannot be equal, so they are counted a few first words at a time. Most
places in the text share their counts with many others, so each place keeps only the number of a row.
"""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import lean_kernel
from cslm.arrays.ragged import distinct_rows
from cslm.arrays.spans import cut_by_budget, offsets_of
from rescoring.metrics.matches import find_ngram, slots_for
from rescoring.metrics.words import Words

_LEAST_AT_ONCE = 1 << 15  # places in the text
_PASSES = 64  # over a long text, to find the places of some first words


class Information(NamedTuple):
    """`bits[rows[i], n - 1]` is the surprise in the last word of the n-gram at place i, given its others."""

    bits: np.ndarray
    rows: np.ndarray


class _Counter(NamedTuple):
    """A hash table of the n-grams of one length, and the slot of the n-gram that starts at each place."""

    keys: np.ndarray
    counts: np.ndarray
    slots: np.ndarray


def information_in(references: Words, order: int) -> Information:
    """The information of the references' n-grams up to this `order`. One that a text's end cuts off has 0."""
    ids, total = references.ids, len(references.ids)
    frequencies = np.zeros(ids.max(initial=0) + 1, np.int64)
    np.add.at(frequencies, ids, 1)
    rows, tables, known = np.empty(total, np.int32), [], 0
    for words in cut_by_budget(offsets_of(frequencies), max(_LEAST_AT_ONCE, total // _PASSES)):
        starts = np.empty(frequencies[words].sum(), np.int64)
        _find_places(ids, words.start, words.stop, starts)
        size, counts = slots_for(len(starts)), np.zeros((len(starts), order), np.int32)
        counter = _Counter(np.empty(size, np.int64), np.empty(size, np.int32), np.full(len(starts), -1))
        _count_ngrams(references, starts, counter, counts)
        firsts, numbers = distinct_rows(counts)
        tables.append(_bits(counts[firsts], total))
        rows[starts] = known + numbers
        known += len(firsts)
    return Information(np.concatenate(tables), rows)


def _bits(counts: np.ndarray, total: int) -> np.ndarray:
    prefix_counts = np.column_stack([np.full(len(counts), total), counts[:, :-1]])
    return np.log2(np.divide(prefix_counts, counts, out=np.ones(counts.shape), where=counts > 0))


@lean_kernel
def _find_places(ids: np.ndarray, first: int, end: int, places: np.ndarray) -> None:
    """List the places of the words from `first` to `end`."""
    count = 0
    for place in range(len(ids)):
        if np.uint64(ids[place] - first) < np.uint64(end - first):
            places[count] = place
            count += 1


@lean_kernel
def _count_ngrams(references: Words, starts: np.ndarray, counter: _Counter, counts: np.ndarray) -> None:
    """How often the n-gram of each length that begins at each of the `starts` begins at any of them."""
    text = 0
    for place in range(len(starts)):  # first, only mark the n-grams that fit in their texts
        while references.offsets[text + 1] <= starts[place]:
            text += 1
        counts[place, : references.offsets[text + 1] - starts[place]] = 1
    for last in range(counts.shape[1]):
        counter.keys[:], counter.counts[:] = 0, 0
        for place in range(len(starts)):
            if counts[place, last]:
                word = references.ids[starts[place] + last]
                slot, key = find_ngram(counter.keys, counter.slots[place], word)
                counter.keys[slot], counter.slots[place] = key, slot
                counter.counts[slot] += 1
        for place in range(len(starts)):
            if counts[place, last]:
                counts[place, last] = counter.counts[counter.slots[place]]
