"""The one search behind punctuation and case: which word of each column does a language model prefer?

All sentences advance a column at a time, so that the model gets one batch for each. A state is the model's
whole context. The search is exact unless a sentence has more states at once than the beam.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import best_of_each_group, distinct_rows, ranges
from cslm.arrays.spans import cut_by_budget, offsets_of
from cslm.mixture.cache import NGramCache
from cslm.mixture.model import LanguageModel
from cslm.text.vocabulary import END, START
from rescoring.speech.arrays import NO_WORD, ConfusionArrays
from rescoring.speech.confusion_networks import ConfusionNetwork

_BEAM = 64
_COLUMNS_AT_ONCE = 20_000


class _States(NamedTuple):
    """The search's states before one column, of all sentences together."""

    sentences: np.ndarray
    contexts: np.ndarray  # int32 [states, order - 1]
    scores: np.ndarray  # of the paths that reach it


class _Step(NamedTuple):
    """From the states before a column to those after it."""

    before: _States
    endings: np.ndarray  # for each of those: the score of </s> if its sentence is over, or else -inf
    tails: np.ndarray  # for each arc, like the next three
    heads: np.ndarray
    choices: np.ndarray  # among all the columns' words
    scores: np.ndarray


def with_posteriors(networks: Sequence[ConfusionNetwork], model: LanguageModel) -> list[ConfusionNetwork]:
    """The confusion networks with each word's posterior under the model, by forward-backward."""
    return list(_reweighted(networks, model, np.logaddexp))


def best_paths(networks: Sequence[ConfusionNetwork], model: LanguageModel) -> list[list[str]]:
    """For each confusion network, the word of each column on the model's best path, by Viterbi."""
    return [network.best() for network in _reweighted(networks, model, np.maximum)]


def _reweighted(
    networks: Sequence[ConfusionNetwork], model: LanguageModel, add: np.ufunc
) -> Iterator[ConfusionNetwork]:
    """`add` joins the scores of two paths: `np.logaddexp` sums them, and `np.maximum` picks one."""
    cache, vocabulary = NGramCache(model.word_model), model.mixture.vocabulary
    offsets = offsets_of(np.array([len(each.columns) + 1 for each in networks]))
    for window in cut_by_budget(offsets, _COLUMNS_AT_ONCE):
        arrays = ConfusionArrays.of(networks[window])
        words = vocabulary.ids(list(map(model.units.spelling, arrays.columns.vocabulary.words)))
        steps = list(_forward(arrays, words[arrays.columns.tokens], cache, model.mixture.order, add))
        shares = iter(np.exp(_marginals(steps, arrays, add)).tolist())
        for network in networks[window]:
            columns = [{word: next(shares) for word in column} for column in network.columns]
            if not columns:  # the arrays gave it one
                next(shares)
            yield network._replace(columns=columns)


def _forward(
    arrays: ConfusionArrays, words: np.ndarray, cache: NGramCache, order: int, add: np.ufunc
) -> Iterator[_Step]:
    count, lengths, sizes = len(arrays), arrays.lengths, arrays.columns.lengths
    contexts = np.full((count, order - 1), START, np.int32)
    states = _States(np.arange(count, dtype=np.int32), contexts, np.zeros(count))
    for position in range(lengths.max() + 1):
        is_over, endings = lengths[states.sentences] == position, np.full(len(states.scores), -np.inf)
        endings[is_over] = cache.log_probs(np.insert(states.contexts[is_over], order - 1, END, axis=1))
        columns = arrays.offsets[states.sentences[~is_over]] + position
        tails = np.repeat(np.flatnonzero(~is_over), sizes[columns])
        choices = ranges(arrays.columns.offsets[columns], sizes[columns])
        contexts, scores = states.contexts[tails], arrays.log_probs[choices]
        is_word = words[choices] != NO_WORD
        ngrams = np.column_stack([contexts[is_word], words[choices[is_word]]])
        scores[is_word] += cache.log_probs(ngrams)
        contexts[is_word] = ngrams[:, 1:]
        arrivals = _States(states.sentences[tails], contexts, states.scores[tails] + scores)
        after, heads = _recombined(arrivals, add)
        yield _Step(states, endings, *(array[heads >= 0] for array in (tails, heads, choices, scores)))
        states = after


def _recombined(arrivals: _States, add: np.ufunc) -> tuple[_States, np.ndarray]:
    """The states within the beam, and which of them each arrival is, or -1."""
    firsts, heads = distinct_rows(np.column_stack([arrivals.sentences, arrivals.contexts]))
    sentences, scores = arrivals.sentences[firsts], np.full(len(firsts), -np.inf)
    add.at(scores, heads, arrivals.scores)
    kept = best_of_each_group(sentences, scores, _BEAM)
    numbers = np.full(len(firsts), -1)
    numbers[kept] = np.arange(len(kept))
    return _States(sentences[kept], arrivals.contexts[firsts[kept]], scores[kept]), numbers[heads]


def _marginals(steps: list[_Step], arrays: ConfusionArrays, add: np.ufunc) -> np.ndarray:
    """For each word of each column: the score of the paths through it, less that of all its sentence's."""
    marginals, futures = np.full(len(arrays.log_probs), -np.inf), np.zeros(0)
    for step in reversed(steps):
        onward, futures = step.scores + futures[step.heads], step.endings.copy()
        add.at(futures, step.tails, onward)
        add.at(marginals, step.choices, step.before.scores[step.tails] + onward)
    return marginals - np.repeat(futures, np.diff(arrays.columns.offsets[arrays.offsets]))
