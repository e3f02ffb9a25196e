"""Where scoring's arrays live. Mixing is written once, for numpy arrays and for tensors on a device."""

from collections.abc import Callable, Iterable
from importlib import import_module
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from cslm.interfaces import SentenceScores, WordModel
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from cslm.text.vocabulary import UNKNOWN, Vocabulary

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

    def array(self, values: np.ndarray) -> Array:
        """`values` as an array of this placement."""

    def model(self, model: WordModel) -> Any:
        """A stand-in for `model` whose `log_probs` takes and returns this placement's arrays."""

    def words_at_once(self, order: int, values: int, memory: int) -> int:
        """How many running words `sentence_sums` may be given in one call.

        Args:
            order: That of the n-grams.
            values: How many values each n-gram gets.
            memory: The host's budget, in megabytes.
        """

    def sentence_sums(
        self, text: Text, vocabulary: Vocabulary, order: int, values: NGramValues
    ) -> SentenceScores:
        """Sum some values of a text's n-grams over each sentence.

        Args:
            text: The sentences, in any vocabulary.
            vocabulary: Gives the n-grams their ids.
            order: That of the n-grams.
            values: Is called once, with the distinct n-grams.

        Returns:
            The sums, as [values, sentences], and each sentence's count of unknown words.
        """


class Host:
    """The `Placement` in numpy arrays, which numba kernels group. Networks still run on their own devices."""

    def array(self, values: np.ndarray) -> np.ndarray:
        return values

    def model(self, model: WordModel) -> WordModel:
        return model

    def words_at_once(self, order: int, values: int, memory: int) -> int:
        return (memory << 20) // (240 + 16 * order)  # at the peak, if no n-gram recurs

    def sentence_sums(
        self, text: Text, vocabulary: Vocabulary, order: int, values: NGramValues
    ) -> SentenceScores:
        text = text.encoded(vocabulary)
        unknown = np.diff(np.searchsorted(np.flatnonzero(text.tokens == UNKNOWN), text.offsets))
        ngrams, places = NGrams.of_text(text, order)  # places: [words and ends]
        firsts = text.offsets[:-1] + np.arange(len(text))  # [sentences]: where each starts among those
        sums = [np.add.reduceat(row[places], firsts, dtype=float) for row in values(ngrams)]
        return SentenceScores(np.array(sums), unknown)


HOST = Host()
