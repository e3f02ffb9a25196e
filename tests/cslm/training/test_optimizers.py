import pytest
import torch

from cslm.neural.network import Network
from cslm.neural.weights import Shape
from cslm.training.optimizers import PooledDropout, optimizer_for, rate_factor
from cslm.training.recipe import Recipe


@pytest.mark.parametrize("rows", [50, 500], ids=["within the mask", "longer than the mask"])
def test_dropout_drops_its_share_and_keeps_the_mean(rows):
    dropout = PooledDropout(0.25, 10_000, (0,), torch.empty(0))
    dropout.start_step(0)
    kept = dropout(torch.ones(rows, 100))
    assert kept.unique().tolist() == pytest.approx([0, 4 / 3])
    assert float(kept.mean()) == pytest.approx(1, abs=0.03)


def test_the_masks_of_a_step_depend_on_its_number_alone():
    dropout, masks = PooledDropout(0.5, 1000, (0,), torch.empty(0)), []
    for step in 3, 4, 3:
        dropout.start_step(step)
        masks.append(dropout(torch.ones(100)).tolist())
    assert masks[0] == masks[2] != masks[1]


def test_the_rate_warms_up_and_then_falls():
    linear, halving = Recipe(epochs=2), Recipe(epochs=2, decay=0.5)
    steps = [0, 19, 110, 200]
    assert [rate_factor(linear, step / 200, 200) for step in steps] == pytest.approx([0.05, 1, 0.5, 0])
    assert [rate_factor(halving, step / 200, 200) for step in (0, 100, 200)] == pytest.approx(
        [0.1, 0.5, 0.25]
    )


@pytest.mark.parametrize(("tied", "own"), [(True, {"projection", "narrow.weight"}), (False, {"word_weight"})])
def test_weight_decay_spares_biases_and_an_untied_projection(tied, own):
    sizes = {"words": 9, "outputs": 8, "order": 2, "projection": 2, "hidden": 3, "blocks": 0}
    network = Network(Shape(**sizes, activation="tanh", layer_norm=False, tied=tied, cuts=(4,)))
    names = {values: name for name, values in network.named_parameters()}
    groups = optimizer_for(network, Recipe(), 0.1).param_groups
    decayed = {names[values] for group in groups if group["weight_decay"] for values in group["params"]}
    assert decayed == {"hidden.weight", "class_weight", *own}
