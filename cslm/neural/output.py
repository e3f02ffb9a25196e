"""The two-level output layer (Grave et al. 2017). With no cuts it is a full softmax.

Words are ranked by frequency and cut into classes. The head chooses among the commonest words and the
other classes; a tail chooses a word within its class, and is computed only for contexts that ask for one.
So a context costs the size of the head, plus that of each class that is asked for after it.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from cslm.neural.softmax import ScoringSoftmax, Softmax


class TailRequest(NamedTuple):
    """What is asked of one tail: `choices[i]` after the context `contexts[rows[i]]`."""

    places: Tensor  # [requests]: where each is among all the words that were asked for
    contexts: Tensor  # [the tail's contexts]: rows of the features
    rows: Tensor  # [requests]
    choices: Tensor  # [requests]: each word's place in its class


class OutputLayer:
    """A network's output weights, cut into a head and its tails.

    Args:
        words: A logit for each predicted word. The weight may have more rows, as a tied projection does.
        classes: A logit for each class.
        cuts: The rank at which each class starts.
    """

    def __init__(self, words: Softmax, classes: Softmax, cuts: Sequence[int]) -> None:
        self.bounds = [0, *cuts, len(words.bias)]
        sizes = [end - start for start, end in pairwise(self.bounds)]
        weights = [words.weight]
        if sizes != [len(words.weight)]:  # one split, since the gradient of each costs a copy of the whole
            weights = list(words.weight.split([*sizes, len(words.weight) - len(words.bias)]))
        self.head, *self.tails = map(Softmax, weights, words.bias.split(sizes))
        if cuts:
            self.head = Softmax(*map(torch.cat, zip(self.head, classes, strict=True)))
        self._cuts = torch.tensor(cuts, dtype=torch.int64, device=words.bias.device)

    def route(self, rows: Tensor, words: Tensor) -> tuple[Tensor, list[TailRequest]]:
        """Split the question of `words[i]` after context `rows[i]` between the head and the tails.

        Args:
            rows: [n-grams], ascending.
            words: [n-grams], as ranks.

        Returns:
            Each n-gram's choice in the head, which is its word or its word's class; and each tail's request.
        """
        classes = torch.bucketize(words, self._cuts, right=True)  # [n-grams], 0 for a word of the head
        sizes = torch.bincount(classes, minlength=len(self.tails) + 1).tolist()
        _, *members = classes.argsort(stable=True).split(sizes)
        requests = []
        for places, start in zip(members, self.bounds[1:], strict=False):
            contexts, tail_rows = rows[places].unique_consecutive(return_inverse=True)
            requests.append(TailRequest(places, contexts, tail_rows, words[places] - start))
        return torch.where(classes == 0, words, self.bounds[1] + classes - 1), requests

    def loss(self, hidden: Tensor, rows: Tensor, words: Tensor) -> Tensor:
        """The summed cross-entropy of `words[i]` after `hidden[rows[i]]`."""
        if not self.tails:  # routing would make the host wait for a GPU
            return self.head.loss(hidden, rows, words)
        choices, requests = self.route(rows, words)
        loss = self.head.loss(hidden, rows, choices)
        contexts = [request.contexts for request in requests]
        asking = hidden.index_select(0, torch.cat(contexts))
        # A CPU compiles a kernel for each shape of a bf16 product, and a tail's shapes seldom recur.
        parts = (asking.float() if asking.is_cpu else asking).split(list(map(len, contexts)))
        for tail, request, part in zip(self.tails, requests, parts, strict=True):
            loss = loss + tail.loss(part, request.rows, request.choices)
        return loss


class ScoringOutputLayer:
    """The output layer `layer`, after `prepare` has made each of its softmaxes ready for scoring."""

    def __init__(self, layer: OutputLayer, prepare: Callable[[Softmax], ScoringSoftmax]) -> None:
        self._layer = layer
        self._head = prepare(layer.head)
        self._tails = [prepare(tail) for tail in layer.tails]

    def log_probs(self, hidden: Tensor, rows: Tensor, words: Tensor) -> Tensor:
        """The log-probability of `words[i]` after `hidden[rows[i]]`. The rows ascend."""
        if not self._tails:  # routing would wait for the device
            return self._head.log_probs(hidden, rows, words)
        choices, requests = self._layer.route(rows, words)
        result = self._head.log_probs(hidden, rows, choices)
        for tail, request in zip(self._tails, requests, strict=True):
            if len(request.places):
                part = hidden.index_select(0, request.contexts)
                result.index_add_(0, request.places, tail.log_probs(part, request.rows, request.choices))
        return result
