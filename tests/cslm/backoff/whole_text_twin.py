"""Unpruned Kneser-Ney by one sort of the whole text for each order: the twin of the estimator in blocks."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cslm.backoff.table import BackoffTable, Level
from cslm.text.ngrams import padded_tokens
from cslm.text.sentences import Text
from cslm.text.vocabulary import END

# For counts of 0, 1, 2 and more: lmplz's --discount_fallback.
_FIXED_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])


class _NGramCounts(NamedTuple):
    """The distinct n-grams of one order, sorted by context and then by word."""

    contexts: np.ndarray  # where each n-gram without its last word is in the order below
    suffixes: np.ndarray  # where it is there without its first word
    words: np.ndarray
    occurrences: np.ndarray


def whole_text_table(text: Text, order: int) -> BackoffTable:
    """The text's words must be numbered in their order of appearance."""
    orders = _count(text, order)
    counts = _adjusted_counts(orders)
    probs = np.array([1 / (len(text.vocabulary) - 1)])  # below the 1-grams, all words but <s> are alike
    levels: list[Level] = []
    for ngrams, count, discounts in zip(orders, counts, _discounts(orders, counts), strict=True):
        taken = discounts[np.minimum(count, 3)]
        totals = np.bincount(ngrams.contexts, count, len(probs))
        freed = np.bincount(ngrams.contexts, taken, len(probs))
        weights = np.divide(freed, totals, out=np.ones(len(probs)), where=totals > 0)
        probs = (count - taken) / totals[ngrams.contexts] + weights[ngrams.contexts] * probs[ngrams.suffixes]
        if levels:
            levels[-1].backoffs[:] = np.log(weights)
        log_probs = np.log(probs).astype(np.float32)
        levels.append(Level(ngrams.contexts, ngrams.words, log_probs, np.zeros_like(log_probs)))
    return BackoffTable(text.vocabulary, levels)


def _count(text: Text, order: int) -> list[_NGramCounts]:
    """The n-grams of `text`, for each order from 1 up to `order`."""
    size = len(text.vocabulary)
    tokens, starts = padded_tokens(text, 2)
    roots = np.zeros(size, np.int32)
    orders = [_NGramCounts(roots, roots, np.arange(size), np.bincount(tokens[starts + 1], minlength=size))]
    ends = np.arange(starts[-1] + 2)  # where the n-grams of the latest order end in the text
    ending_at = tokens.copy()  # which n-gram ends at each of those places
    for _ in range(1, order):
        ends = ends[tokens[ends] != END] + 1
        keys = ending_at[ends - 1].astype(np.int64) * size + tokens[ends]
        keys, numbers, occurrences = np.unique(keys, return_inverse=True, return_counts=True)
        suffixes = np.empty(len(keys), np.int32)
        suffixes[numbers] = ending_at[ends]
        ending_at[ends] = numbers
        contexts, words = (part.astype(np.int32) for part in np.divmod(keys, size))
        orders.append(_NGramCounts(contexts, suffixes, words, occurrences.astype(np.int32)))
    return orders


def _adjusted_counts(orders: list[_NGramCounts]) -> list[np.ndarray]:
    """How many different words precede each n-gram. Where none is seen to, its occurrences stand in."""
    counts = []
    for ngrams, longer in pairwise(orders):
        preceding = np.bincount(longer.suffixes, minlength=len(ngrams.words))
        counts.append(np.where(preceding > 0, preceding, ngrams.occurrences).astype(np.int32))
    return [*counts, orders[-1].occurrences]


def _discounts(orders: list[_NGramCounts], counts: list[np.ndarray]) -> list[np.ndarray]:
    """For each order, what is taken from counts of 0, 1, 2 and more."""
    estimates = [_closed_form(tally) for tally in _counts_of_counts(orders, counts)]
    return [_FIXED_DISCOUNTS if found is None else found for found in estimates]


def _counts_of_counts(orders: list[_NGramCounts], counts: list[np.ndarray]) -> Iterator[np.ndarray]:
    """For each order, how many n-grams have a count of 0, 1, 2, 3, 4 and more.

    lmplz tallies one n-gram of each order, the last when sorted from the right, by its occurrences
    rather than its adjusted count. Doing the same keeps the two models equal on small texts too.
    """
    last = np.zeros(1, int)  # an array, as it is empty once the last n-gram has reached back to <s>
    for ngrams, count in zip(orders, counts, strict=True):
        last = np.flatnonzero(np.isin(ngrams.suffixes, last) & (count > 0))[-1:]
        tallied = count.copy()
        tallied[last] = ngrams.occurrences[last]
        yield np.bincount(np.minimum(tallied, 5), minlength=6)


def _closed_form(tally: np.ndarray) -> np.ndarray | None:
    """Chen and Goodman's equation 26, or None where it is undefined or frees no probability."""
    if not tally[1:4].all():
        return None
    # In single precision, as lmplz has it: a discount near 0 magnifies any difference in rounding.
    count, tally = np.arange(1, 4, dtype=np.float32), tally.astype(np.float32)
    singleton_share = tally[1] / (tally[1] + 2 * tally[2])
    discounts = count - (count + 1) * singleton_share * tally[2:5] / tally[1:4]
    return np.append(0.0, discounts) if np.all(discounts > 0) else None
