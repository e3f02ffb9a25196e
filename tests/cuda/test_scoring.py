"""Scoring on a GPU."""

import os
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from cslm.backoff.arpa_writing import write_arpa
from cslm.backoff.estimation import estimate_backoff
from cslm.mixture.device_placement import Device
from cslm.mixture.interpolation import Mixture
from cslm.mixture.model import LanguageModel
from cslm.runtime.compute import Compute
from cslm.scorers.loading import placed
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from tests.cslm import samples
from tests.cslm.mixture import device_checks
from tests.cslm.twin import Twin

DEVICE = "cuda"
LINES = samples.hypotheses(700)
TOLERANCES = {"float32": 1e-3, "bf16": device_checks.BF16_TOLERANCE}

needs_kernel = pytest.mark.skipif(
    not find_spec("triton") or (not torch.cuda.is_available() and os.environ.get("TRITON_INTERPRET") != "1"),
    reason="needs Triton, with a GPU or TRITON_INTERPRET=1",
)
FUSED = pytest.mark.parametrize("fused", [False, pytest.param(True, marks=needs_kernel)])


@pytest.mark.parametrize(("order", "ids"), [(1, 9), (2, 9), (4, 9), (4, 100_000), (9, 2**31 - 1)])
def test_grouping(order, ids):
    device_checks.check_grouping(DEVICE, order, ids)


@pytest.mark.parametrize("order", range(1, 6))
def test_the_table_follows_the_back_off_rule(order, tmp_path):
    device_checks.check_table(DEVICE, order, 0, tmp_path)


@needs_kernel
def test_the_kernel_equals_float64():
    device_checks.check_kernel(DEVICE)


@FUSED
@pytest.mark.parametrize("precision", TOLERANCES)
@pytest.mark.parametrize(
    ("preset", "shortlist"), [("paper", None), ("default", None), ("default", samples.SHORTLIST)]
)
def test_each_precision_equals_the_twin(tiny_model, preset, shortlist, precision, fused):
    folder = tiny_model(preset, shortlist)
    model = device_checks.load(folder, DEVICE, precision=precision, fused=fused)
    for lines in LINES[-30:], [""]:
        device_checks.assert_equals_twin(model, Twin(folder), lines, TOLERANCES[precision])


@pytest.mark.parametrize("preset", ["paper", "default"])
def test_the_callers_autocast_and_tf32_change_no_score(tiny_model, rounding_program, monkeypatch, preset):
    """The stand-in does not round to TF32, so the setting is watched too."""
    folder, multiply, precisions = tiny_model(preset), torch.bmm, set()

    def watched(*factors):
        precisions.add(torch.backends.cuda.matmul.fp32_precision)
        return multiply(*factors)

    monkeypatch.setattr(torch, "bmm", watched)
    on_cpu = samples.load(folder)
    ngrams, _ = NGrams.of_text(Text.of(LINES[:30]).encoded(on_cpu.mixture.vocabulary), on_cpu.mixture.order)
    with rounding_program():
        model = device_checks.load(folder, DEVICE, fused=False)
        stacked, one_by_one = model.score(LINES[:30]), model.mixture.log_probs(ngrams)
    assert_allclose(stacked, on_cpu.score(LINES[:30]), rtol=0, atol=1e-4)
    assert_allclose(one_by_one, on_cpu.mixture.log_probs(ngrams), rtol=0, atol=1e-4)
    assert precisions == {"ieee"}


def test_members_of_other_vocabularies_and_orders(sample_corpus, tmp_path):
    lines = [line.replace("w3", "other") for line in samples.sentences(6, 300)]
    write_arpa(estimate_backoff(Text.of(lines), 3), tmp_path / "arpa")
    samples.train(sample_corpus, tmp_path / "model", backoff=tmp_path / "arpa")
    model, lines = device_checks.load(tmp_path / "model", DEVICE), [*LINES[-30:], "w2 other w3"]
    device_checks.assert_equals_twin(model, Twin(tmp_path / "model"), lines)
    expected = samples.load(tmp_path / "model").perplexity(lines)
    assert_allclose(model.perplexity(lines).mixture, expected.mixture, rtol=1e-5)


def test_a_member_that_answers_on_the_host():
    class Opaque:
        """As a KenLM binary is."""

        def __init__(self, model):
            self.vocabulary, self.order, self.log_probs = model.vocabulary, model.order, model.log_probs

    tables = [estimate_backoff(Text.of(samples.sentences(order, 200)), order) for order in (2, 3)]
    model = LanguageModel(Mixture({"host": Opaque(tables[0]), "table": tables[1]}, [0.5, 0.5]))
    on_device = placed(model, Compute.choose(DEVICE, 1))
    assert_allclose(on_device.score(LINES), model.score(LINES), rtol=0, atol=1e-4)


def test_little_free_memory(tiny_model, monkeypatch):
    folder = tiny_model("default")
    monkeypatch.setattr(Compute, "batch_bytes", lambda _: 1 << 19)
    assert_allclose(
        device_checks.load(folder, DEVICE).score(LINES), Twin(folder).score(LINES), rtol=0, atol=1e-3
    )


def test_sentences_that_differ_only_in_unknown_words_stay_tied(tiny_model):
    lines = [f"{LINES[0]} strange{number} {LINES[1]}" for number in range(1000)]
    scores = device_checks.load(tiny_model("paper"), DEVICE).score(lines)
    assert_array_equal(scores, scores[0])


@pytest.mark.usefixtures("real_gpu")
@FUSED
@pytest.mark.parametrize("precision", TOLERANCES)
def test_a_long_text_keeps_to_its_share_of_memory(tiny_model, monkeypatch, precision, fused):
    rows = np.random.default_rng(0).integers(1000, size=(30_000, 12))
    text, budget = Text.of(" ".join(f"w{word}" for word in row) for row in rows), 64 << 20
    model = samples.load(tiny_model("paper"), device=DEVICE, precision=precision, fused=fused)
    assert isinstance(model.placement, Device)
    model.score(LINES)  # cuBLAS takes its workspace
    monkeypatch.setattr(Compute, "batch_bytes", lambda _: budget)
    torch.cuda.reset_peak_memory_stats(DEVICE)
    before = torch.cuda.memory_allocated(DEVICE)
    scores = model.score_text(text).log_probs
    assert torch.cuda.max_memory_allocated(DEVICE) - before < 2 * budget  # grouping's share, and a block's
    expected = samples.load(tiny_model("paper")).score_text(text).log_probs
    assert_allclose(scores, expected, rtol=0, atol=TOLERANCES[precision])
