"""A network's scores on the CPU. Threads share out blocks of contexts, and one block needs no thread."""

from collections.abc import Callable

import numpy as np

from cslm.neural.cpu.layers import features_of, first_layer_of, upper_layers_of
from cslm.neural.cpu.output import output_log_probs, output_of
from cslm.neural.weights import NetworkWeights
from cslm.runtime.threads import in_order
from cslm.text.ngrams import NGrams

_BLOCKS_FOR_A_THREAD = 8
_SMALLEST_BLOCK, _LARGEST_BLOCK = 384, 4096  # contexts; many blocks fill the cores, and large ones fold less


class CpuNetwork:
    """The network `weights`, laid out for the kernels. It scores on so many `threads`."""

    def __init__(self, weights: NetworkWeights, threads: int) -> None:
        self._first, self._upper = first_layer_of(weights), upper_layers_of(weights)
        self._output, self._threads = output_of(weights), threads

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        """float32 [n-grams], with -inf for the words that the network does not predict."""
        return in_blocks(self._block_log_probs, ngrams, self._threads)

    def _block_log_probs(self, ngrams: NGrams) -> np.ndarray:
        features = features_of(self._first, self._upper, ngrams.contexts)
        return output_log_probs(self._output, features, ngrams.rows, ngrams.words)


def in_blocks(log_probs: Callable[[NGrams], np.ndarray], ngrams: NGrams, threads: int) -> np.ndarray:
    """`log_probs(ngrams)`, computed for a block of contexts at a time."""
    ngrams, contexts = ngrams.for_kernels(), len(ngrams.contexts)
    size = contexts // (_BLOCKS_FOR_A_THREAD * threads) if threads > 1 else contexts
    size = min(max(size, _SMALLEST_BLOCK), _LARGEST_BLOCK)
    if contexts <= size:
        return log_probs(ngrams)
    blocks = (ngrams.after(slice(start, start + size)) for start in range(0, contexts, size))
    return np.concatenate(list(in_order(log_probs, blocks, threads)))
