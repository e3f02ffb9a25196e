"""What scoring an ensemble asks of the device, counted on the stand-in."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from cslm import Recipe
from cslm.backoff.estimation import estimate_backoff
from cslm.mixture.interpolation import Mixture
from cslm.mixture.model import LanguageModel
from cslm.neural.inference import NetworkModel
from cslm.runtime.compute import Compute
from cslm.scorers.loading import placed
from cslm.text import device_ngrams
from cslm.text.corpus import Corpus
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from cslm.training.initial_ensemble import new_ensemble

WORDS = 6500  # enough for all the classes of `default`


def random_text(sentences):
    rows = np.random.default_rng(sentences).integers(WORDS, size=(sentences, 8))
    return Text.of(" ".join(f"w{word}" for word in row) for row in rows)


@pytest.fixture(scope="module")
def default_on():
    """The `default` ensemble at its real sizes, with its initial weights."""
    text = Text.of(f"w{word} w{word // 2} w{word // 3} w{word // 5}" for word in range(WORDS))
    initial = new_ensemble(Corpus.of(text), Recipe.preset("default"), 0)
    backoff = estimate_backoff(text, 4, quiet=True)

    def default_on(device):
        compute = Compute.choose(device, 1)
        networks = {
            name: NetworkModel(network.make().weights(), initial.vocabulary, compute)
            for name, network in initial.networks.items()
        }
        return placed(LanguageModel(Mixture({"backoff": backoff} | networks, [1 / 8] * 8)), compute)

    return default_on


def assert_scores_as_the_cpu(model, default_on, text):
    expected = default_on("cpu").score_text(text).log_probs
    assert_allclose(model.score_text(text).log_probs, expected, rtol=0, atol=1e-4)


def test_a_window_takes_few_operations_and_waits(default_on, stand_in):
    model, text = default_on("cuda"), random_text(40)
    assert_scores_as_the_cpu(model, default_on, text)
    with stand_in.counting() as counts:
        model.score_text(text)
    assert counts.operations <= 150 and counts.waits <= 4, counts

    ngrams, _ = NGrams.of_text(text.encoded(model.mixture.vocabulary), model.mixture.order)
    with stand_in.counting() as counts:
        found = model.word_model.log_probs(ngrams)  # as the decoder asks
    assert counts.operations <= 150 and counts.waits <= 2, counts
    assert_allclose(found, default_on("cpu").word_model.log_probs(ngrams), rtol=0, atol=1e-5)


def test_batches_follow_free_memory(default_on, stand_in):
    stand_in.free_memory = 160 << 20  # too little to fold the first layer
    model, text = default_on("cuda"), random_text(150)
    with stand_in.counting() as counts:
        assert_scores_as_the_cpu(model, default_on, text)
    assert counts.waits > 4 and not stand_in.out_of_memory_errors


@pytest.mark.parametrize("larger_than", [0, 200_000])
def test_running_out_of_memory_halves_the_batch(default_on, stand_in, larger_than):
    stand_in.free_memory = 1 << 30
    model, text = default_on("cuda"), random_text(20)
    model.score_text(text)
    stand_in.refuse_allocations(times=3, larger_than=larger_than)
    assert_scores_as_the_cpu(model, default_on, text)
    assert stand_in.out_of_memory_errors == 3


def test_contexts_with_one_hash_are_not_confused(monkeypatch):
    monkeypatch.setattr(device_ngrams, "hash_multipliers", lambda *_: np.array([0, 0, 1]))
    rows = torch.randint(4, (200, 3), generator=torch.Generator().manual_seed(0))
    ngrams, places = device_ngrams.DeviceNGrams.of_rows(rows.cuda(), 4)
    assert torch.column_stack([ngrams.contexts[ngrams.rows], ngrams.words])[places].cpu().equal(rows)
