"""scripts/check-gpu and its benchmark, on a machine like a common GPU image."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ON_A_BARE_IMAGE = """
import os, sys
os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # Hydra brings one
for name in "hydra omegaconf orjson kenlm sacremoses xopen whisper_normalizer anyascii".split():
    sys.modules[name] = None
import pytest
assert pytest.main(["tests/cuda", "--collect-only", "-qq", "-p", "no:cacheprovider"]) == 0

from scripts.benchmarks import gpu
from tests.cuda.stand_in import installed
gpu.PARTS = {"broken": lambda _: 1 / 0} | gpu.PARTS
with installed():
    sys.exit(gpu.main([sys.argv[1], "--data=nowhere", "--share=0.0004", "--repeats=0", "--threads=1"]))
"""


def test_the_benchmark_needs_only_a_common_image_and_goes_on_after_a_failure(tmp_path):
    pytest.importorskip("transformers")
    command = [sys.executable, "-c", ON_A_BARE_IMAGE, tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1 and (tmp_path / "figures.jsonl").exists(), done.stdout + done.stderr
    figures = {
        row["title"]: row for row in map(json.loads, (tmp_path / "figures.jsonl").read_text().splitlines())
    }
    assert [title for title in figures if "failed" in figures[title]] == ["broken"], done.stderr
    assert figures["training"]["decisions"] == [] and figures["rescoring a file"]["write"] > 0
    assert figures["scoring"]["worst error"] < 1e-4 and figures["pretrained"]["worst error"] < 1e-3
    assert figures["scoring, bf16, plain"]["worst error"] > figures["scoring"]["worst error"]
    for row in figures.values():
        assert (row["device"], row["data"]) == ("stand-in", "made up") and "H100 target" not in row
    for name in "scoring", "training":
        assert "aten::bmm" in (tmp_path / f"{name}-profile.txt").read_text()


def test_a_part_that_fails_or_hangs_leaves_its_figures_and_stops_no_other(tmp_path):
    script = runpy.run_path(str(ROOT / "scripts" / "check-gpu"))
    (tmp_path / "figures.jsonl").write_text("from an earlier check")
    check = script["Check"](tmp_path, seconds=600)

    def run(name, program, deadline=1):
        return check.run(script["Part"](name, ["-c", program], "benchmark.log", deadline))

    assert not run("first", "print('scoring [CPU] seconds 2'); print('noise'); 1 / 0")
    assert not run("second", "import time; time.sleep(600)", deadline=0)
    assert run("third", "pass")
    summary = (tmp_path / "summary.txt").read_text()
    for line in "first: failed", "seconds 2", "ZeroDivisionError", "second: ran out of time", "third: passed":
        assert line in summary
    assert "noise" not in summary and not (tmp_path / "figures.jsonl").exists()
    assert os.access(ROOT / "scripts" / "check-gpu", os.X_OK)
