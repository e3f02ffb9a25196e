"""A Hugging Face model on a GPU."""

import pytest
from numpy.testing import assert_allclose

from tests.cslm import samples

pytest.importorskip("transformers")
from tests.cslm.pretrained import tiny_models

DEVICE = "cuda"


@pytest.mark.parametrize("kind", ["llama", "bloom"])
def test_scores_equal_those_of_one_sentence_at_a_time(kind, tmp_path):
    folder, lines = tiny_models.write(kind, tmp_path), samples.hypotheses(200)
    scores = samples.load(folder, device=DEVICE).score(lines)
    assert_allclose(scores, tiny_models.one_at_a_time(folder, lines), rtol=0, atol=1e-3)
