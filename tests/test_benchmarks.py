import runpy
from pathlib import Path

import pytest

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
