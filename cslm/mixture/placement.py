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
Answers = Callable[[NGrams], Iterable[Array]]  # any number of values for each n-gram


def library_of(array: Array) -> ModuleType:
    """numpy or torch, for the few functions that the two spell alike."""
    return np if isinstance(array, np.ndarray) else import_module("torch")


def as_float64(array: Array) -> Array:
    return array.astype(float, copy=False) if isinstance(array, np.ndarray) else array.double()


class Placement(Protocol):
    def array(self, values: np.ndarray) -> Array: ...

    def model(self, model: WordModel) -> Any:
        """A stand-in whose `log_probs` takes this placement's n-grams, and answers in its arrays."""

    def words_at_once(self, order: int, answers: int, memory: int) -> int:
        """How long a text may be grouped in one go. `memory` is the host's budget, in megabytes."""

    def sentence_sums(
        self, text: Text, vocabulary: Vocabulary, order: int, answers: Answers
    ) -> SentenceScores:
        """Each of the answers for the text's n-grams, in that vocabulary, summed over each sentence."""


class Host:
    """numpy arrays, grouped by numba kernels. Networks still run on their own devices."""

    def array(self, values: np.ndarray) -> np.ndarray:
        return values

    def model(self, model: WordModel) -> WordModel:
        return model

    def words_at_once(self, order: int, answers: int, memory: int) -> int:
        return (memory << 20) // (240 + 16 * order)  # at the peak, if no n-gram recurs

    def sentence_sums(
        self, text: Text, vocabulary: Vocabulary, order: int, answers: Answers
    ) -> SentenceScores:
        text = text.encoded(vocabulary)
        unknown = np.diff(np.searchsorted(np.flatnonzero(text.tokens == UNKNOWN), text.offsets))
        ngrams, places = NGrams.of_text(text, order)
        firsts = text.offsets[:-1] + np.arange(len(text))
        sums = [np.add.reduceat(values[places], firsts, dtype=float) for values in answers(ngrams)]
        return SentenceScores(np.array(sums), unknown)


HOST = Host()
