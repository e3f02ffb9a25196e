import bz2
import codecs
import gzip
import lzma
import os
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import pytest

from cslm.disk.files import COMPRESSIONS, read_blocks, read_utf8
from cslm.disk.outputs import output_file, output_folder
from cslm.disk.stream import Stream
from cslm.errors import InputError

CODECS = {".gz": gzip, ".GZ": gzip, ".bz2": bz2, ".xz": lzma}
CONTENT = "".join(f"café {n}\r\n" for n in np.random.default_rng(0).integers(999, size=300)).encode()


def packed(suffix, content):
    return CODECS[suffix].compress(content) if suffix in CODECS else content


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.mark.parametrize("suffix", [".txt", *CODECS])
@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_reading_undoes_compression_and_the_byte_order_mark(tmp_path, suffix, mark):
    path = tmp_path / f"données, a=1{suffix}"
    path.write_bytes(packed(suffix, mark + CONTENT[:100]) + packed(suffix, CONTENT[100:]))  # as `cat` joins
    assert read_utf8(path) == CONTENT
    for size in 1, 3, 1000:
        assert b"".join(read_blocks(path, size)) == CONTENT


@pytest.mark.parametrize("suffix", CODECS)
def test_a_truncated_or_misnamed_archive_is_refused(tmp_path, suffix):
    path, whole = tmp_path / f"text{suffix}", packed(suffix, CONTENT)
    for content in whole[:5], whole[: len(whole) // 2], whole[:-1], whole[:40] + whole[50:], CONTENT:
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"text{suffix}: truncated, or not compressed as named"):
            read_utf8(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "text: the file is empty"),
        (codecs.BOM_UTF8, "text: the file is empty"),
        ("a\nb\ncafé\n".encode("latin-1"), "text:3: not UTF-8"),
        ("a\ncafé".encode()[:-1], "text:2: not UTF-8"),
        ("a\n".encode("utf-16"), "text:1: not UTF-8"),
    ],
)
def test_what_is_not_text_is_refused(tmp_path, content, message):
    (tmp_path / "text").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_utf8(tmp_path / "text")


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="absent: no such file"):
        read_utf8(tmp_path / "absent")
    with pytest.raises(InputError, match="cannot be read"):
        read_utf8(tmp_path)


@pytest.mark.parametrize("suffix", [".txt", *CODECS])
def test_an_output_appears_at_the_end_compressed_as_named(tmp_path, suffix):
    path = tmp_path / "new" / f"out{suffix}"
    with output_file(path) as file:
        file.write(CONTENT)
        assert not path.exists()
    assert (CODECS[suffix].decompress if suffix in CODECS else bytes)(path.read_bytes()) == CONTENT
    assert names(tmp_path) == ["new", f"new/out{suffix}"]


@pytest.mark.parametrize("suffix", COMPRESSIONS)
def test_compression_is_undone_in_a_pipe_and_under_any_name(tmp_path, suffix):
    with output_file(path := tmp_path / f"out{suffix}") as file:
        file.write(CONTENT)
    assert len(path.read_bytes()) < len(CONTENT) and read_utf8(path) == CONTENT
    reader, writer = os.pipe()
    os.write(writer, path.read_bytes())
    os.close(writer)
    assert read_utf8(f"/dev/fd/{reader}") == read_utf8(path.rename(tmp_path / "bare")) == CONTENT
    os.close(reader)


def test_a_plain_file_needs_no_xopen(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xopen", None)
    with output_file(tmp_path / "text") as file:
        file.write(b"BZh is a word\n")
    assert read_utf8(tmp_path / "text") == b"BZh is a word\n"


@pytest.mark.parametrize("size", range(1, 9))
def test_a_stream_drops_byte_order_marks_wherever_they_are(tmp_path, size):
    text = "\ufeff\ufeffa，\n\ufeffb\t\ufeff\ufefb c\ufeff"
    (tmp_path / "text").write_text(text)
    assert b"".join(Stream(tmp_path / "text", size).blocks()).decode() == text.replace("\ufeff", "")


@pytest.mark.parametrize("name", ["old", "new", "new/deeper/out"])
def test_an_interrupted_output_changes_nothing(tmp_path, name):
    (tmp_path / "old").write_text("kept")
    with pytest.raises(KeyboardInterrupt), output_file(tmp_path / name) as file:
        file.write(CONTENT)
        raise KeyboardInterrupt
    assert names(tmp_path) == ["old"]
    assert (tmp_path / "old").read_text() == "kept"


def test_links_and_pipes_are_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    for name in "link", "pipe":
        with output_file(tmp_path / name) as file:
            file.write(b"words")
    assert os.read(reader, 99) == (tmp_path / "real").read_bytes() == b"words"
    os.close(reader)
    assert (tmp_path / "link").is_symlink() and (tmp_path / "pipe").is_fifo()


@pytest.mark.parametrize(("name", "message"), [(".", "is a folder"), ("file/out", "cannot be written")])
def test_an_impossible_output_is_refused(tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message), output_file(tmp_path / name):
        pytest.fail("the work began")


@pytest.fixture
def earlier(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/old").touch()
    return tmp_path / "out"


def test_a_folder_of_ours_is_replaced_whole(earlier):
    with output_folder(earlier, lambda _: True) as folder:
        (folder / "new").touch()
        assert names(earlier) == ["old"]
    assert names(earlier.parent) == ["out", "out/new"]


@pytest.mark.parametrize("name", ["out", "out/old"])
def test_other_files_are_not_replaced(earlier, name):
    with (
        pytest.raises(InputError, match="other files"),
        output_folder(earlier.parent / name, lambda _: False),
    ):
        pytest.fail("the work began")
    assert names(earlier.parent) == ["out", "out/old"]


def test_files_that_arrive_during_the_work_are_not_replaced(tmp_path):
    (tmp_path / "out").mkdir()
    with pytest.raises(InputError, match="other files"), output_folder(tmp_path / "out", lambda _: False):
        (tmp_path / "out/notes").touch()
    assert names(tmp_path) == ["out", "out/notes"]


def test_the_working_directory_is_not_replaced(earlier, monkeypatch):
    monkeypatch.chdir(earlier)
    with pytest.raises(InputError, match="name one inside it"), output_folder(".", lambda _: True):
        pytest.fail("the work began")


def test_an_interrupted_swap_puts_the_earlier_folder_back(earlier, monkeypatch):
    rename = Path.rename

    def interrupted(source, target):
        if (source / "new").exists():
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), output_folder(earlier, lambda _: True) as folder:
        (folder / "new").touch()
    assert names(earlier.parent) == ["out", "out/old"]


def test_a_file_that_the_shell_opened_is_added_to(tmp_path):
    (tmp_path / "log").write_bytes(b"earlier\n")
    with (tmp_path / "log").open("ab") as log, output_file(f"/dev/fd/{log.fileno()}") as file:
        file.write(b"later\n")
    assert (tmp_path / "log").read_bytes() == b"earlier\nlater\n"


@pytest.mark.parametrize("suffix", COMPRESSIONS)
def test_a_link_is_compressed_as_its_own_name_says(tmp_path, suffix):
    (tmp_path / f"link{suffix}").symlink_to("real")
    with output_file(tmp_path / f"link{suffix}") as file:
        file.write(CONTENT)
    assert (tmp_path / "real").read_bytes() != CONTENT == read_utf8(tmp_path / f"link{suffix}")


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="needs Linux's folder in memory")
def test_a_file_in_memory_is_no_pipe_but_a_descriptor_is_taken_for_one():
    with NamedTemporaryFile(dir="/dev/shm") as file:
        assert Stream(file.name).is_file
        assert not Stream(f"/dev/fd/{file.fileno()}").is_file
