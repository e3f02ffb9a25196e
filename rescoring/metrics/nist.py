"""The NIST score (Doddington, 2002), as mteval-v13a defines it. The cost is linear in the words.

An n-gram's weight comes from all the references together, so statistics add up only within one test set.
"""

import numpy as np

from cslm.arrays.spans import distinct_spans
from rescoring.metrics.matches import clipped_matches, ngram_totals
from rescoring.metrics.metric import Metric
from rescoring.metrics.words import CountedUnit, Words

_ORDER = 5
# The columns: the mean reference length, then the information matched and the n-grams of each order.
_REFERENCE_LENGTH, _INFORMATION, _NGRAMS = 0, 1, 1 + _ORDER

_HALVING_RATIO = 2 / 3  # output of this length, relative to the references', scores half


class Nist(Metric):
    """N-gram matches, each weighted by its information in the references, times a penalty for brevity."""

    name, label = "nist", "NIST"
    higher_is_better = True
    unit = CountedUnit.WORD
    decimals = 4

    def count(self, hypotheses: Words, references: Words) -> np.ndarray:
        information = clipped_matches(hypotheses, references, _ORDER, _information(references))
        lengths = hypotheses.for_each_text(references.mean_lengths())
        return np.column_stack([lengths, information, ngram_totals(hypotheses.lengths, _ORDER)])

    def scores(self, sums: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(sums.T, np.float64)
        gains = columns[_INFORMATION:_NGRAMS] / np.maximum(columns[_NGRAMS:], 1)
        # The floors only keep the logarithm finite: without words on both sides, nothing is gained.
        ratio = np.minimum(1, np.maximum(columns[_NGRAMS], 1) / np.maximum(columns[_REFERENCE_LENGTH], 1))
        return gains.sum(axis=0) * np.exp2(-((np.log(ratio) / np.log(_HALVING_RATIO)) ** 2))


def _information(references: Words) -> np.ndarray:
    """For the n-grams that start at each word, the bits of surprise in their last word, given the others."""
    starts = np.arange(len(references.ids))
    room = np.repeat(references.offsets[1:], references.lengths) - starts
    bits = np.zeros((len(starts), _ORDER))
    prefix_counts = np.full(len(starts), len(starts))
    for length in range(1, _ORDER + 1):
        starts = starts[room[starts] >= length]
        _, numbers = distinct_spans(references.ids, starts, starts + length)
        counts = np.bincount(numbers)[numbers]
        bits[starts, length - 1] = np.log2(prefix_counts[starts] / counts)
        prefix_counts[starts] = counts
    return bits
