"""Several networks as one, so that a GPU computes each layer of them all in one batched product.

Only the width of the projection may differ. Narrower ones are padded with zeros, which change no result.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from cslm.neural.activations import activated
from cslm.neural.network import Dropout, Network, no_dropout
from cslm.neural.weights import Shape


def stacking_key(shape: Shape) -> Shape:
    """A value that networks share if they can be stacked."""
    return replace(shape, projection=0, right_to_left=False)


class NetworkStack(nn.Module):
    """A copy of the weights of `networks`, on `device`, with a leading axis of members.

    The networks read no source, and have the same `stacking_key`. Its `shape` is that of the widest. Layers
    hold their weights as [members, inputs, outputs] and their biases as [members, 1, outputs], ready for
    `baddbmm`.
    """

    def __init__(self, networks: Sequence[Network], device: torch.device) -> None:
        super().__init__()
        self.shapes = [network.shape for network in networks]
        self.shape = shape = max(self.shapes, key=lambda each: each.projection)
        if shape.source_words or len(set(map(stacking_key, self.shapes))) > 1:
            raise ValueError("these networks cannot be stacked")

        def zeros(*sizes: int) -> nn.Parameter:
            return nn.Parameter(torch.zeros(len(networks), *sizes, device=device))

        def layer(inputs: int, outputs: int) -> nn.ParameterDict:
            return nn.ParameterDict({"weight": zeros(inputs, outputs), "bias": zeros(1, outputs)})

        features = shape.projection if shape.tied else shape.hidden
        self.projection = zeros(shape.words, shape.projection)
        self.hidden = layer((shape.order - 1) * shape.projection, shape.hidden)
        self.blocks = nn.ModuleList(layer(shape.hidden, shape.hidden) for _ in range(shape.blocks))
        self.narrow = layer(shape.hidden, features) if shape.tied else None
        self.word_weight = None if shape.tied else zeros(shape.outputs, features)
        self.word_bias = zeros(shape.outputs)
        self.class_weight = zeros(len(shape.cuts), features)
        self.class_bias = zeros(len(shape.cuts))
        for member, network in enumerate(networks):
            self.set_member(member, network.state_dict())

    def __len__(self) -> int:
        return len(self.shapes)

    @torch.no_grad()
    def set_member(
        self, member: int, weights: dict[str, Tensor], stacked: dict[str, Tensor] | None = None
    ) -> None:
        """Copy one network's `weights`, named as in its `state_dict`, into its place.

        With `stacked`, they go into those tensors, which have the names and shapes of this stack's
        parameters, as an optimiser's moments do.
        """
        for name, place, _ in self._places(member, stacked):
            place.copy_(weights[name].reshape(place.shape))

    @torch.no_grad()
    def member(self, member: int, stacked: dict[str, Tensor] | None = None) -> dict[str, Tensor]:
        """A copy of one member's weights as a network's `state_dict`, or of its share of `stacked`."""
        return {
            name: place.clone(memory_format=torch.contiguous_format).view(size)
            for name, place, size in self._places(member, stacked)
        }

    def first_layer(self, contexts: Tensor, drop: Dropout = no_dropout) -> Tensor:
        """The hidden layer's sums, [members, contexts, hidden].

        Args:
            contexts: Ranks, as [contexts, order - 1] if all members read the same. Otherwise they are
                [members, contexts, order - 1], with `shape.words` times its number added to each member's.
            drop: The dropout for the layer's input.
        """
        if contexts.ndim == 2:
            projected = self.projection[:, contexts]
        else:
            projected = functional.embedding(contexts, self.projection.flatten(0, 1))
        return _linear(self.hidden, drop(projected.flatten(2)))

    def upper_layers(self, sums: Tensor, drop: Dropout = no_dropout) -> Tensor:
        """From the hidden layer's sums to the output layer's inputs, [members, contexts, features]."""
        state = self._activated(sums)  # [members, contexts, hidden]
        for block in self.blocks:
            state = state + self._activated(_linear(block, drop(state)))
        return drop(state) if self.narrow is None else _linear(self.narrow, drop(state))

    @property
    def output_weight(self) -> Tensor:
        """[members, at least the outputs, features]: each predicted word's weights, by rank."""
        return self.projection if self.word_weight is None else self.word_weight

    def _activated(self, sums: Tensor) -> Tensor:
        return activated(sums, self.shape.activation, self.shape.layer_norm)

    def _places(
        self, member: int, stacked: dict[str, Tensor] | None
    ) -> Iterator[tuple[str, Tensor, torch.Size]]:
        """Each of a member's arrays: its name, a view without the padding, and its size in a network."""
        shape, stacked = self.shapes[member], stacked or dict(self.named_parameters())
        with torch.device("meta"):
            sizes = {name: values.shape for name, values in Network(shape).state_dict().items()}
        for name, size in sizes.items():
            place = stacked[name][member]
            if name == "hidden.weight":  # each position of the context has its own padding
                yield name, place.T.unflatten(1, (shape.order - 1, -1))[:, :, : shape.projection], size
                continue
            place = place.T if name.endswith(".weight") else place[0] if name.endswith(".bias") else place
            yield name, place[tuple(map(slice, size))], size


def _linear(layer: nn.Module, inputs: Tensor) -> Tensor:
    return torch.baddbmm(layer.get_parameter("bias"), inputs, layer.get_parameter("weight"))
