"""Scoring with one network in torch: a source-aware one, or any that is asked on a GPU by itself."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from cslm.arrays.simd import IS_COMPILED
from cslm.neural.cpu.layers import first_layer_of, first_sums
from cslm.neural.cpu.output import output_log_probs, output_of
from cslm.neural.device_softmax import DeviceSoftmax
from cslm.neural.network import Network
from cslm.neural.output import ScoringOutputLayer
from cslm.neural.source import SourceBatch
from cslm.neural.weights import NetworkWeights, ranks_of
from cslm.runtime.compute import Compute
from cslm.runtime.device_memory import in_batches, upload
from cslm.runtime.torch_settings import exact_float32
from cslm.text.ngrams import NGrams
from cslm.text.vocabulary import Vocabulary

_CPU_BLOCKS, _SMALLEST_BLOCK, _LARGEST_BLOCK = 32, 2048, 8192  # many fill the cores; large ones save calls
_GPU_ROWS_FOR_A_CONTEXT = 32  # of the hidden layer's width, at the peak; most are the source's words


class TensorNetwork:
    """The network `weights` on the device of `compute`. `source_words` is the vocabulary of any sources."""

    def __init__(self, weights: NetworkWeights, compute: Compute, source_words: Vocabulary | None) -> None:
        self._network = Network.of(weights).to(compute.device)
        self._compute, self._source_words = compute, source_words
        uses_kernels = compute.on_cpu and IS_COMPILED
        self._ends = _KernelEnds(weights) if uses_kernels else _TensorEnds(self._network, compute)

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        """float32 [n-grams], with -inf for the words that the network does not predict."""
        if not len(ngrams):
            return np.empty(0, np.float32)
        if self._source_words and not ngrams.sources:
            raise ValueError("this network needs the sources")
        sources = (
            ngrams.sources.encoded(self._source_words) if self._source_words and ngrams.sources else None
        )
        ngrams, contexts = replace(ngrams.for_kernels(), sources=sources), len(ngrams.contexts)
        score = partial(self._block_log_probs, ngrams)
        if not self._compute.on_cpu:
            size = self._compute.batch_bytes() // (4 * _GPU_ROWS_FOR_A_CONTEXT * self._network.shape.hidden)
            return np.concatenate([log_probs for _, log_probs in in_batches(score, contexts, size)])
        size = min(max(contexts // _CPU_BLOCKS, _SMALLEST_BLOCK), _LARGEST_BLOCK)
        blocks = (slice(start, start + size) for start in range(0, contexts, size))
        return np.concatenate(self._compute.map(score, blocks))

    @torch.inference_mode()
    @exact_float32()
    def _block_log_probs(self, ngrams: NGrams, contexts: slice) -> np.ndarray:
        block = ngrams.after(contexts)
        source = SourceBatch.of(block.sources, self._compute.device) if block.sources else None
        features = self._network.upper_layers(self._ends.first_layer(block.contexts), source=source)
        return self._ends.log_probs(features, block)


class _KernelEnds:
    """The first layer and the output layer on the CPU, by the kernels that other networks use throughout."""

    def __init__(self, weights: NetworkWeights) -> None:
        self._first, self._output, self._hidden = (
            first_layer_of(weights),
            output_of(weights),
            weights.shape.hidden,
        )

    def first_layer(self, contexts: np.ndarray) -> Tensor:
        return torch.from_numpy(first_sums(self._first, contexts)[:, : self._hidden])

    def log_probs(self, features: Tensor, ngrams: NGrams) -> np.ndarray:
        return output_log_probs(self._output, features.contiguous().numpy(), ngrams.rows, ngrams.words)


class _TensorEnds:
    """The first layer and the output layer in torch."""

    def __init__(self, network: Network, compute: Compute) -> None:
        self._network, self._upload = network, partial(upload, device=compute.device)
        self._ranks = ranks_of(np.arange(network.shape.words), network.shape.words)
        self._output = ScoringOutputLayer(network.output_layer(), partial(DeviceSoftmax, compute=compute))

    def first_layer(self, contexts: np.ndarray) -> Tensor:
        return self._network.first_layer(self._upload(self._ranks[contexts]))

    def log_probs(self, features: Tensor, ngrams: NGrams) -> np.ndarray:
        ranks = self._ranks[ngrams.words]
        is_predicted = ranks < self._network.shape.outputs
        rows, words = self._upload(ngrams.rows.astype(np.int64)), self._upload(ranks * is_predicted)
        return np.where(is_predicted, self._output.log_probs(features, rows, words).cpu().numpy(), -np.inf)
