import json
import runpy
from pathlib import Path

import pytest

import cslm
from scripts.benchmarks.inputs.version_1 import in_version_1

FOLDER = Path(__file__).parents[1] / "scripts" / "benchmarks"
SCRIPTS = [path for path in sorted(FOLDER.glob("*.py")) if path.stem not in ("__init__", "measuring")]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_benchmark_starts_and_its_help_gives_its_command(script, monkeypatch, capsys):
    if script.stem == "pretrained":
        pytest.importorskip("transformers")
    monkeypatch.setattr("sys.argv", [script.name, "--help"])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(script), run_name="__main__")
    assert f"python -m scripts.benchmarks.{script.stem} " in capsys.readouterr().out


def test_the_copy_that_release_0_1_is_timed_with_has_version_1_and_the_same_scores(tmp_path):
    sentences = ["where is the station ?", "the station is here .", "where is he ?", "he is here ."]
    cslm.estimate(text=sentences, out=tmp_path / "model", order=3)
    copy = in_version_1(tmp_path / "model", tmp_path)
    manifest = json.loads((copy / "model.json").read_bytes())
    assert manifest["version"] == 1 and manifest["members"][0]["file"].endswith(".safetensors")
    asked = [*sentences, "is the station here ?", "where is she ?"]
    assert cslm.load(copy).score(asked) == pytest.approx(cslm.load(tmp_path / "model").score(asked))
