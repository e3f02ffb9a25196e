"""From an n-best list to a confusion network: each hypothesis in turn is aligned with those before it.

A hypothesis costs its length times the number of columns.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from cslm.arrays.jit import helper, kernel
from cslm.text.selections import distinct_sentences
from cslm.text.sentences import Text
from rescoring.features.posteriors import posteriors
from rescoring.nbest.lists import NBest
from rescoring.speech.clustering import by_falling_posterior, with_empty_word
from rescoring.speech.confusion_networks import ConfusionNetwork


def align_hypotheses(nbest: NBest, scale: float) -> Iterator[ConfusionNetwork]:
    """A confusion network for each list. `scale` multiplies totals before they become posteriors."""
    shares = posteriors(nbest.totals, nbest.offsets, scale)
    for sentence, (start, stop) in zip(nbest.ids, pairwise(nbest.offsets.tolist()), strict=True):
        text, numbers = distinct_sentences(Text.of(nbest.texts.take(slice(start, stop))))
        masses = _aligned_masses(text, np.bincount(numbers, shares[start:stop]))
        words = text.vocabulary.words
        columns = ({words[word]: float(mass[word]) for word in np.flatnonzero(mass)} for mass in masses.T)
        yield ConfusionNetwork(sentence, list(map(with_empty_word, columns)))


def _aligned_masses(text: Text, shares: np.ndarray) -> np.ndarray:
    """[vocabulary, columns]: the summed posteriors of the hypotheses that have each word in each column."""
    masses, total = np.zeros((len(text.vocabulary), 0)), 0.0
    for row in by_falling_posterior(shares):
        words = text.tokens[text.offsets[row] : text.offsets[row + 1]]
        places, is_new = _alignment(masses[words] / (total or 1), masses.sum(axis=0) / (total or 1))
        if is_new.any():
            masses = np.insert(masses, places[is_new], 0, axis=1)
        masses[words, places + np.cumsum(is_new) - is_new] += shares[row]
        total += shares[row]
    return masses


@helper
def _edit_costs(matches: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """[words + 1, columns + 1]: the fewest expected errors of the first words against the first columns."""
    words, columns = matches.shape
    costs = np.zeros((words + 1, columns + 1))
    costs[:, 0], costs[0, 1:] = np.arange(words + 1), np.cumsum(filled)
    for word in range(words):
        for column in range(columns):
            costs[word + 1, column + 1] = min(
                costs[word, column] + (1 - matches[word, column]),
                costs[word, column + 1] + 1,
                costs[word + 1, column] + filled[column],
            )
    return costs


@kernel
def _alignment(matches: np.ndarray, filled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Align a hypothesis with the columns so far.

    Args:
        matches: [words, columns], the probability of each of its words in each column.
        filled: Each column's probability of holding any word.

    Returns:
        Each word's column, and whether it needs a new column before that one.
    """
    costs, (words, columns) = _edit_costs(matches, filled), matches.shape
    places, is_new = np.empty(words, np.int64), np.zeros(words, np.bool_)
    while words:
        here = costs[words, columns]
        if columns and here == costs[words - 1, columns - 1] + (1 - matches[words - 1, columns - 1]):
            words, columns = words - 1, columns - 1
            places[words] = columns
        elif columns and here == costs[words, columns - 1] + filled[columns - 1]:
            columns -= 1
        else:
            words -= 1
            places[words], is_new[words] = columns, True
    return places, is_new
