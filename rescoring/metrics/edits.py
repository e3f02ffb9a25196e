"""Levenshtein distance by bit vectors (Myers, 1999). A pair costs its lengths' product over 64.

Neighbouring cells of the usual table differ by at most one. So a column is two sets of bits, the rows where
the distance rises and those where it falls, and a few operations on them give the next column.
"""

import numpy as np

from cslm.arrays.jit import helper, lean_kernel
from rescoring.metrics.words import Words

_BITS = 64
_ZERO, _ONE = np.uint64(0), np.uint64(1)


def edit_distances(hypotheses: Words, references: Words) -> np.ndarray:
    """The edit distance from each hypothesis to its sentence's only reference."""
    vocabulary = 1 + max(hypotheses.ids.max(initial=0), references.ids.max(initial=0))
    places = np.zeros((vocabulary, references.lengths.max() // _BITS + 1), np.uint64)
    distances = np.empty(len(hypotheses.offsets) - 1, np.int64)
    _all_distances(hypotheses, references, places, np.ones(len(hypotheses.ids), np.int8), distances)
    return distances


@helper
def _toggle(places: np.ndarray, reference: np.ndarray) -> None:
    """A word's row has a bit for each of its places in the reference. A second call clears them."""
    for place, word in enumerate(reference):
        places[word, place // _BITS] ^= _ONE << np.uint64(place % _BITS)


@helper
def _cross_block(words: np.ndarray, places: np.ndarray, rows: int, steps: np.ndarray) -> None:
    """`steps` has the change from column to column: along the row above the block, then along its last."""
    rises, falls, last = ~_ZERO, _ZERO, np.uint64(rows - 1)
    for column, word in enumerate(words):
        rise_above, fall_above = np.uint64(steps[column] > 0), np.uint64(steps[column] < 0)
        equal = places[word] | falls | fall_above
        as_diagonal = (((equal & rises) + rises) ^ rises) | equal
        rises_across, falls_across = falls | ~(as_diagonal | rises), rises & as_diagonal
        steps[column] = np.int64(rises_across >> last & _ONE) - np.int64(falls_across >> last & _ONE)
        rises_across, falls_across = rises_across << _ONE | rise_above, falls_across << _ONE | fall_above
        rises, falls = falls_across | ~(as_diagonal | rises_across), rises_across & as_diagonal


@lean_kernel
def _all_distances(
    hypotheses: Words, references: Words, places: np.ndarray, all_steps: np.ndarray, distances: np.ndarray
) -> None:
    for sentence in range(len(references.offsets) - 1):
        reference = references.ids[references.offsets[sentence] : references.offsets[sentence + 1]]
        _toggle(places, reference)
        for text in range(hypotheses.groups[sentence], hypotheses.groups[sentence + 1]):
            start, end = hypotheses.offsets[text], hypotheses.offsets[text + 1]
            words, steps = hypotheses.ids[start:end], all_steps[start:end]
            for top in range(0, len(reference), _BITS):
                _cross_block(words, places[:, top // _BITS], min(_BITS, len(reference) - top), steps)
            distances[text] = len(reference)
            for step in steps:  # numba's own sum would have SciPy imported whenever this is loaded
                distances[text] += step
        _toggle(places, reference)
