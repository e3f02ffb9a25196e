"""N-grams, numbered so that two have one number if they have the same words and are in the same list."""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import kernel
from cslm.arrays.ragged import row_numbers
from cslm.arrays.spans import distinct_spans
from cslm.text.sentences import Text

LONGEST_NGRAM = 4


class ListNGrams(NamedTuple):
    """Every occurrence of the n-grams of one order, from left to right."""

    candidates: np.ndarray  # the candidate that each is in
    numbers: np.ndarray  # which n-gram each is
    repeats: np.ndarray  # how often the candidate has had the same n-gram before

    def coverage(self, weights: np.ndarray) -> np.ndarray:
        """For each occurrence, the summed weight of the candidates that have its n-gram."""
        return np.bincount(self.numbers, weights[self.candidates] * (self.repeats == 0))[self.numbers]


def list_ngrams(text: Text, lists: np.ndarray) -> list[ListNGrams]:
    """The n-grams of each order up to LONGEST_NGRAM. Sentence i of `text` is in the list `lists[i]`."""
    candidates, last_words = row_numbers(text.offsets), np.arange(len(text.tokens))
    numbers, orders = lists[candidates], []
    for _ in range(LONGEST_NGRAM):  # an n-gram is a shorter one and a word; the shortest is the list itself
        fits = last_words < text.offsets[candidates + 1]
        candidates, last_words = candidates[fits], last_words[fits]
        firsts, numbers = distinct_pairs(numbers[fits], text.tokens[last_words])
        orders.append(ListNGrams(candidates, numbers, _repeats(candidates, numbers, len(firsts))))
        last_words += 1
    return orders


def distinct_pairs(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number pairs in order of appearance: where each number first occurs, and each pair's number."""
    starts = np.arange(0, 2 * len(left), 2)
    return distinct_spans(np.column_stack([left, right]).astype(np.int32).ravel(), starts, starts + 2)


@kernel
def _repeats(candidates: np.ndarray, numbers: np.ndarray, distinct: int) -> np.ndarray:
    repeats, latest = np.zeros(len(numbers), np.int32), np.full(distinct, -1)
    for occurrence, number in enumerate(numbers):
        before, latest[number] = latest[number], occurrence
        if before >= 0 and candidates[before] == candidates[occurrence]:
            repeats[occurrence] = repeats[before] + 1
    return repeats
