"""A trained network as a word model."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cslm.compute import Compute
from cslm.neural.network import Network, ranks_of
from cslm.neural.output import TiledOutputLayer
from cslm.ngrams import NGrams
from cslm.vocabulary import Vocabulary

_CPU_BLOCK, _GPU_BLOCK = 2048, 65536  # contexts
_LARGEST_FOLDED_TABLE = 1 << 25  # numbers


class NetworkModel:
    """Gives -inf to the words that the network does not predict: <s>, and any beyond its short-list."""

    def __init__(self, network: Network, vocabulary: Vocabulary, compute: Compute) -> None:
        if len(vocabulary) != network.shape.words:
            raise ValueError("the network has another vocabulary")
        self.network = network.requires_grad_(False).to(compute.device)
        self.vocabulary = vocabulary
        self.order = network.shape.order
        self._compute = compute
        self._ranks = ranks_of(np.arange(len(vocabulary), dtype=np.int32), len(vocabulary))
        self.predicted = self._ranks < network.shape.outputs

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        result = np.full(len(ngrams), -np.inf, np.float32)
        asked = self.predicted[ngrams.words]
        if asked.any():
            result[asked] = self._predicted_log_probs(ngrams.only(asked))
        return result

    def distribution(self, contexts: np.ndarray) -> np.ndarray:
        features = self.network.upper_layers(self.network.first_layer(self._tensor(self._ranks[contexts])))
        by_rank = self.network.output_layer().distribution(features)
        by_rank = functional.pad(by_rank, (0, len(self.vocabulary) - by_rank.shape[1]), value=-np.inf)
        return by_rank.cpu().numpy()[:, self._ranks]

    def _predicted_log_probs(self, ngrams: NGrams) -> np.ndarray:
        first_layer, output = self._first_layer_for(ngrams.contexts), self._output
        size = _CPU_BLOCK if self._compute.on_cpu else _GPU_BLOCK

        @torch.inference_mode()
        def score_block(start: int) -> Tensor:
            asked = slice(*np.searchsorted(ngrams.rows, np.array([start, start + size], np.int32)))
            features = self.network.upper_layers(first_layer(ngrams.contexts[start : start + size]))
            rows, words = ngrams.rows[asked] - start, self._ranks[ngrams.words[asked]]
            return output.log_probs(features, self._tensor(rows), self._tensor(words))

        return torch.cat(self._compute.map(score_block, range(0, len(ngrams.contexts), size))).cpu().numpy()

    def _first_layer_for(self, contexts: np.ndarray) -> Callable[[np.ndarray], Tensor]:
        """The hidden layer's sums, as a function of some of these contexts.

        Where words recur, it pays to multiply each by the weights once for each position in the context.
        A context is then a few rows of that table, added up.
        """
        used = np.zeros(len(self.vocabulary), bool)
        used[contexts] = True
        words, positions, layer = int(used.sum()), self.order - 1, self.network.hidden
        if 2 * words > len(contexts) or words * positions * layer.out_features > _LARGEST_FOLDED_TABLE:
            return lambda block: self.network.first_layer(self._tensor(self._ranks[block]))

        projected = self.network.projection[self._tensor(self._ranks[used])]  # [words, projection]
        weights = layer.weight.T.unflatten(0, (positions, -1))  # [positions, projection, hidden]
        table = projected @ weights  # [positions, words, hidden]
        table[0] += layer.bias
        table = table.flatten(0, 1)
        places, firsts = np.cumsum(used) - 1, np.arange(positions) * words
        return lambda block: functional.embedding_bag(self._tensor(places[block] + firsts), table, mode="sum")

    @cached_property
    def _output(self) -> TiledOutputLayer:
        return TiledOutputLayer(self.network.output_layer())

    def _tensor(self, indices: np.ndarray) -> Tensor:
        return torch.from_numpy(indices).to(self._compute.device, torch.int64)
