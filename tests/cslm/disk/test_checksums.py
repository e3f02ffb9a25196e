import hashlib
import os
import time

import pytest

from cslm.disk import checksums
from cslm.disk.links import Origin, follow
from cslm.disk.manifest import Manifest
from cslm.errors import InputError

SYSTEM = Manifest("system", 1, "build")
CONTENT = bytes(1 << 20)


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/cslm/checksums"


@pytest.fixture
def table(tmp_path, notes):
    (tmp_path / "system").mkdir()
    (path := tmp_path / "system/table").write_bytes(CONTENT)
    SYSTEM.write(path.parent, {})
    while checksums._is_fresh(checksums.FileState.of(path)):
        time.sleep(0.02)
    return path


@pytest.fixture
def reads_to_open(table, monkeypatch):
    """Makes a function that opens the folder as a new process would, and counts the files that it reads."""
    reads, computed = [], checksums._computed
    monkeypatch.setattr(checksums, "_computed", lambda path: reads.append(path) or computed(path))

    def count():
        reads.clear()
        checksums._remembered.cache_clear()
        with SYSTEM.opened(table.parent):
            return len(reads)

    return count


def test_an_unchanged_file_is_not_read_again_and_its_folder_gains_nothing(table, reads_to_open):
    reads_to_open()
    assert reads_to_open() == 0
    assert checksums.checksum(table) == hashlib.sha256(CONTENT).hexdigest()
    assert SYSTEM.lists_all_of(table.parent)


def flip_a_byte(path):
    with path.open("r+b") as file:
        file.seek(1000)
        file.write(b"1")


def put_another_in_its_place(path):
    (other := path.with_name("other")).write_bytes(b"1" + CONTENT[1:])
    other.replace(path)


@pytest.mark.parametrize("damage", [flip_a_byte, put_another_in_its_place, lambda path: os.truncate(path, 9)])
def test_a_change_is_caught_though_the_time_is_set_back(table, reads_to_open, damage, monkeypatch):
    reads_to_open()
    before = table.stat()
    damage(table)
    os.utime(table, ns=(before.st_atime_ns, before.st_mtime_ns))
    monkeypatch.setattr(checksums, "_is_fresh", lambda state: False)
    for _ in range(2):
        with pytest.raises(InputError, match="table has changed"):
            reads_to_open()


def test_a_file_that_was_just_written_is_read_each_time(table, reads_to_open, monkeypatch):
    monkeypatch.setattr(checksums.time, "time", lambda: table.stat().st_ctime + 0.001)
    assert [reads_to_open(), reads_to_open()] == [1, 1]


def test_old_notes_are_not_trusted_and_are_removed(notes, reads_to_open):
    reads_to_open()
    (notes / "another").touch()
    for note in notes.iterdir():
        os.utime(note, (0, 0))
    assert [reads_to_open(), reads_to_open(), len(list(notes.iterdir()))] == [1, 0, 1]


@pytest.mark.parametrize("content", [b"", b"12ab", b"\xff" * 64, b"0" * 64])
def test_a_damaged_note_is_written_again(notes, reads_to_open, content):
    reads_to_open()
    next(notes.iterdir()).write_bytes(content)
    assert [reads_to_open(), reads_to_open()] == [1, 0]


@pytest.mark.parametrize("all_files", [False, True])
def test_a_wrong_note_does_not_break_a_link(notes, table, all_files, tmp_path):
    model = table.parent if all_files else table
    link = Origin(model, all_files).link_from(tmp_path)
    next(notes.iterdir()).write_text("0" * 64)
    checksums._remembered.cache_clear()
    assert follow(link, tmp_path / "run.json") == model


def test_a_folder_opens_without_a_cache(table, reads_to_open, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(table))  # a file, so nothing can be made in it
    assert [reads_to_open(), reads_to_open()] == [1, 1]
