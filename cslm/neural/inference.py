"""A trained network as a word model. On a GPU, `cslm.neural.stacked_inference` scores several at once."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cslm.arrays.simd import IS_COMPILED
from cslm.neural.cpu.network import CpuNetwork
from cslm.neural.weights import NetworkWeights, ranks_of
from cslm.runtime.compute import Compute
from cslm.text.ngrams import NGrams
from cslm.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from cslm.neural.network import Network


class NetworkModel:
    """A word model that gives -inf to what its network does not predict: <s>, and words off a short-list.

    It imports torch only for a GPU, or to read sources.

    Args:
        weights: The network's.
        vocabulary: The words that it was trained with.
        compute: The device, the threads and the precision of scoring.
        source_words: For a source-aware network, the vocabulary of its sources.
    """

    def __init__(
        self,
        weights: NetworkWeights,
        vocabulary: Vocabulary,
        compute: Compute,
        source_words: Vocabulary | None = None,
    ) -> None:
        self.shape = shape = weights.shape
        if (len(vocabulary), len(source_words or ())) != (shape.words, shape.source_words):
            raise ValueError("the network has another vocabulary")
        self.weights, self.vocabulary, self.source_words = weights, vocabulary, source_words
        self.order, self.compute = shape.order, compute
        self.predicted = ranks_of(np.arange(shape.words), shape.words) < shape.outputs  # bool [vocabulary]

    @property
    def network(self) -> "Network":
        """The network as a frozen torch module on the CPU, which shares these weights."""
        from cslm.neural.network import Network

        return Network.of(self.weights)

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        if ngrams.order != self.order:  # the kernels would read beyond their tables
            raise ValueError(f"this network takes {self.order}-grams")
        return self._log_probs(ngrams)

    @cached_property
    def _log_probs(self) -> Callable[[NGrams], np.ndarray]:
        if self.compute.on_cpu and IS_COMPILED and not self.source_words:
            return CpuNetwork(self.weights, self.compute.threads).log_probs
        from cslm.neural.tensor_inference import TensorNetwork

        return TensorNetwork(self.weights, self.compute, self.source_words).log_probs
