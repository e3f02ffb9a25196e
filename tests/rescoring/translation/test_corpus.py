import pytest

from rescoring.translation.corpus import CorpusFiles, CorpusPairs
from rescoring.translation.tokens import Tokenizer


@pytest.fixture
def read(tmp_path):
    def read(source, target):
        files = CorpusFiles(tmp_path / "source", tmp_path / "target")
        files.source.write_text(source)
        files.target.write_text(target)
        return CorpusPairs.read(files, Tokenizer(), Tokenizer()).bitext

    return read


def test_pairs_are_joined_by_id(read):
    bitext = read("s2 la pluie\ns1 le hibou\n", "s1 the owl\ns2 the rain\n")
    assert (list(bitext.source), list(bitext.target)) == (["le hibou", "la pluie"], ["the owl", "the rain"])
