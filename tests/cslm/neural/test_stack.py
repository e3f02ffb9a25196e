from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from cslm.neural.network import Network
from cslm.neural.stack import NetworkStack
from cslm.neural.weights import Shape

CPU = torch.device("cpu")
TIED = Shape(20, 19, 4, 5, 7, "gelu", blocks=1, layer_norm=True, tied=True, cuts=(4, 9))
UNTIED = Shape(20, 12, 2, 5, 7, "tanh", blocks=0, layer_norm=False, tied=False, cuts=())


def networks_of(shape):
    random = torch.Generator().manual_seed(0)
    networks = [Network(replace(shape, projection=width)) for width in (3, 6, 5)]
    for network in networks:
        for values in network.parameters():
            values.data.normal_(generator=random)
    return networks


@pytest.mark.parametrize("shape", [TIED, UNTIED])
def test_members_come_back_as_they_went_in(shape):
    networks = networks_of(shape)
    stack = NetworkStack(networks, CPU)
    for number, network in enumerate(networks):
        assert_close(stack.member(number), dict(network.state_dict()), rtol=0, atol=0)


@pytest.mark.parametrize("shape", [TIED, UNTIED])
def test_a_stack_computes_what_each_network_does(shape):
    networks = networks_of(shape)
    stack = NetworkStack(networks, CPU)
    own = torch.randint(20, (3, 11, shape.order - 1), generator=torch.Generator().manual_seed(1))
    for given, contexts in (own[0], [own[0]] * 3), (own + 20 * torch.arange(3)[:, None, None], own):
        stacked = stack.upper_layers(stack.first_layer(given))
        for network, read, found in zip(networks, contexts, stacked, strict=True):
            expected = network.upper_layers(network.first_layer(read))
            assert_close(found[:, : expected.shape[1]], expected, rtol=0, atol=1e-4)
            assert not found[:, expected.shape[1] :].any()


def test_other_differences_than_width_are_refused():
    with pytest.raises(ValueError, match="cannot be stacked"):
        NetworkStack([Network(TIED), Network(replace(TIED, hidden=8))], CPU)
