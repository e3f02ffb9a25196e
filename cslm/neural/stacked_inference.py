"""Scoring with all of an ensemble's networks at once, as batched products on a GPU.

The number of launches does not depend on the number of networks. For each block of n-grams the host waits
once, to learn how many contexts ask for each class of words.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cslm.neural.device_softmax import normalisers_for, within_memory
from cslm.neural.network import Network
from cslm.neural.softmax import Softmax
from cslm.neural.stack import NetworkStack
from cslm.neural.weights import ranks_of
from cslm.runtime.compute import Compute
from cslm.runtime.device_memory import in_batches, upload
from cslm.runtime.torch_settings import exact_float32
from cslm.text.device_ngrams import DeviceNGrams

_FOLDED_SHARE = 0.25  # of a batch's memory, that the folded first layer may take for good
_LOGITS_TO_LAYERS = 16  # the most that logits may take, as a multiple of their block's other memory


class StackedNetworks:
    """The `networks`, which can be stacked and share a vocabulary, on the device of `compute`."""

    @torch.no_grad()
    @exact_float32()
    def __init__(self, networks: Sequence[Network], compute: Compute) -> None:
        self._stack = stack = NetworkStack(networks, compute.device).requires_grad_(False)
        self._compute, shape = compute, stack.shape
        ranks = ranks_of(np.arange(shape.words), shape.words)
        self._ranks = upload(ranks, compute.device)
        self._output = _StackedOutput(stack, ranks, compute)
        table_bytes = 4 * len(stack) * (shape.order - 1) * shape.words * shape.hidden
        is_foldable = table_bytes <= _FOLDED_SHARE * compute.batch_bytes()
        self._folded = _FoldedLayer(stack, self._ranks) if is_foldable else None
        inputs = 0 if is_foldable else (shape.order - 1) * shape.projection
        # At the peak, if each n-gram has a context of its own.
        self._bytes_per_ngram = 4 * len(stack) * (32 + inputs + 4 * max(shape.hidden, shape.projection))

    def log_probs(self, ngrams: DeviceNGrams) -> Tensor:
        """float32 [members, n-grams], with -inf for words that the networks do not predict.

        There must be some n-grams, and they may be of a higher order than the networks.
        """
        shape, budget = self._stack.shape, self._compute.batch_bytes()
        if ngrams.order > shape.order:
            shorter, places = ngrams.shortened(shape.order, shape.words)
            return self.log_probs(shorter).index_select(1, places)
        work = partial(self._block_log_probs, ngrams, budget)
        blocks = [scores for _, scores in in_batches(work, len(ngrams), budget // self._bytes_per_ngram)]
        return blocks[0] if len(blocks) == 1 else torch.cat(blocks, 1)

    @exact_float32()
    def _block_log_probs(self, ngrams: DeviceNGrams, budget: int, block: slice) -> Tensor:
        # The logits' memory follows the block's size, so that it shrinks too when memory runs out.
        logits_budget = min(budget, _LOGITS_TO_LAYERS * (block.stop - block.start) * self._bytes_per_ngram)
        ngrams = ngrams.part(block)
        features = self._stack.upper_layers(self._first_layer(ngrams.contexts))
        return self._output.log_probs(features, ngrams, logits_budget)

    def _first_layer(self, contexts: Tensor) -> Tensor:
        return self._folded(contexts) if self._folded else self._stack.first_layer(self._ranks[contexts])


class _FoldedLayer:
    """The first layer as a table, with a row for each member, position in the context, and word id.

    Each word is multiplied by the weights once, so a context's sums are a few rows, added up.
    """

    def __init__(self, stack: NetworkStack, ranks: Tensor) -> None:
        self._members, positions, words = len(stack), stack.shape.order - 1, len(ranks)
        weights = stack.hidden["weight"].unflatten(1, (positions, -1))  # [members, positions, width, hidden]
        table = stack.projection[:, None, ranks] @ weights  # [members, positions, words, hidden]
        table[:, 0] += stack.hidden["bias"]
        self._table = table.flatten(0, 2)
        self._firsts = torch.arange(0, len(self._table), words, device=ranks.device).view(-1, 1, positions)

    def __call__(self, contexts: Tensor) -> Tensor:
        """From word ids, [contexts, positions], to the hidden layer's sums, [members, contexts, hidden]."""
        rows = (contexts + self._firsts).flatten(0, 1)
        return functional.embedding_bag(rows, self._table, mode="sum").view(self._members, len(contexts), -1)


class _StackedOutput:
    """The members' two-level output layers, as `cslm.neural.output` describes them. The head is class 0."""

    def __init__(self, stack: NetworkStack, ranks: np.ndarray, compute: Compute) -> None:
        shape, weight, bias = stack.shape, stack.output_weight, stack.word_bias
        bounds = pairwise([0, *shape.cuts, shape.outputs])
        head, *tails = (Softmax(weight[:, start:end], bias[:, start:end]) for start, end in bounds)
        classes = stack.class_weight, stack.class_bias
        head = Softmax(*(torch.cat(pair, 1) for pair in zip(head, classes, strict=True)))
        self._head, *self._tails = (normalisers_for(each, compute) for each in (head, *tails))
        # A word of the head needs no class to be chosen first, so its class has the logit 0.
        self._class_weight = functional.pad(stack.class_weight, (0, 0, 1, 0))  # [members, classes, features]
        self._class_bias = functional.pad(stack.class_bias, (1, 0)).unsqueeze(2)  # [members, classes, 1]

        # From here on, words are known by their ids. One that is not predicted is in the head, with -inf.
        is_predicted = ranks < shape.outputs
        rows = upload(ranks * is_predicted, compute.device)
        self._classes = upload(np.searchsorted(shape.cuts, ranks * is_predicted, "right"), compute.device)
        self._word_weight = weight[:, rows]  # [members, words, features]
        self._word_bias = bias[:, rows].masked_fill_(upload(~is_predicted, compute.device), -np.inf)

    def log_probs(self, features: Tensor, ngrams: DeviceNGrams, budget: int) -> Tensor:
        """[members, n-grams], from the features of the n-grams' contexts, [members, contexts, features].

        `budget` is the most bytes that logits may take.
        """
        # Each n-gram's class and context, as a place in [classes * contexts].
        cells = ngrams.rows.add(self._classes[ngrams.words], alpha=features.shape[1])
        offsets = self._offsets(features, cells, budget).index_select(1, cells)
        # The logits that are asked for are few, so they are float32 at any precision.
        products = features.index_select(1, ngrams.rows).mul_(self._word_weight.index_select(1, ngrams.words))
        return products.sum(2) + self._word_bias.index_select(1, ngrams.words) + offsets

    def _offsets(self, features: Tensor, cells: Tensor, budget: int) -> Tensor:
        """[members, classes * contexts]: what turns a word's logit into its log probability, in `cells`."""
        head = within_memory(self._head, features, budget)  # [members, contexts]
        if not self._tails:
            return -head
        class_logits = torch.baddbmm(self._class_bias, self._class_weight, features.mT)
        offsets = class_logits.sub_(head.unsqueeze(1)).flatten(1)

        contexts = features.shape[1]
        is_asked = cells.new_zeros(offsets.shape[1], dtype=torch.bool).index_fill_(0, cells, True)
        is_asked[:contexts].fill_(False)  # the head is done
        _, *counts = is_asked.view(-1, contexts).sum(1).tolist()
        if not any(counts):
            return offsets
        asked = is_asked.nonzero_static(size=sum(counts)).squeeze(1)
        tails = [
            within_memory(tail, features.index_select(1, own_contexts), budget)
            for tail, own_contexts in zip(self._tails, (asked % contexts).split(counts), strict=True)
            if len(own_contexts)
        ]
        return offsets.index_add_(1, asked, torch.cat(tails, 1), alpha=-1)
