import os
import pickle
import re

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_array_equal, assert_equal

from cslm.backoff import table as table_module
from cslm.backoff.arpa import read_arpa
from cslm.backoff.table import BackoffTable
from cslm.backoff.table_file import new_table_file
from cslm.disk import mapped
from cslm.errors import InputError
from cslm.runtime.decisions import recorded_decisions
from cslm.text.sentences import Text
from cslm.text.vocabulary import START, Vocabulary
from tests.cslm.backoff import twins

TEXT = Text.of(["is the room near the old station please"])
VERSION_1 = {
    "counts": np.array([4, 2], np.int64),
    "contexts": np.array([0, 0, 0, 0, 1, 3], np.int32),
    "words": np.array([0, 1, 2, 3, 3, 2], np.int32),
    "log_probs": np.array([-8, -np.inf, -2, -1, -0.5, -0.25], np.float32),
    "backoffs": np.array([0, -3, 0, -4, 0, 0], np.float32),
}


@pytest.fixture(scope="module")
def table():
    return read_arpa(twins.DATA / "phrases.arpa")


@pytest.fixture
def path(table, tmp_path):
    table.save(tmp_path / "a.table")
    return tmp_path / "a.table"


def version_1(arrays, folder):
    safetensors.numpy.save_file(arrays, folder / "a.safetensors")
    return BackoffTable.open(folder / "a.safetensors", Vocabulary(["a"]))


def test_a_mapped_table_outlives_its_file_and_can_be_saved_and_pickled(table, path):
    opened = BackoffTable.open(path, table.vocabulary)
    content = path.read_bytes()
    opened.save(path)
    path.unlink()
    opened.save(path)
    assert path.read_bytes() == content
    for other in opened, pickle.loads(pickle.dumps(opened)):
        assert_equal(other.trie, table.trie)
        assert not any(array.flags.writeable for array in other.trie)


def test_both_stored_forms_are_frozen(tmp_path):
    table = version_1(VERSION_1, tmp_path)
    assert_array_equal(twins.text_log_probs(table, Text.of(["a a", "b"])), [-0.5, -5, -0.25, -11, -2])
    table.save(tmp_path / "a.table")
    state = -(2**31)
    expected = {
        "words": [1, 0, 1, 2, 3, 3, 2],
        "links": [state, 0, state, 0, state, 4, 0],
        "children": [1, 5, 5, 6, 6, 7],
        "values": [],
        "log_probs": [0, -8, -np.inf, -2, -1, -0.5, -0.25],
        "backoffs": [0, 0, -3, 0, -4],
    }
    assert_equal(safetensors.numpy.load_file(tmp_path / "a.table"), expected)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("counts", lambda counts: counts + 1),
        ("counts", lambda counts: counts[::-1].copy()),
        ("counts", lambda counts: counts[:0]),
        ("contexts", lambda contexts: contexts * 100),
        ("contexts", lambda contexts: contexts - 1),
        ("words", lambda words: words[::-1].copy()),
        ("words", lambda words: words + 1),
        ("words", lambda words: words.astype(float)),
        ("log_probs", lambda log_probs: log_probs * np.nan),
        ("backoffs", lambda backoffs: backoffs + np.inf),
        ("backoffs", lambda backoffs: backoffs[1:]),
    ],
)
def test_damaged_arrays_of_version_1_are_refused(tmp_path, name, damage):
    with pytest.raises(InputError, match="damaged"):
        version_1(VERSION_1 | {name: damage(VERSION_1[name])}, tmp_path)


def test_another_vocabulary_is_refused(table, path):
    with pytest.raises(InputError, match="another vocabulary"):
        BackoffTable.open(path, Vocabulary([*table.vocabulary.words, "more"]))


def test_a_cut_or_a_changed_byte_anywhere_is_refused(tmp_path):
    table, path = version_1(VERSION_1, tmp_path), tmp_path / "a.table"
    table.save(path)
    content = path.read_bytes()
    for at, byte in enumerate(content):
        for damaged in content[:at], content[:at] + bytes([byte ^ 1]) + content[at + 1 :]:
            path.unlink()
            path.write_bytes(damaged)
            with pytest.raises(InputError, match=r"a\.table: .*damaged"):
                BackoffTable.open(path, table.vocabulary)


@pytest.mark.parametrize("size", [0, 1000, None])
def test_a_large_table_is_checked_on_its_first_use_and_after_any_write(table, path, monkeypatch, size):
    monkeypatch.setattr(table_module, "_CHECKED_ON_OPENING", 0)
    used = BackoffTable.open(path, table.vocabulary)
    os.utime(path, (1, 1))
    assert_array_equal(twins.text_log_probs(used, TEXT), twins.text_log_probs(table, TEXT))
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    unused = BackoffTable.open(path, table.vocabulary)
    os.truncate(path, len(content) if size is None else size)
    for each in used, unused:
        with pytest.raises(InputError, match="damaged"):
            twins.text_log_probs(each, TEXT)


@pytest.mark.parametrize("name", ["words", "links", "children", "log_probs", "backoffs"])
def test_unsafe_arrays_are_refused_though_their_checksums_match(table, path, monkeypatch, name):
    monkeypatch.setattr(mapped, "_READ_BYTES", 64)
    BackoffTable.open(path, table.vocabulary)
    length, inner = len(getattr(table.trie, name)), len(table.trie.backoffs)
    for place in 1, 15, 16, length - 1:
        wrong = {"words": [-1, table.counts[0]], "links": [-1, min(place, inner)], "children": [0, 2**30]}
        for value in wrong.get(name, [np.nan, np.inf]):
            with new_table_file(path, table.counts) as file:
                for field, array in table.trie._asdict().items():
                    file.arrays[field][:] = array
                file.arrays[name][place] = value
            with pytest.raises(InputError, match="damaged"):
                BackoffTable.open(path, table.vocabulary)


@pytest.mark.parametrize(("bits", "most"), [(8, 0.02), (16, 1e-4)])
def test_quantised_scores_are_within_the_stated_error(table, path, bits, most):
    levels = [level._replace(log_probs=level.log_probs.copy()) for level in table.levels()]
    levels[1].log_probs[:2] = -228, -1e30  # outliers must not coarsen the others
    table = BackoffTable(table.vocabulary, levels)
    with recorded_decisions() as said:
        table.save(path, bits)
    error = float(re.search(r"moves by (\S+)", said[0])[1]) * 1.05  # it has two digits
    coded = BackoffTable.open(path, table.vocabulary)
    assert 0 < error < most and coded.trie.log_probs.itemsize == bits // 8
    rows = twins.rows_near(twins.arpa_entries(twins.DATA / "phrases.arpa"), table)
    rows = rows[rows[:, -1] != START]
    moved = twins.row_log_probs(coded, rows) - twins.row_log_probs(table, rows)
    assert np.abs(moved).max() <= table.order * error
    assert coded.levels()[0].log_probs[START] == -np.inf
    coded.save(path.with_stem("copy"))
    assert path.with_stem("copy").read_bytes() == path.read_bytes()
