"""Whole jobs on a GPU."""

from numpy.testing import assert_allclose

import rescoring
from rescoring.nbest.reading import read_nbest
from tests.cslm import samples
from tests.cslm.twin import Twin

DEVICE = "cuda"


def test_a_file_is_rescored_in_overlapping_windows(tiny_model, tmp_path):
    lines = samples.hypotheses(2000)
    samples.write(tmp_path / "list", (f"{n // 10} ||| {line} ||| F= 1 ||| 0" for n, line in enumerate(lines)))
    model = samples.load(tiny_model("fast"), device=DEVICE)
    rescoring.rescore(tmp_path / "list", model, tmp_path / "out", memory=1)
    assert_allclose(
        read_nbest(tmp_path / "out").features[:, 1], Twin(tiny_model("fast")).score(lines), atol=1e-3
    )
