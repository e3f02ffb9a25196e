"""The CTC search's weights as a mapping, which is typed, swept, or kept in a config file."""

from pathlib import Path

import pytest

from rescoring.cli.commands import recognize

RECOGNIZE = "recognize input=dev.txt labels=test.txt out=lists.jsonl"


@pytest.fixture
def given(monkeypatch):
    """The weights that each job gets."""
    weights = []
    monkeypatch.setattr(recognize, "execute", lambda options: weights.append(options.weights) or {"lists": 1})
    return weights


@pytest.mark.parametrize(
    "words",
    [
        ["weights={LM0:0.5,WordPenalty0:-1}"],
        ['weights={"LM0": 0.5, "WordPenalty0": -1}'],
        ["weights.LM0=0.5", "weights.WordPenalty0=-1"],
        ["--config-name", "mine"],
    ],
)
def test_each_form_gives_the_mapping_that_python_takes(cslm, given, words):
    Path("mine.yaml").write_text("weights: {LM0: 0.5, WordPenalty0: -1}\n")
    cslm(RECOGNIZE, *words)
    assert given == [{"LM0": 0.5, "WordPenalty0": -1}]


@pytest.mark.parametrize("swept", ["weights.LM0=0.3,0.5", "weights={LM0:0.3},{LM0:0.5}"])
def test_weights_can_be_swept(cslm, given, swept):
    cslm(f"{RECOGNIZE} -m {swept}")
    assert given == [{"LM0": 0.3}, {"LM0": 0.5}]


@pytest.mark.parametrize("name", ["weights.json", "{LM0:0.5}"])
def test_a_file_stays_a_file(cslm, given, name):
    Path(name).touch()
    cslm(f"{RECOGNIZE} weights={name}")
    assert given == [Path(name)]
