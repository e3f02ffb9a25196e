"""The NIST score (Doddington, 2002), as mteval-v13a defines it. The cost is linear in the words.

An n-gram's weight comes from all the references together, so statistics add up only within one test set.

Unlike this module, mteval-v13a folds the case of only A to Z, counts a blank reference in the mean length,
and weighs a bigram that starts with the word 0 as if it were a unigram.
"""

from collections.abc import Iterator

import numpy as np

from rescoring.metrics.information import information_in
from rescoring.metrics.matches import clipped_matches, ngram_totals
from rescoring.metrics.metric import Metric
from rescoring.metrics.words import CountedUnit, PackedWords, Words, in_blocks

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
        bits, rows = information_in(references, _ORDER)
        return _statistics(hypotheses, references, bits[rows])

    def scores(self, sums: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(sums.T, np.float64)
        gains = columns[_INFORMATION:_NGRAMS] / np.maximum(columns[_NGRAMS:], 1)
        # The floors only keep the logarithm finite: without words on both sides, nothing is gained.
        ratio = np.minimum(1, np.maximum(columns[_NGRAMS], 1) / np.maximum(columns[_REFERENCE_LENGTH], 1))
        return gains.sum(axis=0) * np.exp2(-((np.log(ratio) / np.log(_HALVING_RATIO)) ** 2))

    def _counted(self, hypotheses: PackedWords, references: PackedWords) -> Iterator[np.ndarray]:
        bits, rows = information_in(references.unpacked(), _ORDER)
        for written, wanted in in_blocks(hypotheses, references):
            yield _statistics(written, wanted, bits.take(rows[: len(wanted.ids)], axis=0))
            rows = rows[len(wanted.ids) :]


def _statistics(hypotheses: Words, references: Words, bits: np.ndarray) -> np.ndarray:
    """`bits` has the information of the n-grams that start at each word of the references."""
    information = clipped_matches(hypotheses, references, _ORDER, bits)
    lengths = hypotheses.for_each_text(references.mean_lengths())
    return np.column_stack([lengths, information, ngram_totals(hypotheses.lengths, _ORDER)])
