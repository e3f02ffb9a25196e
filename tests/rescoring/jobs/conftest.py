import shutil

import pytest

import cslm
from rescoring.sample import write_sample


@pytest.fixture(scope="session")
def estimated_sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    write_sample(folder, training=300, held_out=30)
    cslm.estimate(folder / "train.txt", folder / "words.arpa", order=3)
    return folder


@pytest.fixture
def sample(estimated_sample, tmp_path, monkeypatch):
    """The working folder holds the sample, and a back-off model of its text as words.arpa."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(estimated_sample, tmp_path, dirs_exist_ok=True)
