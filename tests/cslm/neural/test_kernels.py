import pytest
import torch
from torch.nn import functional

from cslm.neural.activations import activated
from cslm.neural.softmax import Softmax, TiledSoftmax


def drawn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


@pytest.mark.parametrize("scale", [0.3, 300])
@pytest.mark.parametrize(
    ("contexts", "words", "features"),
    [(0, 5, 3), (1, 1, 1), (16, 6, 8), (63, 7, 33), (64, 11, 5), (131, 600, 40)],
)
def test_a_softmax_matches_float64(scale, contexts, words, features):
    hidden, weight, bias = drawn(features, contexts).T, scale * drawn(words, features), scale * drawn(words)
    exact = functional.linear(hidden.double(), weight.double(), bias.double()).log_softmax(1)
    rows, choices = torch.ones(contexts, words).nonzero().T
    found = TiledSoftmax(Softmax(weight, bias)).log_probs(hidden, rows, choices)
    torch.testing.assert_close(found.double(), exact.flatten(), rtol=0, atol=2e-5 * scale)


def test_many_rare_words_count_beside_a_certain_one():
    bias = torch.full([100_000], -20.0).index_fill(0, torch.tensor(0), 0)
    found = TiledSoftmax(Softmax(torch.zeros(len(bias), 1), bias)).log_normalisers(torch.ones(1, 1))
    assert float(found) == pytest.approx(float(bias.double().logsumexp(0)), abs=1e-5)


@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize(
    "sums",
    [
        torch.linspace(-20, 20, 4001)[None],
        torch.tensor([[-1e15, 1e15, 0], [7, 7, 7], [torch.nan, 1, 2]]),
        drawn(37, 50).T + 3,
        drawn(5, 1),
        drawn(0, 8),
    ],
)
def test_scorings_gelu_matches_float64(sums, layer_norm):
    before = sums.double()
    exact = functional.gelu(functional.layer_norm(before, before.shape[1:]) if layer_norm else before)
    found = activated(sums, "gelu", layer_norm)
    torch.testing.assert_close(found.double(), exact, rtol=1e-6, atol=1e-6, equal_nan=True)
    torch.testing.assert_close(sums.double(), before, rtol=0, atol=0, equal_nan=True)


def test_gelu_is_zero_far_below_zero_and_never_subnormal():
    assert activated(torch.tensor([[-13.5, -20, -1e30]]), "gelu").tolist() == [[0, 0, 0]]
