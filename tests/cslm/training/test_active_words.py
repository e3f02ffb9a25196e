"""Steps that train only some words, against the whole network's exact loss and torch's RMSprop."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from cslm import InputError
from cslm.neural.weights import Shape
from cslm.training.active_words import ActiveWords
from cslm.training.examples import Batch
from cslm.training.initial_weights import new_network
from cslm.training.row_optimizer import RowOptimizer
from tests.cslm import samples

WORDS, BATCH_SIZE = 600, 32
COUNTS = 30_000 // np.arange(1, WORDS)


def network_of(tied=True, cuts=(20, 100)):
    shape = Shape(WORDS, WORDS - 1, 3, 6, 8, "gelu", 1, True, tied, cuts)
    return new_network(shape, COUNTS, None, (0,))


def batch_of(seed):
    ranks = np.random.default_rng(seed).choice(WORDS - 1, (BATCH_SIZE, 3), p=COUNTS / COUNTS.sum())
    ranks = torch.from_numpy(ranks)
    return Batch(ranks[:, :2], torch.arange(BATCH_SIZE), ranks[:, 2].contiguous())


def loss_of(network, batch):
    features = network.upper_layers(network.first_layer(batch.contexts))
    return network.output_layer().loss(features, batch.rows, batch.words)


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("cuts", [(), (20, 100)])
def test_a_sample_of_every_word_gives_the_exact_gradients(tied, cuts):
    network, batch = network_of(tied, cuts), batch_of(0)
    exact = deepcopy(network)
    loss_of(exact, batch).backward()
    part = ActiveWords(network, COUNTS, BATCH_SIZE, 100_000, (0,)).part(batch, 0)
    loss_of(part.network, part.batch).backward()
    torch.testing.assert_close(network.hidden.weight.grad, exact.hidden.weight.grad)
    assert len(part.gradients()) == 3 - tied
    for name, gradient in part.gradients().items():
        assert network.get_parameter(name).grad is None
        torch.testing.assert_close(gradient, exact.get_parameter(name).grad[part.rows[name]])


def test_a_small_sample_gives_the_exact_normalisers_on_average():
    network = network_of()
    active = ActiveWords(network, COUNTS, BATCH_SIZE, 60, (0,))
    parts = [active.part(batch_of(step), step).network for step in range(150)]
    assert max(part.shape.words for part in parts) < WORDS / 4

    def normalisers(each):
        return torch.stack([tail.bias.detach().exp().sum() for tail in each.output_layer().tails])

    sampled = torch.stack(list(map(normalisers, parts))).mean(0)
    torch.testing.assert_close(sampled, normalisers(network), rtol=0.04, atol=0)


def test_biases_move_as_with_torchs_rmsprop_and_absent_rows_only_decay():
    network = network_of()
    initial, twin = network.projection.detach().clone(), network.word_bias.detach().clone()
    active, optimizer = ActiveWords(network, COUNTS, BATCH_SIZE, 5, (0,)), RowOptimizer(network, 0.5, {})
    reference, is_absent = torch.optim.RMSprop([twin], alpha=0.99, eps=1e-12), torch.ones(WORDS, dtype=bool)
    for step in range(1, 17):
        part = active.part(batch_of(step), step)
        loss_of(part.network, part.batch).backward()
        twin.grad = torch.zeros_like(twin).index_copy(0, part.rows["word_bias"], part.network.word_bias.grad)
        reference.param_groups[0]["lr"] = 0.03 * (1 - 0.99**step) ** 0.5  # Adam's correction of the start
        reference.step()
        is_absent[part.rows["projection"]] = False
        optimizer.step(part, 0.01, step)
    torch.testing.assert_close(network.word_bias.detach(), twin, atol=1e-4, rtol=0)
    assert is_absent.any()
    torch.testing.assert_close(network.projection.detach()[is_absent], initial[is_absent] * 0.995**16)


def test_sampled_training_is_about_as_good_as_exact_training(sample_corpus, tmp_path):
    def perplexity(**changes):
        recipe = samples.recipe(projections=[12], epochs=3, **changes)
        model = samples.train(sample_corpus, tmp_path / "model", recipe)
        return model.figures["members"]["network1"]["without_unknown"]

    assert perplexity(samples=100) < 1.05 * perplexity()


def test_sampled_training_resumes_exactly(sample_corpus, tmp_path, ctrl_c_at):
    recipe = samples.recipe(projections=[8], samples=50)
    samples.train(sample_corpus, tmp_path / "whole", recipe)
    with pytest.raises(KeyboardInterrupt):
        samples.train(sample_corpus, tmp_path / "resumed", recipe, progress=ctrl_c_at("network1", 0.3))
    samples.train(sample_corpus, tmp_path / "resumed", recipe)
    whole, resumed = (
        (tmp_path / name / "network1.safetensors").read_bytes() for name in ("whole", "resumed")
    )
    assert whole == resumed


def test_sampling_needs_adamw():
    with pytest.raises(InputError, match=r"ensemble.samples=9: needs ensemble.optimizer=adamw"):
        samples.recipe("paper", samples=9)
