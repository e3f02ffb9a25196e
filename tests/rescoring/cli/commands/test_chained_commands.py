"""What a list says reaches the end of a chain of commands."""

from pathlib import Path

import pytest

from cslm.disk.outputs import write_lines
from rescoring.nbest.reading import read_nbest
from tests.rescoring.cli.conftest import lines
from tests.rescoring.nbest import toolkits


@pytest.mark.parametrize("out", ["scored", "scored.jsonl"])
def test_a_recognisers_list_is_still_one_after_rescoring_twice(cslm, out):
    toolkits.save(toolkits.espnet(toolkits.random_lists(0, named=True)), Path())
    cslm(f"rescore nbest=list features=rank out=first.{out}")
    cslm(f"rescore nbest=first.{out} features=duplicates out={out}")
    assert read_nbest(out).is_speech and lines(out)[0].count("toolkit") == 1


def test_fairseqs_damaged_references_stop_tuning_alone(cslm):
    write_lines("list", ["T-0\tlight the <<unk>>", "H-0\t-1\tlight the", "H-0\t-2\tlight the lamp"])
    write_lines("refs", ["light the lamp"])
    assert "<<unk>>" in cslm.refusal("tune nbest=list metric=wer out=weights")
    cslm("tune nbest=list refs=refs metric=wer out=weights")
    cslm("rerank nbest=list out=best")
    assert lines("best") == ["light the"]


def test_an_input_that_fairseq_skipped_keeps_its_line(cslm):
    write_lines("list", ["H-3\t-1\toff", "H-1\t-1\ton"])
    cslm("rerank nbest=list out=best")
    assert lines("best") == ["", "on", "", "off"]
