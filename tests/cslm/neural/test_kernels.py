import os
import subprocess
import sys

import pytest
import torch
from torch.nn import functional

from cslm.arrays.simd import has_instructions
from cslm.neural.activations import activated
from cslm.neural.register_softmax import SUITS_THIS_CPU, RegisterSoftmax
from cslm.neural.softmax import Softmax, TiledSoftmax

needs_x86 = pytest.mark.skipif(not SUITS_THIS_CPU, reason="needs AVX2")
each_softmax = pytest.mark.parametrize("kind", [TiledSoftmax, pytest.param(RegisterSoftmax, marks=needs_x86)])


def drawn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


@each_softmax
@pytest.mark.parametrize("scale", [0.3, 300])
@pytest.mark.parametrize(
    ("contexts", "words", "features"),
    [(0, 5, 3), (1, 1, 1), (16, 6, 8), (63, 7, 33), (64, 11, 5), (131, 600, 40)],
)
def test_a_softmax_matches_float64(kind, scale, contexts, words, features):
    hidden, weight, bias = drawn(features, contexts).T, scale * drawn(words, features), scale * drawn(words)
    exact = functional.linear(hidden.double(), weight.double(), bias.double()).log_softmax(1)
    rows, choices = torch.ones(contexts, words).nonzero().T
    found = kind(Softmax(weight, bias)).log_probs(hidden, rows, choices)
    torch.testing.assert_close(found.double(), exact.flatten(), rtol=0, atol=2e-5 * scale)


@each_softmax
def test_many_rare_words_count_beside_a_certain_one(kind):
    bias = torch.full([100_000], -20.0).index_fill(0, torch.tensor(0), 0)
    found = kind(Softmax(torch.zeros(len(bias), 1), bias)).log_normalisers(torch.ones(1, 1))
    assert float(found) == pytest.approx(float(bias.double().logsumexp(0)), abs=1e-5)


@needs_x86
def test_a_context_is_unmoved_by_its_batch_and_a_broken_one_shows():
    hidden, softmax = drawn(150, 20), RegisterSoftmax(Softmax(drawn(50, 20), drawn(50)))
    alone = torch.cat([softmax.log_normalisers(row) for row in hidden.split(1)])
    alone[3] = hidden[3, 0] = torch.nan
    torch.testing.assert_close(softmax.log_normalisers(hidden), alone, rtol=0, atol=1e-6, equal_nan=True)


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


@pytest.mark.skipif(not has_instructions("avx512f"), reason="the tests above took the narrow vectors")
def test_the_kernels_hold_with_avx2_alone():
    narrow = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    run = subprocess.run(command, env=os.environ | narrow, capture_output=True, text=True, check=False)
    assert run.returncode == 0 and " 1 skipped" in run.stdout, run.stdout


def test_gelu_is_zero_far_below_zero_and_never_subnormal():
    assert activated(torch.tensor([[-13.5, -20, -1e30]]), "gelu").tolist() == [[0, 0, 0]]


def test_without_compiling_torch_does_the_work():
    program = """
import torch
from cslm.neural import activations, register_softmax
assert not register_softmax.SUITS_THIS_CPU
print(round(float(activations.activated(torch.ones(1, 1), "gelu")), 4))
"""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    assert float(subprocess.check_output([sys.executable, "-c", program], env=environment)) == 0.8413
