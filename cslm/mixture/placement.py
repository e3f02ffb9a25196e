"""Where scoring's arrays live: in numpy on the host, or in tensors on a device."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from itertools import chain
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from cslm.arrays.jit import lean_kernel
from cslm.arrays.spans import cut_by_budget
from cslm.interfaces import SentenceScores, WordModel
from cslm.mixture.interpolation import Mixture
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from cslm.text.vocabulary import UNKNOWN

Array = Any  # a numpy array or a tensor; naming the second would import torch
NGramValues = Callable[[NGrams], Iterable[Array]]  # gives some arrays, each with a value for every n-gram


def library_of(array: Array) -> ModuleType:
    """numpy or torch, whichever `array` belongs to, for the few functions that the two spell alike."""
    return np if isinstance(array, np.ndarray) else import_module("torch")


def as_float64(array: Array) -> Array:
    """A numpy array or a tensor in double precision. It is not copied if it already has that."""
    return array.astype(float, copy=False) if isinstance(array, np.ndarray) else array.double()


class Placement(Protocol):
    """The host or a device, as the place where n-grams are grouped, scored and summed."""

    def placed(self, mixture: Mixture) -> Any:
        """A stand-in for `mixture`, whose methods take and return this placement's n-grams and arrays."""

    def word_model(self, mixture: Mixture) -> WordModel:
        """`mixture` as it is quickest to ask from the host."""

    def window_sums(
        self, text: Text, order: int, values: NGramValues, count: int, memory: int
    ) -> Iterator[tuple[slice, SentenceScores]]:
        """Sum some values of a text's n-grams over each sentence, in windows that fit the memory.

        Args:
            text: The sentences, in the model's vocabulary.
            order: That of the n-grams.
            values: Is called for each window, with its distinct n-grams.
            count: How many values each n-gram gets.
            memory: The host's budget, in megabytes.

        Yields:
            A window's sentences; and their sums, as [values, sentences], and counts of unknown words.
        """


class Host:
    """The `Placement` in numpy arrays, which numba kernels group. Networks still run on their own devices."""

    def placed(self, mixture: Mixture) -> Mixture:
        return mixture

    def word_model(self, mixture: Mixture) -> WordModel:
        return mixture

    def window_sums(
        self, text: Text, order: int, values: NGramValues, count: int, memory: int
    ) -> Iterator[tuple[slice, SentenceScores]]:
        budget = (memory << 20) // (240 + 16 * order)  # at the peak, if no n-gram recurs
        if 0 < len(text.tokens) + len(text) <= budget:
            yield slice(0, len(text)), _sentence_sums(text, order, values, count)
            return
        for window in cut_by_budget(ngram_offsets(text), budget):
            yield window, _sentence_sums(text.part(window), order, values, count)


HOST = Host()


def ngram_offsets(text: Text) -> np.ndarray:
    """[sentences + 1]: where each sentence starts among the text's words and ends of sentences."""
    return text.offsets + np.arange(len(text) + 1)


def _sentence_sums(text: Text, order: int, values: NGramValues, count: int) -> SentenceScores:
    ngrams, places = NGrams.of_text(text, order)
    sums = np.empty((count + 1, len(text)))
    for number, row in enumerate(chain(values(ngrams), [ngrams.words == UNKNOWN])):
        _add_up(np.asarray(row, float), places, text.offsets, sums[number])
    return SentenceScores(sums[:-1], sums[-1].astype(np.int64))


@lean_kernel
def _add_up(values: np.ndarray, places: np.ndarray, offsets: np.ndarray, sums: np.ndarray) -> None:
    """Sum the `values` at the `places` of each sentence's words and of its end."""
    for sentence in range(len(sums)):
        total = 0.0
        for word in range(offsets[sentence] + sentence, offsets[sentence + 1] + sentence + 1):
            total += values[places[word]]
        sums[sentence] = total
