"""A trained network as a word model. On a GPU, `cslm.neural.stacked_inference` scores several at once."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cslm.neural.device_softmax import DeviceSoftmax
from cslm.neural.network import Network, ranks_of
from cslm.neural.output import ScoringOutputLayer
from cslm.neural.register_softmax import SUITS_THIS_CPU, RegisterSoftmax
from cslm.neural.softmax import TiledSoftmax
from cslm.neural.source import SourceBatch
from cslm.runtime.compute import Compute
from cslm.runtime.device_memory import upload
from cslm.text.ngrams import NGrams
from cslm.text.vocabulary import Vocabulary

_CPU_BLOCKS, _SMALLEST_BLOCK, _LARGEST_BLOCK = 32, 2048, 8192  # many fill the cores; large ones save calls
_LARGEST_FOLDED_TABLE = 1 << 25  # numbers


class NetworkModel:
    """A word model that gives -inf to what its network does not predict: <s>, and words off a short-list.

    Args:
        network: It is frozen, and moved to the device.
        vocabulary: The words that it was trained with.
        compute: The device, the threads and the precision of scoring.
        source_words: For a source-aware network, the vocabulary of its sources.
    """

    def __init__(
        self,
        network: Network,
        vocabulary: Vocabulary,
        compute: Compute,
        source_words: Vocabulary | None = None,
    ) -> None:
        if (len(vocabulary), len(source_words or ())) != (network.shape.words, network.shape.source_words):
            raise ValueError("the network has another vocabulary")
        self.source_words = source_words
        self.network = network.requires_grad_(False).to(compute.device)
        self.vocabulary = vocabulary
        self.order = network.shape.order
        self.compute = compute
        self._ranks = ranks_of(np.arange(len(vocabulary), dtype=np.int32), len(vocabulary))
        self.predicted = self._ranks < network.shape.outputs  # bool [vocabulary]

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        result = np.full(len(ngrams), -np.inf, np.float32)
        asked = self.predicted[ngrams.words]
        if asked.any():
            result[asked] = self._predicted_log_probs(ngrams.only(asked))
        return result

    def _predicted_log_probs(self, ngrams: NGrams) -> np.ndarray:
        """The scores of n-grams whose words the network predicts. Threads share out blocks of contexts."""
        first_layer, output = self._first_layer_for(ngrams.contexts), self._output
        if self.source_words and not ngrams.sources:
            raise ValueError("this network needs the sources")
        sources = ngrams.sources.encoded(self.source_words) if self.source_words and ngrams.sources else None
        size = min(max(len(ngrams.contexts) // _CPU_BLOCKS, _SMALLEST_BLOCK), _LARGEST_BLOCK)

        @torch.inference_mode()
        def score_block(start: int) -> Tensor:
            block = slice(start, start + size)  # of the contexts
            asked = slice(*np.searchsorted(ngrams.rows, np.array([start, start + size], np.int32)))
            source = SourceBatch.of(sources.take(block), self.compute.device) if sources else None
            sums = first_layer(ngrams.contexts[block])  # [contexts, hidden]
            features = self.network.upper_layers(sums, source=source)  # [contexts, features]
            rows, words = ngrams.rows[asked] - start, self._ranks[ngrams.words[asked]]
            return output.log_probs(features, self._tensor(rows), self._tensor(words))

        return torch.cat(self.compute.map(score_block, range(0, len(ngrams.contexts), size))).cpu().numpy()

    def _first_layer_for(self, contexts: np.ndarray) -> Callable[[np.ndarray], Tensor]:
        """A function from some of these [contexts, order - 1] ids to their [contexts, hidden] sums."""
        used = np.zeros(len(self.vocabulary), bool)
        used[contexts] = True
        if not self._folding_pays(int(used.sum()), len(contexts)):
            return lambda block: self.network.first_layer(self._tensor(self._ranks[block]))
        folded = self._folded(self.network.projection[self._tensor(self._ranks[used])])
        places = np.cumsum(used) - 1
        return lambda block: folded(self._tensor(places[block]))

    def _folding_pays(self, words: int, contexts: int) -> bool:
        """Whether `_folded` saves time for so many distinct words and contexts, and its table is small."""
        numbers = words * (self.order - 1) * self.network.shape.hidden
        return 2 * words <= contexts and numbers <= _LARGEST_FOLDED_TABLE

    def _folded(self, projected: Tensor) -> Callable[[Tensor], Tensor]:
        """The hidden layer's sums for contexts whose words are given as rows of [words, projection].

        Where words recur, it pays to multiply each by the weights once for each position in the context.
        A context is then a few rows of that table, added up.
        """
        positions, layer = self.order - 1, self.network.hidden
        weights = layer.weight.T.unflatten(0, (positions, -1))  # [positions, projection, hidden]
        table = projected @ weights  # [positions, words, hidden]
        table[0] += layer.bias
        table = table.flatten(0, 1)  # [positions * words, hidden]
        firsts = torch.arange(positions, device=table.device) * len(projected)  # [positions]
        return lambda contexts: functional.embedding_bag(contexts + firsts, table, mode="sum")

    @cached_property
    def _output(self) -> ScoringOutputLayer:
        layer, dtype = self.network.output_layer(), self.compute.scoring_type
        if self.compute.scores_in_tensors:
            return ScoringOutputLayer(layer, partial(DeviceSoftmax, compute=self.compute))
        if SUITS_THIS_CPU and dtype == layer.head.bias.dtype == torch.float32:
            return ScoringOutputLayer(layer, RegisterSoftmax)
        return ScoringOutputLayer(layer, partial(TiledSoftmax, dtype=dtype))

    def _tensor(self, indices: np.ndarray) -> Tensor:
        return upload(indices.astype(np.int64, copy=False), self.compute.device)
