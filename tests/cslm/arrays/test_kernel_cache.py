import errno
import sys
from collections import namedtuple

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from cslm.arrays.jit import kernel


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def doubling():
    """A new kernel each time, as a new process would have."""
    return kernel(lambda number: 2 * number)


def taking_first():
    return kernel(lambda pair: pair.first)


def is_cached():
    double = doubling()
    assert double(21) == 42
    return bool(double.stats.cache_hits)


def no_room(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def with_a_hole(data):
    start = len(data) // 4
    return data[:start] + bytes(64 * [255]) + data[start + 64 :]


def define(monkeypatch, name, fields):
    defined = namedtuple(name, fields, module=__name__)
    monkeypatch.setattr(sys.modules[__name__], name, defined, raising=False)
    return defined


def test_a_sound_cache_is_used():
    assert [is_cached(), is_cached()] == [False, True]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], with_a_hole])
def test_a_damaged_file_is_replaced(folder, suffix, damage):
    is_cached()
    (path,) = folder.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert [is_cached(), is_cached()] == [False, True]


def test_a_cache_without_room_is_done_without(monkeypatch):
    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", no_room)
    assert [is_cached(), is_cached()] == [False, False]


def test_an_index_that_can_be_neither_read_nor_replaced_is_done_without(folder):
    is_cached()
    (path,) = folder.rglob("*.nbi")
    path.unlink()
    path.mkdir()
    assert [is_cached(), is_cached()] == [False, False]


def test_a_failed_write_does_not_leave_the_code_for_other_types(folder, monkeypatch):
    is_cached()
    next(folder.rglob("*.nbi")).unlink()
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", no_room)
    assert [doubling()(0.25), doubling()(0.25)] == [0.5, 0.5]


def test_an_argument_whose_type_was_renamed_compiles_again(monkeypatch):
    with monkeypatch.context() as old_release:
        assert taking_first()(define(old_release, "Pair", "first second")(1, 2)) == 1
    assert taking_first()(define(monkeypatch, "Couple", "first second")(1, 2)) == 1


def test_an_argument_whose_fields_were_reordered_compiles_again(monkeypatch):
    assert taking_first()(define(monkeypatch, "Swapped", "first second")(1, 2)) == 1
    first = taking_first()
    first.compile((numba.typeof(define(monkeypatch, "Swapped", "second first")(1, 2)),))
    assert not first.stats.cache_hits
