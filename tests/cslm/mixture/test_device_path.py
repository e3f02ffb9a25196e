"""The GPU's path for every kind of model, on the stand-in. tests/cuda has what a real GPU runs too."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cslm.backoff.table import BackoffTable
from cslm.errors import InputError
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from tests.cslm import samples
from tests.cslm.backoff.twins import DATA
from tests.cslm.mixture import device_checks
from tests.cslm.twin import Twin
from tests.cuda.stand_in import installed

FEW = [*samples.hypotheses(30), "w2 other new0 w3 other0 new"]


@pytest.fixture(autouse=True)
def gpu():
    with installed() as stand_in:
        yield stand_in


@pytest.mark.parametrize("kind", samples.KINDS)
def test_every_kind_of_model_equals_the_twin(model_of, twin_of, kind, monkeypatch):
    on_host, model = samples.load(model_of(kind)).perplexity(FEW), device_checks.load(model_of(kind))
    monkeypatch.delattr(NGrams, "of_text")
    monkeypatch.delattr(BackoffTable, "log_probs")
    for lines in FEW, [""], ["strange"]:
        device_checks.assert_equals_twin(model, twin_of(kind), lines)
    report = model.perplexity(FEW)
    assert report[:3] == on_host[:3] and model.score([]).shape == (0,)
    found, expected = ([each.mixture, *each.members.values()] for each in (report, on_host))
    assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize("kind", ["fast", "arpa shortlist"])
def test_the_mixture_still_answers_the_host(model_of, kind):
    mixture = device_checks.load(model_of(kind)).mixture
    ngrams, _ = NGrams.of_text(Text.of(FEW).encoded(mixture.vocabulary), mixture.order)
    expected = samples.load(model_of(kind)).mixture.log_probs(ngrams)
    assert_allclose(mixture.log_probs(ngrams), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["phrases.arpa", "phrases.probing"])
def test_a_lone_back_off_model(name):
    if not name.endswith(".arpa"):
        pytest.importorskip("kenlm")
    lines = [*(DATA / "phrases.txt").read_text("utf-8").splitlines(), "", "strange room the"]
    assert_allclose(
        device_checks.load(DATA / name).score(lines), samples.load(DATA / name).score(lines), atol=1e-5
    )


def test_a_kenlm_binary_answers_on_the_host_beside_networks(small_corpus, tmp_path):
    pytest.importorskip("kenlm")
    model = samples.train(small_corpus, tmp_path / "model", backoff=DATA / "phrases.trie")
    lines = [*FEW, "is the room w1 near w2"]
    assert_allclose(
        device_checks.load(tmp_path / "model").score(lines), model.score(lines), rtol=0, atol=1e-4
    )


@pytest.mark.parametrize("kind", [*samples.PRESETS, "shortlist"])
def test_bf16_is_close_but_not_float32(model_of, twin_of, kind):
    model = device_checks.load(model_of(kind), precision="bf16")
    device_checks.assert_equals_twin(model, twin_of(kind), FEW, device_checks.BF16_TOLERANCE)
    assert np.abs(model.score(FEW) - device_checks.load(model_of(kind)).score(FEW)).max() > 1e-5


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("float32", 1e-3), ("bf16", device_checks.BF16_TOLERANCE)]
)
@pytest.mark.parametrize("shift", [-120, -60, 120])
def test_extreme_logits(model_of, tmp_path, shift, precision, tolerance):
    folder = shutil.copytree(model_of("default"), tmp_path / "model")
    samples.make_extreme(folder, 1, shift)
    device_checks.assert_equals_twin(
        device_checks.load(folder, precision=precision), Twin(folder), FEW[:20], tolerance
    )


def test_an_unknown_precision_is_refused():
    with pytest.raises(InputError, match=r"precision=fp16: .* float32, bf16"):
        samples.load(DATA / "phrases.arpa", precision="fp16")
