import gzip
import lzma
import subprocess
import sys

import pytest
from numpy.testing import assert_equal

from cslm.backoff import BackoffTable, KenlmBinary, read_backoff
from cslm.errors import InputError
from tests.cslm.backoff.twins import DATA


def test_an_arpa_file_is_known_by_its_content(tmp_path):
    (tmp_path / "model.bin.xz").write_bytes(lzma.compress((DATA / "phrases.arpa").read_bytes()))
    assert isinstance(read_backoff(tmp_path / "model.bin.xz"), BackoffTable)


def test_a_binary_is_known_by_its_content(tmp_path):
    pytest.importorskip("kenlm")
    (tmp_path / "model.arpa").write_bytes((DATA / "phrases.trie").read_bytes())
    assert isinstance(read_backoff(tmp_path / "model.arpa"), KenlmBinary)


def test_a_compressed_binary_is_told_to_be_decompressed(tmp_path):
    pytest.importorskip("kenlm")
    (tmp_path / "model.gz").write_bytes(gzip.compress((DATA / "phrases.trie").read_bytes()))
    with pytest.raises(InputError, match="decompress"):
        read_backoff(tmp_path / "model.gz")


@pytest.mark.parametrize("content", [b"", b"plain text about \\data\\\n", bytes(range(256))], ids=len)
def test_any_other_file_is_refused(tmp_path, content):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(InputError, match=r"model: neither an ARPA file.* nor a KenLM binary; .*\Z"):
        read_backoff(tmp_path / "model")


def test_a_folder_is_refused_with_the_way_to_use_it():
    with pytest.raises(InputError, match=r"is a folder; name an ARPA file.*cslm mix"):
        read_backoff(DATA)


def piped(name):
    return subprocess.Popen(["cat", DATA / name], stdout=subprocess.PIPE)


def test_an_arpa_file_is_read_from_a_pipe(monkeypatch):
    monkeypatch.setattr("cslm.backoff._LONGEST_PREAMBLE", 256)
    with piped("phrases.arpa") as writer:
        levels = read_backoff(f"/dev/fd/{writer.stdout.fileno()}").levels()
    assert_equal(levels, read_backoff(DATA / "phrases.arpa").levels())


def test_a_binary_cannot_be_a_pipe():
    with piped("phrases.trie") as writer, pytest.raises(InputError, match="cannot be a pipe"):
        read_backoff(f"/dev/fd/{writer.stdout.fileno()}")


def test_importing_the_package_loads_neither_torch_nor_kenlm():
    code = "import sys, cslm.backoff.estimation; print({'torch', 'kenlm'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
