import json
import shutil
from pathlib import Path

import pytest

import cslm
import rescoring
from cslm.disk.manifest import MODEL_MANIFEST
from cslm.disk.pretrained_files import TUNING_MANIFEST
from rescoring.cli.main import dispatch
from rescoring.experiments.folder import EXPERIMENT_MANIFEST
from rescoring.experiments.stages import checksums
from rescoring.reranking.run_folder import RUN_MANIFEST
from rescoring.translation.store import SYSTEM_MANIFEST
from rescoring.tuning.weights import WEIGHTS_FORMAT
from tests.release.freeze import behaviour

STORED = Path(__file__).with_name("stored")
FORMATS = MODEL_MANIFEST, SYSTEM_MANIFEST, RUN_MANIFEST, WEIGHTS_FORMAT, EXPERIMENT_MANIFEST, TUNING_MANIFEST


@pytest.mark.parametrize(
    "folder", [path.parent for path in sorted(STORED.glob("*/test.nbest"))], ids=lambda folder: folder.name
)
def test_what_a_release_stored_gives_what_it_gave(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "stored"))
    found, expected = behaviour(tmp_path), json.loads(Path("expected.json").read_text())
    assert found["texts"] == expected["texts"]
    for name, scores in expected["scores"].items():
        assert found["scores"][name] == pytest.approx(scores, abs=1e-3), name


def test_an_experiment_of_release_0_1_keeps_its_work_when_a_system_is_added(tmp_path, monkeypatch):
    """Release 0.1 wrote the folder, by the command in command.txt with kind=phrase."""
    monkeypatch.chdir(shutil.copytree(STORED / "experiment-1", tmp_path / "stored"))
    own, tables = Path("experiment/tiny"), Path("experiment/tables.txt")

    def kept():
        rows = [line.split() for line in tables.read_text().splitlines() if ", tiny phrase" in line]
        return rows, [checksums(path) for path in (own / "model", *sorted(own.glob("phrase.*")))]

    before = kept()
    assert dispatch([*Path("command.txt").read_text().split(), "kind=tuple"]) == 0
    assert kept() == before and len(before[0]) == 8 and "BLEU, tiny tuple" in tables.read_text()
    rescoring.rerank(own / "phrase.test.nbest", run=own / "phrase.run", out="best")
    assert Path("best").read_text() == (own / "phrase.run/test.best").read_text()


def test_a_fine_tuned_model_gives_what_it_gave():
    """`cslm train init= lowercase=true` wrote the folder, from a tiny GPT-2."""
    pytest.importorskip("transformers")
    folder = STORED / "fine-tuning-1"
    expected = json.loads((folder / "expected.json").read_text())
    assert cslm.load(folder / "model").score(list(expected)) == pytest.approx(
        list(expected.values()), abs=1e-3
    )


def test_every_version_of_every_format_is_stored():
    files = (json.loads(path.read_text()) for path in STORED.rglob("*.json"))
    stored = {(file["format"], file["version"]) for file in files if "format" in file}
    latest = {each.header["format"]: each.version for each in FORMATS}
    assert stored == {(name, version) for name, last in latest.items() for version in range(1, last + 1)}
