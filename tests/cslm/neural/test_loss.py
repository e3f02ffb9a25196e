from itertools import pairwise

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from cslm.neural.network import Network
from cslm.neural.weights import Shape


def plain_loss(network, features, words):
    """The two-level cross-entropy from stock operations, for autograd to differentiate."""
    shape = network.shape
    weight = network.projection[: shape.outputs] if shape.tied else network.word_weight
    logits = features @ weight.T + network.word_bias
    bounds = [*shape.cuts, shape.outputs]
    classes = features @ network.class_weight.T + network.class_bias
    head = torch.cat([logits[:, : bounds[0]], classes], 1).log_softmax(1)
    parts = [head[:, : bounds[0]]]
    for number, (start, end) in enumerate(pairwise(bounds)):
        parts.append(head[:, [bounds[0] + number]] + logits[:, start:end].log_softmax(1))
    return torch.nn.functional.nll_loss(torch.cat(parts, 1), words, reduction="sum")


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("cuts", [(), (5, 12)])
@pytest.mark.parametrize("commonest", [29, 4], ids=["every class", "empty classes"])
def test_the_loss_and_its_gradient_equal_autograd(tied, cuts, commonest):
    rng = np.random.default_rng(0)
    sizes = {"words": 30, "outputs": 29, "order": 3, "projection": 6, "hidden": 7, "blocks": 1}
    network = Network(Shape(**sizes, activation="gelu", layer_norm=True, tied=tied, cuts=cuts))
    for values in network.parameters():
        values.data.copy_(torch.from_numpy(rng.normal(0, 0.5, values.shape)))
    contexts = torch.from_numpy(rng.integers(30, size=(50, 2)))
    rows = torch.from_numpy(np.repeat(np.arange(50), rng.integers(1, 5, 50)))  # contexts share a pass
    words = torch.from_numpy(rng.integers(commonest, size=len(rows)))

    def with_gradient(loss):
        value = loss(network.upper_layers(network.first_layer(contexts)), rows, words) / 7
        return value, torch.autograd.grad(value, list(network.parameters()), materialize_grads=True)

    expected = with_gradient(lambda features, rows, words: plain_loss(network, features[rows], words))
    assert_close(with_gradient(network.output_layer().loss), expected, rtol=1e-4, atol=1e-4)
