import json
import shutil
from pathlib import Path

import pytest

from cslm.disk.manifest import MODEL_MANIFEST
from rescoring.reranking.run_folder import RUN_MANIFEST
from rescoring.translation.store import SYSTEM_MANIFEST
from rescoring.tuning import weights
from tests.release.freeze import behaviour

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("folder", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_what_a_release_stored_gives_what_it_gave(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "stored"))
    found, expected = behaviour(tmp_path), json.loads(Path("expected.json").read_text())
    assert found["texts"] == expected["texts"]
    for name, scores in expected["scores"].items():
        assert found["scores"][name] == pytest.approx(scores, abs=1e-3), name


def test_every_version_of_every_format_is_stored():
    files = (json.loads(path.read_text()) for path in STORED.rglob("*.json"))
    stored = {(file["format"], file["version"]) for file in files if "format" in file}
    latest = {f"cslm-{each.noun}": each.version for each in (MODEL_MANIFEST, SYSTEM_MANIFEST, RUN_MANIFEST)}
    latest[weights.WEIGHTS_FORMAT.header["format"]] = weights.WEIGHTS_FORMAT.version
    assert stored == {(name, version) for name, last in latest.items() for version in range(1, last + 1)}
