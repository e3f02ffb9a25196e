"""The feed-forward network of Schwenk et al. 2006, section 3, and the options that modernise it."""

from collections.abc import Callable, Mapping
from typing import Self

import torch
from torch import Tensor, nn

from cslm.neural.activations import activated
from cslm.neural.output import OutputLayer
from cslm.neural.softmax import Softmax
from cslm.neural.source import SourceBatch, SourceReader
from cslm.neural.weights import NetworkWeights, Shape

Dropout = Callable[[Tensor], Tensor]


def no_dropout(values: Tensor) -> Tensor:
    """Return `values` unchanged. It takes the place of dropout outside training."""
    return values


class Network(nn.Module):
    """The weights of a network of `shape`, which are yet to be set. `cslm.neural.weights` lists them.

    There is no `forward`. Callers chain `first_layer`, `upper_layers` and `output_layer`, since scoring has
    quicker forms of the first and the last.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        features = shape.projection if shape.tied else shape.hidden
        self.projection = nn.Parameter(torch.empty(shape.words, shape.projection))
        self.hidden = nn.Linear((shape.order - 1) * shape.projection, shape.hidden)
        self.blocks = nn.ModuleList(nn.Linear(shape.hidden, shape.hidden) for _ in range(shape.blocks))
        self.narrow = nn.Linear(shape.hidden, features) if shape.tied else nn.Identity()
        self.word_weight = None if shape.tied else nn.Parameter(torch.zeros(shape.outputs, features))
        self.word_bias = nn.Parameter(torch.zeros(shape.outputs))
        self.class_weight = nn.Parameter(torch.zeros(len(shape.cuts), features))
        self.class_bias = nn.Parameter(torch.zeros(len(shape.cuts)))
        if shape.source_words:
            sizes = shape.source_words, shape.projection, shape.source_layers, shape.heads, shape.hidden
            self.reader = SourceReader(*sizes)
            self.join = nn.Linear(shape.hidden + self.reader.size, shape.hidden)

    @classmethod
    def of(cls, weights: NetworkWeights) -> Self:
        """A frozen network on the CPU that shares the arrays of `weights`."""
        tensors = {name: torch.from_numpy(array) for name, array in weights.arrays.items()}
        return cls.sharing(weights.shape, tensors).requires_grad_(False)

    @classmethod
    def sharing(cls, shape: Shape, tensors: Mapping[str, Tensor]) -> Self:
        """A network of `shape` whose weights are these very `tensors`, by name."""
        with torch.device("meta"):  # or its initial weights would be drawn from torch's global generator
            network = cls(shape)
        network.load_state_dict(tensors, assign=True)
        return network

    def weights(self) -> NetworkWeights:
        """The weights as numpy's arrays. On the CPU, they share this network's memory."""
        arrays = {name: values.cpu().numpy() for name, values in self.state_dict().items()}
        return NetworkWeights(self.shape, arrays)

    def first_layer(self, contexts: Tensor, drop: Dropout = no_dropout) -> Tensor:
        """The hidden layer's sums, [contexts, hidden], for `contexts` of ranks, [contexts, order - 1]."""
        projected = self.projection.index_select(0, contexts.flatten())  # [contexts * positions, projection]
        return self.hidden(drop(projected.view(len(contexts), self.hidden.in_features)))

    def upper_layers(
        self, sums: Tensor, drop: Dropout = no_dropout, source: SourceBatch | None = None
    ) -> Tensor:
        """All the layers between the hidden layer's sums and the output layer.

        Args:
            sums: [contexts, hidden], from `first_layer`.
            drop: The dropout for each layer's input.
            source: For a source-aware network, the sources of these contexts.

        Returns:
            [contexts, features], for the output layer.
        """
        state = self._activated(sums)  # [contexts, hidden], here and below
        if self.shape.source_words:
            attended = self.reader(state, source, drop)  # [contexts, the reader's size]
            state = state + self._activated(self.join(drop(torch.cat([state, attended], 1))))
        for block in self.blocks:
            state = state + self._activated(block(drop(state)))
        return self.narrow(drop(state))

    def output_layer(self) -> OutputLayer:
        """The softmax over the predicted words. It shares this network's weights and their gradients."""
        words = Softmax(self.projection if self.word_weight is None else self.word_weight, self.word_bias)
        return OutputLayer(words, Softmax(self.class_weight, self.class_bias), self.shape.cuts)

    def _activated(self, sums: Tensor) -> Tensor:
        return activated(sums, self.shape.activation, self.shape.layer_norm)
