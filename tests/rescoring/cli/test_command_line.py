import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from rescoring.cli import COMMANDS
from rescoring.cli.schema import command_keys

AWKWARD_NAMES = [
    *(
        "données 中文.txt",
        "a,b.txt",
        "lr=0.1",
        "f(1).txt",
        "a[1].txt",
        "[1]",
        "a#b",
        "it's",
        'say "a"',
        "back\\",
    ),
    *("007", "1e3", "true", "nan", "a*", "{a}", "50%", "a:b", "-a"),
]


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_any_path_just_works(cslm, name):
    cslm("rerank nbest=test.nbest", f"out={name}")
    assert cslm.figures("evaluate", f"hyp={name}", f"refs={name}")["wer"] == 0


@pytest.mark.parametrize("prompt", ["Zoë's talk, on (e=mc2)?", "[Music]", "1.50", "A list:\n"])
def test_a_prompt_stays_as_it_is_typed(cslm, prompt):
    assert yaml.safe_load(cslm("rescore", f"prompt={prompt}", "--cfg", "job").out)["prompt"] == prompt


def test_quotes_protect_a_comma_inside_a_list(cslm):
    cslm("rerank nbest=test.nbest out=é,1")
    assert cslm.figures("evaluate hyp=é,1", "refs=[test.txt, 'é,1']")["wer"] == 0


def test_nothing_is_left_in_the_working_directory(cslm):
    before = cslm.contents()
    cslm("evaluate hyp=dev.txt refs=dev.txt")
    assert cslm("evaluate hyp=dev.txt -m refs=dev.txt,test.txt").out.count("BLEU signature") == 2
    assert cslm.contents() == before


def test_a_sweep_goes_on_after_a_failed_job_and_then_fails(cslm):
    outcome = cslm.attempt(
        "tune -m nbest=dev.nbest refs=dev.txt metric=nope,wer restarts=0 out=${metric}.json"
    )
    assert outcome.status == 1 and "no such choice" in outcome.err
    assert [path.name for path in Path().glob("*.json")] == ["wer.json"]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_config_composes_and_help_explains_its_keys(cslm, name):
    composed, help_text = cslm(f"{cslm.composable(name)} --cfg job").out, cslm(f"{name} --help").out
    assert f"Example: cslm {name}" in help_text and name in cslm("--help").out
    for key in command_keys(name):
        assert re.search(rf"^ *{key.split('.')[-1]}:", composed, re.MULTILINE)
        assert f"\n  {key}=" in help_text


@pytest.mark.parametrize(
    ("line", "unused"),
    [
        ("run --help", {"numpy", "hydra"}),
        ("tune nbest=dev.nbest refs=dev.txt out=weights restarts=0", {"torch"}),
        ("rescore nbest=dev.nbest model=model out=rescored", {"pytorch_lightning", "sacrebleu"}),
    ],
)
def test_a_command_imports_only_what_it_uses(cslm, line, unused):
    program = "import sys; from rescoring.cli.main import main; assert not main(); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", program, *line.split()], capture_output=True, check=True, text=True
    )
    assert not unused & set(done.stdout.splitlines()[-1].split())


def test_a_report_inside_the_output_neither_blocks_a_repeat_nor_is_lost_by_a_mistake(cslm):
    line = "mix model=[model,model] out=mixed report=mixed/figures.json"
    cslm(f"{line} weights=[1,1]")
    cslm(f"{line} weights=[3,1]")
    assert "one weight" in cslm.refusal(f"{line} weights=[1]")
    assert json.loads(Path("mixed/figures.json").read_text())["weights"] == pytest.approx([0.75, 0.25])
