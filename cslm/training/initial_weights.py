"""The weights that training starts from: new, or those of an earlier network."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cslm.neural.network import Network
from cslm.neural.weights import Shape

_PROJECTION_SCALE = 0.1
# Each layer's size sets how fast SGD moves those around it.
_VECTOR_SCALE, _HIDDEN_GAIN, _OUTPUT_SCALE = 0.4, 2.5, 0.05


@torch.no_grad()
def new_network(shape: Shape, counts: np.ndarray, vectors: Tensor | None, seed: tuple[int, ...]) -> Network:
    """An untrained network, which predicts about the unigram distribution whatever the context.

    Args:
        shape: The sizes of its layers.
        counts: [outputs]: how often each predicted word occurs, by rank.
        vectors: [words, at least the projection's size]: what the projection starts from, or None for noise.
        seed: Decides all the other weights.
    """
    generator = torch.Generator().manual_seed(int(np.random.default_rng(seed).integers(1 << 62)))
    network = Network(shape)
    network.projection.normal_(0, _PROJECTION_SCALE, generator=generator)
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            bound = layer.in_features**-0.5
            layer.weight.uniform_(-bound, bound, generator=generator)
            if layer.bias is not None:
                layer.bias.zero_()
    if shape.source_words:
        network.reader.projection.normal_(0, _PROJECTION_SCALE, generator=generator)
    if vectors is not None:
        own = functional.normalize(vectors[:, : shape.projection]) * shape.projection**0.5
        network.projection.copy_(own * (_PROJECTION_SCALE if shape.tied else _VECTOR_SCALE))
        if network.word_weight is not None:
            network.hidden.weight.mul_(_HIDDEN_GAIN)
            network.word_weight.normal_(0, _OUTPUT_SCALE, generator=generator)
    seen = torch.from_numpy(counts).clamp_min(1)
    network.word_bias.copy_((seen / seen.sum()).log())
    for number, biases in enumerate(network.word_bias.tensor_split(shape.cuts)[1:]):
        network.class_bias[number] = biases.logsumexp(0)
    return network


def grown_shape(shape: Shape, words: int) -> Shape:
    """`shape` for a vocabulary that has grown to `words`. New words are predicted if <unk> is."""
    predicts_unknown = shape.words - 2 < shape.outputs
    return replace(shape, words=words, outputs=shape.outputs + (words - shape.words) * predicts_unknown)


def grown_network(network: Network, shape: Shape) -> Network:
    """A copy of `network` in its grown `shape`. Each new word is a copy of <unk>."""
    added, unknown = shape.words - network.shape.words, network.shape.words - 2
    grown = Network(shape)
    weights = {name: values.cpu() for name, values in network.state_dict().items()}
    for name in weights.keys() & {"projection", "word_weight", "word_bias"}:
        copies = torch.where(torch.arange(len(weights[name])) == unknown, added + 1, 1)
        weights[name] = weights[name].repeat_interleave(copies, 0)
    grown.load_state_dict(weights)
    return grown
