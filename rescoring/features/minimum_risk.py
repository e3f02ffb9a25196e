"""Minimum Bayes risk, with each list as its own references.

The gain is the expected sentence BLEU (Kumar and Byrne, 2004), or for an error rate minus the expected number
of errors. The expectation is exact, so the cost is quadratic in a list's length. For BLEU, an index from
n-grams to the distinct hypotheses that have them keeps a pair's cost to the n-grams that it shares.
"""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, kernel
from cslm.arrays.spans import offsets_of
from rescoring.features.candidates import Candidates, candidate_batches
from rescoring.features.list_ngrams import LONGEST_NGRAM, ListNGrams, distinct_pairs
from rescoring.features.posteriors import posteriors
from rescoring.metrics.error_rates import ErrorRate
from rescoring.metrics.metric import Metric
from rescoring.nbest.lists import NBest

_DECIMALS = 12  # so that a tie goes to the earlier hypothesis, and not to the luckier rounding


class _Index(NamedTuple):
    """The n-grams of one order. A repeat is a term of its own, so that shared terms are clipped matches."""

    terms: np.ndarray  # candidate c has those from `term_offsets[c]` to the next
    term_offsets: np.ndarray
    holders: np.ndarray  # term t is in those from `holder_offsets[t]` to the next, counted within the list
    holder_offsets: np.ndarray


def expected_gains(nbest: NBest, scores: np.ndarray, scale: float, metric: Metric) -> np.ndarray:
    """Minus each hypothesis's expected errors if the `metric` is an error rate, and else `expected_bleu`."""
    if not isinstance(metric, ErrorRate):
        return expected_bleu(nbest, scores, scale)
    probabilities = posteriors(scores, nbest.offsets, scale)
    return -metric.expected_errors(nbest.texts, nbest.offsets, probabilities).round(_DECIMALS)


def expected_bleu(nbest: NBest, scores: np.ndarray, scale: float) -> np.ndarray:
    """Each hypothesis's expected BLEU, from 0 to 1. Orders above 1 are smoothed by adding one.

    The references are weighted in proportion to exp(`scale` * `scores`).
    """
    row_posteriors, gains = posteriors(scores, nbest.offsets, scale), np.empty(len(nbest))
    for candidates in candidate_batches(nbest):
        indexes = tuple(_index(ngrams, candidates) for ngrams in candidates.ngrams)
        masses, lengths = candidates.summed(row_posteriors), candidates.text.lengths
        gains[candidates.rows] = _gains(indexes, candidates.offsets, lengths, masses)[candidates.places]
    return gains.round(_DECIMALS)


def _index(ngrams: ListNGrams, candidates: Candidates) -> _Index:
    _, terms = distinct_pairs(ngrams.numbers, ngrams.repeats)
    holders = ngrams.candidates[np.argsort(terms, kind="stable")]
    return _Index(
        terms,
        offsets_of(np.bincount(ngrams.candidates, minlength=len(candidates))),
        (holders - candidates.offsets[candidates.lists[holders]]).astype(np.uint32),
        offsets_of(np.bincount(terms)),
    )


@helper
def _count_matches(index: _Index, candidate: int, matches: np.ndarray) -> None:
    for term in index.terms[index.term_offsets[candidate] : index.term_offsets[candidate + 1]]:
        for holder in index.holders[index.holder_offsets[term] : index.holder_offsets[term + 1]]:
            matches[holder] += 1


@helper
def _expectation(matches: np.ndarray, length: int, lengths: np.ndarray, masses: np.ndarray) -> float:
    """One candidate's expected BLEU, from its matches [orders, references] with weighted references."""
    brevity = np.exp(np.minimum(0, 1 - np.arange(lengths.max() + 1) / length))
    ngrams, total = float(length), 0.0
    for shorter in range(1, LONGEST_NGRAM):
        ngrams *= max(length - shorter, 0) + 1
    for reference in range(len(lengths)):
        product = float(matches[0, reference])
        for shorter in range(1, LONGEST_NGRAM):
            product *= matches[shorter, reference] + 1
        # Two square roots make the geometric mean of four, several times faster than a power.
        total += masses[reference] * brevity[lengths[reference]] * np.sqrt(np.sqrt(product))
    return total / np.sqrt(np.sqrt(ngrams))


@kernel
def _gains(
    indexes: tuple[_Index, ...], offsets: np.ndarray, lengths: np.ndarray, masses: np.ndarray
) -> np.ndarray:
    gains = masses.copy()  # an empty candidate matches only itself
    for sentence in range(len(offsets) - 1):
        start, end = offsets[sentence], offsets[sentence + 1]
        for candidate in range(start, end):
            if lengths[candidate]:
                matches = np.zeros((LONGEST_NGRAM, end - start), np.int32)
                for shorter in range(LONGEST_NGRAM):
                    _count_matches(indexes[shorter], candidate, matches[shorter])
                gains[candidate] = _expectation(
                    matches, lengths[candidate], lengths[start:end], masses[start:end]
                )
    return gains
