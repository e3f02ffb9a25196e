"""Training and scoring on a GPU."""

import shutil
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cslm.text.sentences import Text
from tests.cslm import samples
from tests.cslm.twin import Twin

DEVICE = "cuda"
LINES = samples.hypotheses(300)
MODELS = pytest.mark.parametrize(
    ("preset", "shortlist"), [*((preset, None) for preset in samples.PRESETS), ("fast", samples.SHORTLIST)]
)


@pytest.fixture(scope="module")
def gpu_model(sample_corpus, tmp_path_factory):
    @cache
    def trained(preset, shortlist=None, precision="auto"):
        folder = tmp_path_factory.mktemp("cuda") / "model"
        recipe = samples.recipe(preset, shortlist=shortlist, precision=precision)
        return folder, samples.train(sample_corpus, folder, recipe, device=DEVICE)

    return trained


def assert_equals_twin(model, twin, lines):
    assert_allclose(model.score(lines), twin.score(lines), rtol=0, atol=1e-3)
    members = model.score_text(Text.of(lines), by_member=True).log_probs
    assert_allclose(members, twin.member_scores(lines), rtol=0, atol=1e-3)


def assert_learned(folder):
    curves = np.genfromtxt(folder / "curves.csv", delimiter=",", names=True)
    before, after = (curves["dev_perplexity"][curves["epoch"] == epoch] for epoch in (0, 1))
    assert np.all(after < before)


@pytest.mark.parametrize("preset", samples.PRESETS)
@pytest.mark.parametrize("precision", ["auto", "float32"])
def test_each_preset_learns(gpu_model, preset, precision):
    folder, model = gpu_model(preset, precision=precision)
    assert_learned(folder)
    assert not model.on_cpu


@MODELS
def test_a_model_trained_on_the_gpu_scores_alike_everywhere(gpu_model, preset, shortlist):
    folder, trained = gpu_model(preset, shortlist)
    twin, on_cpu = Twin(folder), samples.load(folder)
    lines = LINES[-40:] if shortlist else LINES  # the twin sums a short-list slowly
    for model in trained, samples.load(folder, device=DEVICE, memory=1), on_cpu:
        assert_equals_twin(model, twin, lines)
        assert_equals_twin(model, twin, lines[-1:])
    assert_allclose(trained.score(LINES), on_cpu.score(LINES), rtol=0, atol=1e-3)


@MODELS
def test_a_model_trained_on_the_cpu_scores_on_the_gpu(tiny_model, preset, shortlist):
    folder = tiny_model(preset, shortlist)
    assert_equals_twin(samples.load(folder, device=DEVICE), Twin(folder), LINES[-40:])


@MODELS
def test_the_mixture_sums_to_one(gpu_model, preset, shortlist):
    mixture = gpu_model(preset, shortlist)[1].mixture
    assert_allclose(np.exp(samples.distribution(mixture, samples.contexts(mixture))).sum(1), 1, atol=1e-5)


def test_more_contexts_than_one_block_of_the_gpu(gpu_model):
    folder, model = gpu_model("default")
    rng = np.random.default_rng(0)
    lines = [" ".join(f"w{word}" for word in row) for row in rng.integers(1000, size=(10_000, 12))]
    scores = model.score(lines)
    assert_allclose(scores, samples.load(folder).score(lines), rtol=0, atol=1e-3)
    assert_allclose(scores[::200], Twin(folder).score(lines[::200]), rtol=0, atol=1e-3)


@pytest.mark.parametrize("shift", [-120, 120])
def test_extreme_logits(gpu_model, tmp_path, shift):
    folder = shutil.copytree(gpu_model("fast")[0], tmp_path / "model")
    samples.make_extreme(folder, 1, shift)
    assert_equals_twin(samples.load(folder, device=DEVICE), Twin(folder), LINES[:20])


def test_a_model_from_the_cpu_adapts_on_the_gpu(tiny_model, tmp_path):
    corpus = samples.Corpus.written(tmp_path, 200, prefix="new")
    model = samples.train(corpus, tmp_path / "model", init=tiny_model("fast"), device=DEVICE)
    assert_learned(tmp_path / "model")
    assert_equals_twin(model, Twin(tmp_path / "model"), [*LINES[:20], "new1 new8 w2"])


def test_a_source_aware_model_from_the_gpu_scores_alike_on_the_cpu(tmp_path, cudnn_in_attention):
    corpus, recipe = samples.Corpus.written(tmp_path, 200), samples.recipe(projections=[8])
    sources = {"train_source": corpus.train, "dev_source": corpus.dev}
    trained = samples.train(corpus, tmp_path / "model", recipe, device=DEVICE, **sources)
    assert_learned(tmp_path / "model")
    text = Text.of(LINES).translating(Text.of(reversed(LINES)))
    on_cpu = samples.load(tmp_path / "model")
    assert_allclose(trained.score_text(text).log_probs, on_cpu.score_text(text).log_probs, rtol=0, atol=1e-3)
    assert set(cudnn_in_attention) == {False}
