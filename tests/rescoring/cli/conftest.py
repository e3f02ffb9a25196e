import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from rescoring.cli.main import dispatch
from rescoring.sample import write_sample

TINY = "ensemble=fast ensemble.projections=[12,16] ensemble.hidden=24 ensemble.epochs=2 threads=1"
BRIEF = f"{TINY} ensemble.words=1000"  # for a test that does not ask how good the networks are


def lines(path):
    return Path(path).read_text().splitlines()


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Program:
    """Runs `cslm` in this process, in a folder of its own that holds the sample and a trained `model`."""

    tiny, brief = TINY, BRIEF

    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys

    @staticmethod
    def composable(command):
        """With any config group that has no default."""
        return f"{command} data=sample" if command == "experiment" else command

    def attempt(self, line, *arguments):
        self._capsys.readouterr()
        return Outcome(dispatch([*line.split(), *arguments]), *self._capsys.readouterr())

    def __call__(self, line, *arguments):
        outcome = self.attempt(line, *arguments)
        assert outcome.status == 0, outcome.err
        return outcome

    def figures(self, line, *arguments):
        self(line, *arguments, "report=figures.json")
        return json.loads((self.folder / "figures.json").read_text())

    def refusal(self, line, *arguments):
        """The one line of a command that must fail and change nothing."""
        before = self.contents()
        status, out, err = self.attempt(line, *arguments)
        assert (status, out) == (1, "")
        assert err.startswith("cslm: ") and err.count("\n") == 1, err
        assert self.contents() == before
        return err

    def contents(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}


@pytest.fixture(scope="session")
def trained_sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder, training=500, held_out=40)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert dispatch(f"train train.text=train.txt dev.text=dev.txt out=model {TINY}".split()) == 0
    return folder


@pytest.fixture
def cslm(trained_sample, tmp_path, monkeypatch, capsys):
    folder = shutil.copytree(trained_sample, tmp_path / "work")
    monkeypatch.chdir(folder)
    return Program(folder, capsys)
