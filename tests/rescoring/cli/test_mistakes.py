"""A mistake gets one line, a non-zero exit and no change to any file. `refusal` checks all three."""

import subprocess
import sys
from pathlib import Path

import pytest

GOOD = "0 ||| a b ||| LM0= -1 W0= 2 ||| -1\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rescor", "did you mean 'rescore'"),
        ("rescore nbest=test.nbest", "needs out="),
        ("train dev.text=dev.txt out=new", "needs train.text="),
        ("run dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest out=new", "train.nbest= or model="),
        ("score model=model txt=dev.txt", "did you mean 'text'"),
        ("score model=model text=dev.txt +typo=1", "no key 'typo'"),
        ("score model dev.txt", "is not key=value"),
        ("rerank --nbest test.nbest", "write nbest=VALUE"),
        ("score model=model --allow-unknown=true", "write allow_unknown=true"),
        ("rerank nbest=test.nbest weights={LM0:0.5} out=new", "takes a file and no numbers"),
        ("tune nbest=dev.nbest refs=dev.txt init={LM0:0.5,TM0:1} out=new", "takes a file and no numbers"),
        ("rerank nbest=test.nbest weights=model out=new", "give a run to `cslm rerank` as run="),
        ("recognize input=dev.txt weights=LM0:0.5 out=new", "in braces and quotes"),
        ("score model=model text=dev.txt threads={a:1}", "threads"),
        ("score model=model text=", "has no value"),
        ("score model=model text=absent", "absent: no such file"),
        ("estimate text=*.txt out=new", "check text=, where * is not expanded"),
        ("estimate text=train.txt,dev.txt out=new", "write several as [A,B]"),
        ("rerank nbest=test.nbest hotwords=[Oslo,Paris] out=new", "a file with one word or phrase a line"),
        ("evaluate hyp=dev.nbest refs=dev.txt", "`cslm rerank` writes its best hypotheses"),
        ("score model=[] text=dev.txt", "at least one file"),
        ("score model=dev.txt text=dev.txt", "neither an ARPA file"),
        ("score model=. text=dev.txt", "has no model.json"),
        ("score model=model text=model", "cannot be read"),
        ("score model=model text=dev.txt threads=0", "must be 1 or more"),
        ("score model=model text=dev.txt threads=many", "threads"),
        ("score model=model text=dev.txt device=cuda:99", "no such GPU"),
        ("score model=model text=dev.txt device=tpu", "no such device"),
        ("score model=model text=dev.txt report=dev.txt", "would overwrite text="),
        ("score model=model text=dev.txt report=dev.nbest/report", "cannot be written"),
        ("rescore nbest=test.nbest model=model out=test.nbest", "would overwrite nbest="),
        ("rescore nbest=test.nbest model=model out=model/model.json", "would overwrite a part of model="),
        ("rescore nbest=test.nbest model=model out=new replace=LM0 members=true", "takes one score"),
        ("rerank nbest=test.nbest out=new weights=dev.txt run=model", "not both"),
        ("rescore nbest=test.nbest out=new model=Qwen/Qwen2.5-0.5B", "hf:NAME"),
        (f"rerank nbest=test.nbest out={'x' * 300}", "name too long"),
        ("rerank nbest=test.nbest out=model/model.json run=model", "would overwrite a part of run="),
        ("rescore nbest=test.nbest features=rank members=true out=new", "no model to have members"),
        ("rescore nbest=test.nbest features=rank precision=half out=new", "one of float32, bf16"),
        ("rerank nbest=test.nbest out=new run=model", "has no run.json"),
        ("tune nbest=dev.nbest refs=train.txt out=new", "has 500 lines, but there are 40"),
        ("evaluate hyp=dev.txt refs=train.txt", "has 500 lines, but there are 40"),
        ("train train.text=train.txt dev.text=dev.txt out=new ensemble=huge", "choose default, fast"),
        ("train train.text=train.txt dev.text=dev.txt out=new ensemble.order=1", "ensemble.order=1"),
        ("train train.text=train.txt dev.text=dev.txt out=.", "would overwrite"),
    ],
)
def test_a_mistaken_command(cslm, line, cause):
    assert cause in cslm.refusal(line)


@pytest.mark.parametrize("command", ["rescore model=model", "rerank", "tune refs=refs"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "bad: the file is empty"),
        (GOOD + "0 ||| a b ||| LM0= -", "bad:2: the file ends in the middle"),
        (GOOD + "no fields here\n" + GOOD, "bad:2:"),
        (GOOD + "0 ||| a ||| LM0= -1 ||| -1\n", "W0"),
        (GOOD + GOOD.replace("-1 W0", "nan W0"), "bad:2:"),
    ],
)
def test_a_bad_list_leaves_an_earlier_output_whole(cslm, command, content, cause):
    Path("bad").write_text(content)
    Path("refs").write_text("a b\n")
    Path("earlier").write_text("precious")
    assert cause in cslm.refusal(f"{command} nbest=bad out=earlier")


def test_an_arpa_file_with_a_binary_s_name_is_said_to_be_text(cslm):
    assert "lm.bin: is written as ARPA text" in cslm("estimate text=dev.txt out=lm.bin").err
    assert Path("lm.bin").read_text().startswith("\\data\\")
    assert "ARPA" not in cslm("estimate text=dev.txt out=lm.arpa").err


def test_a_fault_in_a_late_window_leaves_no_output(cslm):
    Path("bad").write_text(Path("test.nbest").read_text() + "broken\n")
    assert "bad:" in cslm.refusal("rescore nbest=bad model=model out=new memory=1")


def test_weights_for_other_features(cslm):
    cslm("tune nbest=dev.nbest refs=dev.txt out=weights restarts=0")
    cslm("rescore nbest=test.nbest model=model out=rescored")
    assert "CSLM0, OOV0, for which there are no" in cslm.refusal(
        "rerank nbest=rescored weights=weights out=new"
    )


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_stdout(cslm):
    command = [sys.executable, "-m", "rescoring.cli", "evaluate", "hyp=dev.txt", "refs=dev.txt"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 1 and "No space left" in done.stderr and done.stderr.count("\n") == 1


def test_a_config_files_mapping_is_refused_where_a_key_takes_a_file(cslm):
    Path("mine.yaml").write_text("weights: {LM0: 0.5}\n")
    refusal = cslm.refusal("rerank --config-name mine nbest=test.nbest out=new")
    assert "weights={LM0:0.5}: this key takes no mapping" in refusal
