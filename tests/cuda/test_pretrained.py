"""A Hugging Face model on a GPU."""

import threading
from functools import cache

import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from cslm import InputError
from cslm.neural import device_softmax
from cslm.pretrained import causal
from cslm.pretrained.transformer import Transformer
from cslm.runtime import compute
from tests.cslm import samples

pytest.importorskip("transformers")
from tests.cslm.pretrained import tiny_models

LINES = samples.hypotheses(200)[:-1]  # the last is longer than a tree of the tiny GPT-2


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return cache(lambda kind: tiny_models.write(kind, tmp_path_factory.mktemp(kind)))


def warm_model(folder):
    model = samples.load(folder, device="cuda")
    model.score(["w1"])  # the probes are run
    return model


@pytest.fixture
def batch_sizes(monkeypatch):
    """A list of how many trees each batch has, those that fail included."""
    sizes, score = [], Transformer._edge_log_probs

    def watched(transformer, forest, shares_prefixes):
        sizes.append(forest.trees)
        return score(transformer, forest, shares_prefixes)

    monkeypatch.setattr(Transformer, "_edge_log_probs", watched)
    return sizes


@pytest.mark.parametrize(
    ("kind", "shares"), [("gpt2", True), ("llama", True), ("gemma2", True), ("bloom", False)]
)
def test_scores_equal_those_of_one_sentence_at_a_time(folder, monkeypatch, cudnn_in_attention, kind, shares):
    monkeypatch.setattr(causal, "_LINES_IN_PART", 80)
    model = samples.load(folder(kind), device="cuda")
    scores = model.score(LINES)
    assert model.transformer.shares_prefixes == shares and not any(cudnn_in_attention)
    assert_allclose(scores[::-4], tiny_models.one_at_a_time(folder(kind), LINES[::-4]), rtol=0, atol=1e-3)
    assert model.score([]).shape == (0,)


def test_the_callers_autocast_and_tf32_change_no_score(folder, rounding_program):
    with rounding_program():
        model = samples.load(folder("gpt2"), device="cuda")
        scores = model.score(LINES[:10])
    assert model.transformer.shares_prefixes
    assert_allclose(scores, tiny_models.one_at_a_time(folder("gpt2"), LINES[:10]), rtol=0, atol=1e-3)


def test_a_sequence_that_recurs_in_another_part_keeps_its_scores(folder, batch_sizes):
    model = warm_model(folder("llama"))
    sequences = model.sequences(LINES[:20])
    batch_sizes.clear()
    log_probs = model.transformer.log_probs_of_parts([sequences, sequences[5:6]])
    assert_array_equal(log_probs[5], log_probs[20])
    assert len(batch_sizes) == 1


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_the_host_waits_only_for_the_result(stand_in, folder, monkeypatch, kind):
    monkeypatch.setattr(causal, "_LINES_IN_PART", 50)
    model = warm_model(folder(kind))
    with stand_in.counting() as counts:
        model.score(LINES)
    assert counts.waited == ["blocking download"], counts


def test_the_next_part_is_tokenised_while_one_is_scored(folder, monkeypatch):
    model, both_at_work = warm_model(folder("llama")), threading.Barrier(2, timeout=60)
    tokenise, score, parts = model._tokeniser.continuations, model.transformer._edge_log_probs, []

    def tokenise_later_parts_in_step(lines, **options):
        parts.append(lines)
        if len(parts) > 1:
            both_at_work.wait()
        return tokenise(lines, **options)

    def score_earlier_parts_in_step(forest, shares_prefixes):
        if next(batches) < 2:
            both_at_work.wait()
        return score(forest, shares_prefixes)

    batches, expected = iter(range(3)), model.score(LINES[:30])
    monkeypatch.setattr(causal, "_LINES_IN_PART", 10)
    monkeypatch.setattr(model._tokeniser, "continuations", tokenise_later_parts_in_step)
    monkeypatch.setattr(model.transformer, "_edge_log_probs", score_earlier_parts_in_step)
    assert_allclose(model.score(LINES[:30]), expected, rtol=0, atol=1e-3)
    assert len(parts) == 3


@pytest.mark.parametrize("kind", ["gpt2", "bloom"])
def test_batches_follow_free_memory(stand_in, folder, batch_sizes, kind):
    model = warm_model(folder(kind))
    expected, roomy = model.score(LINES), max(batch_sizes)
    batch_sizes.clear()
    stand_in.free_memory = 20 << 20
    assert_allclose(model.score(LINES), expected, rtol=0, atol=1e-3)
    assert 1 < max(batch_sizes) < roomy and not stand_in.out_of_memory_errors


def test_running_out_of_memory_halves_this_batch_and_the_later_ones(
    stand_in, folder, batch_sizes, monkeypatch
):
    monkeypatch.setattr(causal, "_LINES_IN_PART", 110)
    model = warm_model(folder("gpt2"))
    expected = model.score(LINES)
    batch_sizes.clear()
    stand_in.refuse_allocations(times=1, larger_than=100_000)
    assert_allclose(model.score(LINES), expected, rtol=0, atol=1e-3)
    assert batch_sizes[1] == batch_sizes[0] // 2 == max(batch_sizes[1:])
    stand_in.free_memory = 1000
    with pytest.raises(torch.OutOfMemoryError):
        model.score(LINES)


def test_a_broken_kernel_is_passed_over_unless_it_is_insisted_on(folder, monkeypatch, caplog):
    def broken(*_):
        raise RuntimeError("Failed to find C compiler")

    monkeypatch.setattr(compute, "_check_fused", lambda _: None)
    monkeypatch.setattr(device_softmax, "_may_run_kernel", lambda _: True)
    monkeypatch.setattr(device_softmax, "_probed_kernel", broken)
    monkeypatch.setattr(device_softmax, "_devices_without_kernel", set())
    expected = samples.load(folder("gpt2"), device="cuda", fused=False).score(LINES[:5])
    assert "C compiler" not in caplog.text
    assert_array_equal(samples.load(folder("gpt2"), device="cuda").score(LINES[:5]), expected)
    assert caplog.text.count("C compiler") == 1
    with pytest.raises(InputError, match=r"fused=true: .*C compiler"):
        samples.load(folder("gpt2"), device="cuda", fused=True).score(LINES[:5])
