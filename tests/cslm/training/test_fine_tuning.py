"""Fine-tuning a pretrained model, whole and with LoRA."""

import json
import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import cslm
from cslm import InputError
from cslm.training import fine_tuning
from tests.cslm import samples

pytest.importorskip("peft")
from tests.cslm.pretrained import tiny_models

TRAIN, DEV = samples.sentences(1, 48), samples.sentences(2, 8)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """Some sentences are longer than its context."""
    folder = tmp_path_factory.mktemp("base")
    return tiny_models.write("gpt2", folder, max_position_embeddings=24, initializer_range=0.05)


def tune(base, out, train=TRAIN, dev=DEV, **options):
    usual = {"device": "cpu", "threads": 1, "fine_tune_epochs": 1, "fine_tune_learning_rate": 0.01}
    return cslm.train(train, dev, out, init=base, **usual | options)


def dev_curve(folder):
    return np.genfromtxt(folder / "curves.csv", delimiter=",", names=True)["dev_perplexity"]


@pytest.mark.parametrize("lora", [None, 2])
def test_it_learns_what_is_scored_and_transformers_opens_its_folder(base, lora, tmp_path):
    before, state = samples.load(base).perplexity(DEV).mixture.with_unknown, torch.get_rng_state()
    model = tune(base, tmp_path / "model", lora=lora)
    after = model.figures["mixture"]["with_unknown"]
    assert_allclose(dev_curve(tmp_path / "model"), [before, after], rtol=1e-4)
    assert after < before and torch.equal(state, torch.get_rng_state())
    assert (tmp_path / "model/adapter_config.json").exists() == bool(lora)
    lines = ["w1 w2", "w3"]
    assert_allclose(model.score(lines), tiny_models.one_at_a_time(tmp_path / "model", lines), atol=1e-3)
    assert samples.load(base).perplexity(DEV).mixture.with_unknown == before
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize("lora", [None, 2])
def test_it_resumes_exactly(base, lora, tmp_path, ctrl_c_at):
    options, shares = (
        {"lora": lora, "fine_tune_batch_size": 2, "train": TRAIN[:26], "fine_tune_epochs": 2},
        [],
    )
    whole = tune(base, tmp_path / "whole", **options)
    with pytest.raises(KeyboardInterrupt):
        tune(base, tmp_path / "resumed", progress=ctrl_c_at("fine_tuned", 0.3), **options)
    resumed = tune(base, tmp_path / "resumed", progress=lambda _, share, __: shares.append(share), **options)
    assert_array_equal(resumed.score(DEV), whole.score(DEV))
    assert min(shares) > 0.3


def test_it_stops_early_and_keeps_the_best_epoch(base, tmp_path):
    model = tune(base, tmp_path, ["w1 w1"] * 16, ["zq xk"], fine_tune_epochs=30)
    curve = dev_curve(tmp_path)
    assert len(curve) < 31 and curve.argmin() == len(curve) - 2
    assert model.figures["mixture"]["with_unknown"] == pytest.approx(curve.min(), rel=1e-4)


def test_its_switches_are_recorded(base, tmp_path):
    tune(base, tmp_path, strip_punctuation=True)
    assert_array_equal(*samples.load(tmp_path).score(["w1, w2!", "w1 w2"]))


def test_an_adapter_that_would_replace_its_base_is_merged(base, tmp_path):
    whole = tune(base, tmp_path).figures["mixture"]["with_unknown"]
    again = tune(tmp_path, tmp_path, lora=2).figures["mixture"]["with_unknown"]
    assert again < whole and not (tmp_path / "adapter_config.json").exists()
    assert json.loads((tmp_path / "fine-tuning.json").read_text())["notes"]["lora"] == 2


@pytest.mark.parametrize("lora", [None, 2])
def test_an_adapter_is_fine_tuned_further(base, lora, tmp_path):
    before = tune(base, tmp_path / "adapter", lora=2).figures["mixture"]["with_unknown"]
    after = tune(tmp_path / "adapter", tmp_path / "model", lora=lora).figures["mixture"]["with_unknown"]
    assert_allclose(dev_curve(tmp_path / "model"), [before, after], rtol=1e-4)
    assert after < before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ensemble_epochs": 2}, "fine_tune.epochs="),
        ({"vocabulary": 10}, "vocabulary=: is not used"),
        ({"shards": 2}, "one job on one device"),
        ({"fine_tune_learning_rate": 1e9}, "fine_tune.learning_rate=.*diverged"),
    ],
)
def test_keys_that_cannot_work_are_refused(base, options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        tune(base, tmp_path / "model", **options)
    assert not list(tmp_path.iterdir())


def test_other_mistakes(base, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="lora=: is for fine-tuning"):
        cslm.train(TRAIN, DEV, tmp_path / "model", lora=8)
    with pytest.raises(InputError, match="exists and holds other files"):
        tune(base, base)
    with pytest.raises(InputError, match="only a causal model"):
        tune(tiny_models.write_masked("bert", tmp_path / "masked"), tmp_path / "model")
    monkeypatch.setattr(fine_tuning, "_BYTES_PER_LEARNING_WEIGHT", math.inf)
    with pytest.raises(InputError, match="GB free; give lora=8"):
        tune(base, tmp_path / "model")
