"""Whole jobs on a GPU."""

import pytest
from numpy.testing import assert_allclose

import rescoring
from rescoring.nbest.reading import read_nbest
from tests.cslm import samples
from tests.cslm.twin import Twin

DEVICE = "cuda"


def test_resumed_and_side_by_side_training_reach_the_same_perplexity(sample_corpus, tmp_path, ctrl_c_at):
    out, recipe, dev = tmp_path / "model", samples.recipe(epochs=2), samples.sentences(2, 60)
    with pytest.raises(KeyboardInterrupt):
        samples.train(sample_corpus, out, recipe, device=DEVICE, progress=ctrl_c_at("network1", 0.6))
    resumed = samples.train(sample_corpus, out, recipe, device=DEVICE)
    side_by_side = samples.train(sample_corpus, out, recipe, device=DEVICE, threads=2)
    assert_allclose(*(list(m.perplexity(dev).members.values()) for m in (resumed, side_by_side)), rtol=0.02)


def test_a_file_is_rescored_in_overlapping_windows(tiny_model, tmp_path):
    lines = samples.hypotheses(2000)
    samples.write(tmp_path / "list", (f"{n // 10} ||| {line} ||| F= 1 ||| 0" for n, line in enumerate(lines)))
    model = samples.load(tiny_model("fast"), device=DEVICE)
    rescoring.rescore(tmp_path / "list", model, tmp_path / "out", memory=1)
    assert_allclose(
        read_nbest(tmp_path / "out").features[:, 1], Twin(tiny_model("fast")).score(lines), atol=1e-3
    )
