"""From adjusted counts to probabilities and back-off weights, one order after another."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from cslm.backoff.estimation.counts import Counts
from cslm.backoff.estimation.estimate import StoredLevel
from cslm.backoff.estimation.suffixes import of_suffixes
from cslm.backoff.estimation.workspace import Workspace
from cslm.disk.columns import Column
from cslm.text.vocabulary import START

_PRUNED = -1  # in the place of an n-gram's number among those that are kept


class DiscountedOrder(NamedTuple):
    """All that is known of one order before interpolation."""

    ngrams: Counts[Column]
    counts: Column  # adjusted
    discounts: np.ndarray
    least_occurrences: int  # of the n-grams that are kept


class _Below(NamedTuple):
    """What an order needs of the order below it."""

    probs: Column
    numbers: Column


class _Block(NamedTuple):
    """The values for some contexts, and for all the n-grams that they start."""

    backoffs: np.ndarray  # of the contexts that are kept
    probs: np.ndarray
    is_kept: np.ndarray
    contexts: np.ndarray  # from here on, of the n-grams that are kept
    words: np.ndarray
    log_probs: np.ndarray


def interpolated_levels(
    orders: list[DiscountedOrder], is_kept_word: np.ndarray, space: Workspace
) -> Iterator[StoredLevel]:
    """Each order's level, whose back-off weights are filled in with the next one. This uses up `orders`.

    A pruned n-gram gives its whole count to the back-off weight of its context, as in lmplz.
    """
    word_ids = _numbered(is_kept_word, 0)
    below, backoffs = _Below(space.column(np.float32), space.column(np.int32)), space.column(np.float32)
    below.probs.append(np.array([1 / (is_kept_word.sum() - 1)]))  # all words but <s> are alike
    below.numbers.append(np.zeros(1))
    while orders:
        order = orders.pop(0)
        level = StoredLevel(*map(space.column, (np.int32, np.int32, np.float32, np.float32)))
        own = _Below(space.column(np.float32), space.column(np.int32))
        suffix_probs = of_suffixes(below.probs, order.ngrams.suffixes, space)
        work = partial(_interpolated, order, suffix_probs, below.numbers, word_ids)
        for block in space.map(work, _whole_contexts(order.ngrams.contexts, len(below.probs), space.block)):
            backoffs.append(block.backoffs)
            if orders:
                own.probs.append(block.probs)
                own.numbers.append(_numbered(block.is_kept, len(level.words)))
            else:
                level.backoffs.append(np.zeros_like(block.log_probs))
            level.contexts.append(block.contexts)
            level.words.append(block.words)
            level.log_probs.append(block.log_probs)
        below, backoffs = own, level.backoffs
        yield level


def _numbered(is_kept: np.ndarray, first: int) -> np.ndarray:
    return np.where(is_kept, is_kept.cumsum(dtype=np.int32) + (first - 1), _PRUNED)


def _whole_contexts(contexts: Column, count: int, size: int) -> Iterator[tuple[slice, slice]]:
    """Slices of the `count` contexts, each with the rows of their n-grams.

    Neither is longer than `size`, unless one context has more n-grams than that.
    """
    first = start = 0
    while first < count:
        reached = contexts.item(start + size) if start + size < len(contexts) else count
        last = max(first + 1, min(first + size, reached))
        stop = bisect_left(range(len(contexts)), last, start, key=contexts.item)
        yield slice(first, last), slice(start, stop)
        first, start = last, stop


def _interpolated(
    order: DiscountedOrder,
    suffix_probs: Column,
    numbers_below: Column,
    word_ids: np.ndarray,
    part: tuple[slice, slice],
) -> _Block:
    span, rows = part
    context_numbers, counts = numbers_below[span], order.counts[rows]
    contexts = order.ngrams.contexts[rows].astype(np.intp) - span.start
    new_contexts, new_words = context_numbers[contexts], word_ids.take(order.ngrams.words[rows])
    is_kept = (new_contexts != _PRUNED) & (new_words != _PRUNED)
    if order.least_occurrences > 1:
        is_kept &= order.ngrams.occurrences[rows] >= order.least_occurrences

    taken = np.where(is_kept, order.discounts[np.minimum(counts, 3)], counts)
    totals = np.bincount(contexts, counts, len(context_numbers))
    freed = np.bincount(contexts, taken, len(context_numbers))
    weights = np.divide(freed, totals, out=np.ones(len(totals)), where=totals > 0)
    probs = (counts - taken) / totals[contexts] + weights[contexts] * suffix_probs[rows]

    kept = slice(None) if is_kept.all() else is_kept
    log_probs = np.log(np.minimum(probs[kept], 1)).astype(np.float32)
    log_probs[new_words[kept] == START] = -np.inf
    backoffs = np.log(weights[context_numbers != _PRUNED]).astype(np.float32)
    return _Block(backoffs, probs.astype(np.float32), is_kept, new_contexts[kept], new_words[kept], log_probs)
