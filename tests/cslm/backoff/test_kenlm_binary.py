import sys

import pytest
from numpy.testing import assert_allclose

from cslm.backoff.arpa import read_arpa
from cslm.backoff.kenlm_binary import KenlmBinary
from cslm.errors import InputError
from tests.cslm.backoff import twins

BINARIES = pytest.mark.parametrize("name", ["phrases.probing", "phrases.trie"])


@pytest.fixture
def load(tmp_path):
    pytest.importorskip("kenlm")

    def load(name, change=bytes):
        path = tmp_path / "modèle 1"
        path.write_bytes(change((twins.DATA / name).read_bytes()))
        return KenlmBinary(path)

    return load


@BINARIES
def test_a_binary_answers_as_its_arpa_file_does_and_quietly(load, name, capfd):
    binary, table = load(name), read_arpa(twins.DATA / "phrases.arpa")
    assert (binary.order, sorted(binary.vocabulary.words)) == (table.order, sorted(table.vocabulary.words))
    rows = twins.every_row(binary, 3)
    expected = twins.row_log_probs(table, table.vocabulary.ids(binary.vocabulary.words)[rows])
    assert_allclose(twins.row_log_probs(binary, rows), expected, atol=1e-5)
    assert capfd.readouterr() == ("", "")


@BINARIES
def test_a_binary_cut_anywhere_is_refused(load, name):
    size = (twins.DATA / name).stat().st_size
    for length in [*range(0, size, 37), *range(size - 20, size)]:
        with pytest.raises(InputError, match=r"modèle 1: .*; .*\Z"):
            load(name, lambda content, length=length: content[:length])


@BINARIES
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda content: content[:100] + b"\0" + content[101:], "no word list"),
        (lambda content: content.replace(b"format version 5", b"incomplete\n\0\0\0\0\0"), "incomplete"),
        (lambda content: content.replace(b"version 5", b"version 4"), "version 4"),
        (lambda content: content[:88] + b"\0" + content[89:], "damaged"),
        (lambda content: content[:88] + b"\x40" + content[89:], "order 64"),
        (lambda content: content[:200] + content[300:], "kenlm cannot load"),
        (lambda content: content.replace(b"ticket", b"tacket"), "does not match"),
    ],
)
def test_a_damaged_binary_gets_one_line(load, name, change, cause, capfd):
    with pytest.raises(InputError, match=rf"modèle 1: .*{cause}.*; .*\Z"):
        load(name, change)
    assert capfd.readouterr() == ("", "")


def test_without_kenlm_the_remedy_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "kenlm", None)
    with pytest.raises(InputError, match=r"needs the kenlm package.*ARPA"):
        KenlmBinary(twins.DATA / "phrases.trie")
