"""The package as users get it: built from its own files alone, and run far from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    install = "-m pip install --quiet --no-index --no-deps --no-compile --no-build-isolation --target"
    subprocess.run([sys.executable, *install.split(), folder, ROOT], check=True)
    return folder


def test_the_wheel_has_the_marks_of_typed_packages_and_the_templates(site):
    templates = [path.relative_to(ROOT) for path in (ROOT / "rescoring/report/templates").iterdir()]
    assert len(templates) > 1
    for path in ("cslm/py.typed", "rescoring/py.typed", *templates):
        assert (site / path).is_file(), path


def copy_compiled_kernels(site):
    """Those that other tests have compiled. numba takes one only if its source is the same.

    The tuner's are left out, so the installed package still has to compile some.
    """
    for path in (*ROOT.glob("cslm/**/*.nb[ic]"), *ROOT.glob("rescoring/**/*.nb[ic]")):
        copy = site / path.relative_to(ROOT)
        if not copy.is_relative_to(site / "rescoring/tuning"):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)


def keep_two_networks(preset):
    """The others differ only in their width, and would take half a minute more to train."""
    recipe = yaml.safe_load(preset.read_text())
    preset.write_text(yaml.safe_dump(recipe | {"projections": recipe["projections"][:2]}))


def test_an_installed_wheel_runs_the_demo(site, tmp_path):
    copy_compiled_kernels(site)
    keep_two_networks(site / "cslm/conf/ensemble/fast.yaml")
    work = tmp_path / "work"
    work.mkdir()
    # -S leaves out the editable install, so the checkout cannot stand in for a missing file.
    done = subprocess.run(
        [sys.executable, "-S", site / "bin" / "cslm", "demo", "report=report.json"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")])},
        cwd=work,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert "leak" not in done.stderr
    assert list(site.glob("rescoring/tuning/__pycache__/*.nbc"))
    assert "synthetic" in done.stdout and list(work.iterdir()) == [work / "report.json"]
    test = json.loads((work / "report.json").read_text())["test"]
    assert test["oracle"]["wer"] <= test["rescored"]["wer"] < test["control"]["wer"] / 2
