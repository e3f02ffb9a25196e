import pytest

from cslm.errors import InputError
from rescoring.experiments.folder import claim


def test_an_experiment_may_go_on_in_its_own_folder(tmp_path):
    claim(tmp_path)
    (tmp_path / "sample").mkdir()
    claim(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"experiment.json", "sample"}


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ('{"format": "cslm-experiment", "version": 2}', "upgrade cslm"),
        ('{"learning_rate": 0.1}', "not of the format cslm-experiment"),
    ],
)
def test_a_newer_or_foreign_manifest_is_refused_and_kept(tmp_path, manifest, cause):
    (tmp_path / "experiment.json").write_text(manifest)
    with pytest.raises(InputError, match=cause):
        claim(tmp_path)
    assert (tmp_path / "experiment.json").read_text() == manifest
