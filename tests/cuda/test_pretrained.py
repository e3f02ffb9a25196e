"""A Hugging Face model on a GPU. `CSLM_TEST_DEVICE=cpu` runs the same body without one."""

import os

import pytest
import torch
from numpy.testing import assert_allclose

from tests.cslm import samples

pytest.importorskip("transformers")
from tests.cslm.pretrained import tiny_models

DEVICE = os.environ.get("CSLM_TEST_DEVICE", "cuda")


@pytest.mark.skipif(DEVICE != "cpu" and not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("kind", ["llama", "bloom"])
def test_scores_equal_those_of_one_sentence_at_a_time(kind, tmp_path):
    folder, lines = tiny_models.write(kind, tmp_path), samples.hypotheses(200)
    scores = samples.load(folder, device=DEVICE).score(lines)
    assert_allclose(scores, tiny_models.one_at_a_time(folder, lines), rtol=0, atol=1e-3)
