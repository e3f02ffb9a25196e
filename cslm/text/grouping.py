"""The kernels that find distinct n-grams and group them by context. Their cost is linear in the words."""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, kernel, lean_kernel
from cslm.arrays.spans import distinct_spans
from cslm.text.vocabulary import END, START

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

# The contexts, rows and words of `NGrams`, and the place of each given n-gram among those.
Grouped = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class _Contexts(NamedTuple):
    """The distinct contexts so far, and a hash table of their numbers."""

    words: np.ndarray  # int32 [at most, order - 1]
    slots: np.ndarray  # int32, a power of two: a number plus one; zero is free


@kernel
def group_sentences(tokens: np.ndarray, offsets: np.ndarray, order: int) -> Grouped:
    """The n-grams that predict each word and each end of the sentences `tokens[offsets[i]:offsets[i + 1]]`.

    An n-gram decides the context that follows it. So a word that repeats an n-gram costs one look-up of
    two numbers, whatever the order, and only a new n-gram's context is hashed in full.
    """
    most = len(tokens) + len(offsets) - 1
    contexts = _Contexts(np.empty((most + 2, order - 1), np.int32), _empty_slots(most + 1))
    contexts.words[0] = START
    ngrams = np.empty((most, 3), np.int32)  # each one's context, its word, and the context after it
    numbers = np.empty(most, np.int32)
    context_count, count = _number_ngrams(tokens, offsets, contexts, ngrams, _empty_slots(most), numbers)
    used = contexts.words[: context_count if most else 0].copy()
    return _by_context(used, ngrams[:count, 0].copy(), ngrams[:count, 1].copy(), numbers)


@lean_kernel
def _number_ngrams(
    tokens: np.ndarray,
    offsets: np.ndarray,
    contexts: _Contexts,
    ngrams: np.ndarray,
    slots: np.ndarray,
    numbers: np.ndarray,
) -> tuple[int, int]:
    """Fill in the distinct `contexts` and `ngrams`, and return how many there are of each."""
    order, context_count, count = contexts.words.shape[1] + 1, 1 + _number_of_context(contexts, 0), 0
    for sentence in range(len(offsets) - 1):
        context, end = 0, offsets[sentence + 1]
        for place in range(offsets[sentence], end + 1):
            word = tokens[place] if place < end else END
            slot = _slot(slots, _mixed(_mixed(np.uint64(0), context), word))
            while slots[slot] and (
                ngrams[slots[slot] - 1, 0] != context or ngrams[slots[slot] - 1, 1] != word
            ):
                slot = (slot + 1) & (len(slots) - 1)
            if not slots[slot]:
                following = 0
                if place < end and order > 1:
                    for position in range(order - 2):
                        contexts.words[context_count, position] = contexts.words[context, position + 1]
                    contexts.words[context_count, order - 2] = word
                    following = _number_of_context(contexts, context_count)
                    context_count += following == context_count
                ngrams[count, 0], ngrams[count, 1], ngrams[count, 2] = context, word, following
                count = slots[slot] = count + 1
            numbers[place + sentence] = slots[slot] - 1
            context = ngrams[slots[slot] - 1, 2]
    return context_count, count


@kernel
def group_rows(ngrams: np.ndarray) -> Grouped:
    """The distinct rows of contiguous int32 [n-grams, order]."""
    order, tokens = ngrams.shape[1], ngrams.ravel()
    starts = np.arange(len(ngrams)) * order
    firsts, numbers = distinct_spans(tokens, starts, starts + order)
    context_firsts, rows = distinct_spans(tokens, firsts * order, firsts * order + order - 1)
    contexts, words = np.empty((len(context_firsts), order - 1), np.int32), np.empty(len(firsts), np.int32)
    for row, first in enumerate(context_firsts):
        for position in range(order - 1):
            contexts[row, position] = ngrams[firsts[first], position]
    for number, first in enumerate(firsts):
        words[number] = ngrams[first, order - 1]
    return _by_context(contexts, rows, words, numbers)


@helper
def _by_context(contexts: np.ndarray, rows: np.ndarray, words: np.ndarray, numbers: np.ndarray) -> Grouped:
    """Sort the distinct n-grams by their `rows`, by counting, and turn their `numbers` into places."""
    free = np.zeros(len(contexts) + 1, np.int32)  # the next place for each context's n-grams
    for row in rows:
        free[row + 1] += 1
    for row in range(len(contexts)):
        free[row + 1] += free[row]
    places, sorted_rows, sorted_words = np.empty_like(rows), np.empty_like(rows), np.empty_like(words)
    for number, row in enumerate(rows):
        place = places[number] = free[row]
        sorted_rows[place], sorted_words[place], free[row] = row, words[number], place + 1
    for given, number in enumerate(numbers):
        numbers[given] = places[number]
    return contexts, sorted_rows, sorted_words, numbers


@helper
def _number_of_context(contexts: _Contexts, count: int) -> int:
    """The number of the context in row `count`, after all the known ones. A new one gets that number."""
    words, slots, value = contexts.words, contexts.slots, np.uint64(0)
    for position in range(words.shape[1]):
        value = _mixed(value, words[count, position])
    slot = _slot(slots, value)
    while slots[slot]:
        other, position = slots[slot] - 1, 0
        while position < words.shape[1] and words[other, position] == words[count, position]:
            position += 1
        if position == words.shape[1]:
            return other
        slot = (slot + 1) & (len(slots) - 1)
    slots[slot] = count + 1
    return count


@helper
def _empty_slots(most: int) -> np.ndarray:
    capacity = 16
    while capacity < most + most // 2:
        capacity *= 2
    return np.zeros(capacity, np.int32)


@helper
def _mixed(value: np.uint64, number: int) -> np.uint64:
    value = (value + np.uint64(number)) * _MULTIPLIER
    return value ^ value >> np.uint64(32)


@helper
def _slot(slots: np.ndarray, value: np.uint64) -> int:
    return int(np.int64(value >> np.uint64(1))) & (len(slots) - 1)
