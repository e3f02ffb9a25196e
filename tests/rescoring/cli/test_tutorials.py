"""Follows each tutorial from top to bottom, on the samples that the demo writes, with tiny networks."""

import json
import os
import shutil
from pathlib import Path

import pytest

import rescoring
from rescoring.jobs import demo
from rescoring.sample import write_sample
from tests.cslm.samples import recipe
from tests.rescoring.cli.conftest import Program, lines
from tests.rescoring.cli.manual import PAGES, blocks, commands, shrunk


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(demo, "write_sample", lambda folder, seed: write_sample(folder, seed, 500, 40))
        patch.setattr(demo, "DEMO_SETTINGS", {"ensemble": recipe(projections=[8]), "restarts": 0})
        rescoring.demo(out=(folder := tmp_path_factory.mktemp("demo") / "sample"), threads=1)
    return folder


@pytest.fixture
def follow(sample, tmp_path, monkeypatch, capsys):
    """Runs a tutorial's commands, and returns the page. All begin with the demo, which is made only once."""

    def follow(name):
        page = PAGES[f"docs/tutorials/{name}.md"]
        first, *others = commands("".join(blocks(page, "sh")))
        assert first == ["demo", "out=sample"]
        shutil.copytree(sample, tmp_path / "sample")
        monkeypatch.chdir(tmp_path)
        for words in others:
            if words[0] == "cd":
                os.chdir(words[1])
            else:
                Program(Path(), capsys)("", *shrunk(words))
        return page

    return follow


def results_on_test(run):
    return json.loads(Path(run, "run.json").read_text())["results"]["test"]


def test_speech(follow):
    follow("speech")
    results = results_on_test("adapted")
    assert results["rescored"]["wer"] < results["oracle"]["wer"] < results["first_pass"]["wer"]
    assert "farmacy\tpharmacy" in Path("adapted/corrections.tsv").read_text()
    assert all(name in Path("edits.tsv").read_text() for name in lines("names.txt"))
    assert rescoring.evaluate("best.txt", "test.txt").wer < results["rescored"]["wer"]
    assert rescoring.evaluate("guided.txt", "test.txt").wer < results["first_pass"]["wer"]
    assert len(lines("mine.jsonl")) == 1


def test_translation(follow):
    follow("translation")
    assert lines("test.best") == lines("run/test.best") and Path("run/source_model").is_dir()
    assert lines("order5.best") == lines("orders/run.order=5/test.best") and Path("orders.svg").is_file()
    assert lines("tuners/run.method=mert/test.best") == lines("run/test.best")
    assert sorted(run.name for run in Path("orders").iterdir()) == ["run.order=2", "run.order=5"]


def test_serving(follow):
    program = "".join(blocks(follow("serving"), "python"))
    assert program.count("assert ") >= 4
    exec(program.replace('ensemble="instant"', "ensemble=tiny"), {"tiny": recipe(projections=[8])})
