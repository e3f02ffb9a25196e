import pytest

import cslm
from rescoring.sample import write_sample


@pytest.fixture
def sample(tmp_path, monkeypatch):
    """The working folder holds the sample, and a back-off model of its text as words.arpa."""
    monkeypatch.chdir(tmp_path)
    write_sample(tmp_path, training=300, held_out=30)
    cslm.estimate("train.txt", "words.arpa", order=3)
    return tmp_path
