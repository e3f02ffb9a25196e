"""Masked and encoder-decoder models on a GPU, and the precision in which any kind is held there."""

import pytest
import torch
from numpy.testing import assert_allclose

from cslm import InputError
from cslm.pretrained import weight_type
from cslm.runtime.decisions import recorded_decisions
from tests.cslm import samples

pytest.importorskip("transformers")
from tests.cslm.pretrained import tiny_models

LINES = [f"w{first} w{second} w3" for first in range(4) for second in range(4)] + ["w1"]
SOURCES = [line[:2] for line in LINES]
WRITERS = {
    "llama": tiny_models.write,
    "bert": tiny_models.write_masked,
    "t5": tiny_models.write_encoder_decoder,
}


def scores(model):
    return model.score(LINES, SOURCES) if model.reads_source else model.score(LINES)


@pytest.mark.parametrize("kind", ["bert", "t5"])
def test_batches_follow_free_memory_and_change_no_score(stand_in, kind, tmp_path):
    expected = scores(samples.load(WRITERS[kind](kind, tmp_path)))
    model, launches = samples.load(tmp_path, device="cuda"), []
    for free_memory in 1 << 30, 3 << 20:
        stand_in.free_memory = free_memory
        with stand_in.counting() as counts:
            assert_allclose(scores(model), expected, rtol=0, atol=1e-3)
        launches.append(counts.launches)
    assert launches[0] < launches[1] and not stand_in.out_of_memory_errors
    stand_in.free_memory = 1 << 30
    stand_in.refuse_allocations(times=1, larger_than=20_000)
    assert_allclose(scores(model), expected, rtol=0, atol=1e-3)
    assert stand_in.out_of_memory_errors == 1


@pytest.mark.parametrize("kind", WRITERS)
def test_a_large_model_is_held_in_bf16_unless_the_key_says_otherwise(stand_in, kind, tmp_path, monkeypatch):
    monkeypatch.setattr(weight_type, "_MOST_FLOAT32_WEIGHTS", 1000)
    with recorded_decisions() as said:
        expected = scores(samples.load(WRITERS[kind](kind, tmp_path)))
        exact = samples.load(tmp_path, device="cuda", precision="float32")
        assert_allclose(scores(exact), expected, rtol=0, atol=1e-3)
        assert not said
        rounded = samples.load(tmp_path, device="cuda")
    assert "in bf16" in said[0]
    assert getattr(rounded, "transformer", rounded)._network.dtype == torch.bfloat16
    assert_allclose(scores(rounded), expected, rtol=0.02)
    assert kind != "llama" or rounded.transformer.shares_prefixes


def test_a_model_too_large_for_the_gpu_is_refused(stand_in, tmp_path):
    weights = sum(each.numel() for each in tiny_models.network("llama").parameters())
    tiny_models.write("llama", tmp_path)
    for bytes_per_weight, remedy in (3, "give precision=bf16"), (1, "free some"):
        stand_in.free_memory = bytes_per_weight * weights
        with pytest.raises(InputError, match=f"GB free; {remedy}, or name a smaller model"):
            samples.load(tmp_path, device="cuda")


@pytest.mark.parametrize(("kind", "shares"), [("gpt2", True), ("mpt", False)])
def test_bf16s_rounding_does_not_decide_whether_prefixes_are_shared(kind, shares, tmp_path):
    network = tiny_models.network(kind, tie_word_embeddings=kind == "mpt")
    if kind == "gpt2":  # as in the real one, all its logits lie far from zero
        network.lm_head.weight.data[:, 0], network.transformer.ln_f.bias.data[0] = -1, 200
    network.save_pretrained(tmp_path)
    tiny_models.tokenizer().save_pretrained(tmp_path)
    assert samples.load(tmp_path, device="cuda", precision="bf16").transformer.shares_prefixes == shares
