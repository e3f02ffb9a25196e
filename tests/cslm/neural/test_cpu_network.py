"""The CPU's kernels against the torch module in float64."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from cslm.arrays.simd import IS_COMPILED, has_instructions
from cslm.neural.cpu import layers
from cslm.neural.inference import NetworkModel
from cslm.neural.network import Network
from cslm.neural.weights import NetworkWeights, Shape, ranks_of
from cslm.runtime.compute import Compute
from cslm.text.ngrams import NGrams
from cslm.text.vocabulary import Vocabulary

MODERN = Shape(700, 699, 4, 21, 37, "gelu", 0, layer_norm=True, tied=True, cuts=(31, 100))
SHAPES = {
    "modern": MODERN,
    "paper": replace(MODERN, activation="tanh", layer_norm=False, tied=False, cuts=()),
    "blocks": replace(MODERN, blocks=2),
    "untied blocks": replace(MODERN, blocks=1, tied=False, activation="tanh"),
    "short-list": replace(MODERN, outputs=300),
    "whole panels": replace(MODERN, projection=32, hidden=64, cuts=(31, 95)),
    "smallest": Shape(3, 1, 2, 1, 2, "gelu", 0, layer_norm=False, tied=True, cuts=()),
}


def drawn_weights(shape, scale=0.3):
    random, sizes = np.random.default_rng(0), Network(shape).state_dict()
    arrays = {name: random.normal(0, scale, each.shape).astype(np.float32) for name, each in sizes.items()}
    return NetworkWeights(shape, arrays)


def model_of(weights, threads=1):
    vocabulary = Vocabulary(map(str, range(weights.shape.words - 3)))
    return NetworkModel(weights, vocabulary, Compute.choose("cpu", threads))


def drawn_ngrams(shape, contexts):
    """Each context is asked for three words."""
    random = np.random.default_rng(contexts)
    rows = random.integers(shape.words, size=(contexts, shape.order - 1)).repeat(3, 0)
    return NGrams.of_rows(np.column_stack([rows, random.integers(shape.words, size=len(rows))]))[0]


def exact_log_probs(weights, ngrams):
    shape, network = weights.shape, Network.of(weights).double()
    features = network.upper_layers(network.first_layer(torch.tensor(ranks_of(ngrams.contexts, shape.words))))
    layer = network.output_layer()
    head, *tails = (
        (features @ weight.T + bias).log_softmax(1) for weight, bias in (layer.head, *layer.tails)
    )
    words, classes = head.tensor_split([layer.bounds[1]], 1)
    unpredicted = torch.full([len(head), shape.words - shape.outputs], -np.inf)
    whole = torch.cat([words, *(tail + classes[:, [n]] for n, tail in enumerate(tails)), unpredicted], 1)
    return whole.numpy()[ngrams.rows, ranks_of(ngrams.words, shape.words)]


@pytest.mark.parametrize("contexts", [0, 1, 49, 500])
@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_equals_float64(name, contexts, monkeypatch):
    monkeypatch.setattr(layers, "_COMMON_WORDS_BYTES", 100_000)  # so that some words are rare
    weights, ngrams = drawn_weights(SHAPES[name]), drawn_ngrams(SHAPES[name], contexts)
    found = model_of(weights, threads=2).log_probs(ngrams)
    assert_allclose(found, exact_log_probs(weights, ngrams), rtol=0, atol=3e-5)


def test_logits_far_beyond_the_range_of_exp():
    weights, ngrams = drawn_weights(SHAPES["paper"]), drawn_ngrams(MODERN, 20)
    weights.arrays["word_weight"][:] *= 300
    assert_allclose(model_of(weights).log_probs(ngrams), exact_log_probs(weights, ngrams), rtol=0, atol=0.01)


def test_many_rare_words_count_beside_a_certain_one():
    weights = drawn_weights(replace(SHAPES["smallest"], words=100_000, outputs=99_999), scale=0)
    weights.arrays["word_bias"][1:] = -20
    ngrams, _ = NGrams.of_rows(np.array([[0, 2]]))
    assert_allclose(model_of(weights).log_probs(ngrams), -np.log1p(99_998 * np.exp(-20)), atol=1e-6)


@pytest.mark.skipif(not IS_COMPILED, reason="torch's products depend on their batch")
def test_a_score_is_the_same_to_the_last_bit_in_any_batch(monkeypatch):
    weights, ngrams = drawn_weights(SHAPES["blocks"]), drawn_ngrams(MODERN, 900)
    together = model_of(weights, threads=2).log_probs(ngrams)
    monkeypatch.setattr(layers, "_COMMON_WORDS_BYTES", 0)
    model = model_of(weights)
    alone = [model.log_probs(ngrams.after(slice(row, row + 1))) for row in range(len(ngrams.contexts))]
    assert_array_equal(np.concatenate(alone), together)


def test_a_broken_weight_shows():
    weights, ngrams = drawn_weights(MODERN), drawn_ngrams(MODERN, 5)
    weights.arrays["hidden.bias"][3] = np.nan
    assert np.isnan(model_of(weights).log_probs(ngrams)).all()


def test_ngrams_of_another_order_are_refused():
    with pytest.raises(ValueError, match="takes 4-grams"):
        model_of(drawn_weights(MODERN)).log_probs(drawn_ngrams(replace(MODERN, order=5), 3))


@pytest.mark.parametrize(
    "shape", [*SHAPES.values(), replace(MODERN, source_words=9, source_layers=2, heads=4)]
)
def test_weights_are_sound_only_with_the_modules_own_sizes(shape):
    weights = drawn_weights(shape)
    assert weights.is_sound()
    assert not weights._replace(shape=replace(shape, hidden=shape.hidden + 1)).is_sound()
    assert not weights._replace(shape=replace(shape, cuts=(0, *shape.cuts[1:]))).is_sound()
    halves = {name: array.astype(np.float16) for name, array in weights.arrays.items()}
    assert not weights._replace(arrays=halves).is_sound()


def passes_with(environment, tests):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", tests]
    run = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)
    return run.returncode == 0 or run.stdout


@pytest.mark.skipif(not has_instructions("avx512f"), reason="the tests above took the narrow vectors")
def test_the_kernels_hold_with_avx2_alone():
    narrow = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
    assert passes_with(narrow, "float64 or any_batch") is True


def test_without_compiling_torch_does_the_work():
    assert passes_with({"NUMBA_DISABLE_JIT": "1"}, "float64 and 49") is True
