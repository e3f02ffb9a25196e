"""Finding and reading files, which may be compressed."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import IO, Literal

from cslm.disk.reads import note_read
from cslm.errors import InputError

FilePath = str | os.PathLike[str]
Files = FilePath | Sequence[FilePath]

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")

# How their files start. xopen's own test would slow small commands, and takes the word "BZh" for bzip2.
_COMPRESSED = re.compile(rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd")


def paths_of(files: Files) -> list[FilePath]:
    """An option's one path or several, as a list."""
    paths = list(files) if isinstance(files, Iterable) and not isinstance(files, str) else [files]
    if others := [type(path).__name__ for path in paths if not isinstance(path, str | os.PathLike)]:
        raise InputError(f"a path is needed, not a {others[0]}; give the name of a file or folder")
    return paths


def can_be_read_again(path: FilePath) -> bool:
    """Whether it is a regular file, as one in /dev/shm is. A descriptor's name may share its position."""
    return Path(path).is_file() and not str(path).startswith(("/dev/std", "/dev/fd/"))


def _compression_of(path: FilePath) -> str | None:
    suffix = Path(path).suffix.lower()
    return suffix[1:] if suffix in COMPRESSIONS else None


@contextmanager
def open_binary(path: FilePath, mode: Literal["rb", "wb", "ab"]) -> Iterator[IO[bytes]]:
    """Open a file with the compression that its name gives or, for reading, that its first bytes show."""
    with Path(path).open(mode) as raw:
        compression = _compression_of(path)
        if not (compression or (isinstance(raw, BufferedReader) and _COMPRESSED.match(raw.peek()))):
            yield raw
            return
        from xopen import xopen

        with xopen(raw, mode, threads=0, format=compression) as file:  # threads would start other programs
            yield file


def read_blocks(path: FilePath, size: int = 1 << 24) -> Iterator[bytes]:
    """The file's bytes, decompressed and without a byte-order mark at the start, `size` at a time."""
    note_read(path)
    try:
        with open_binary(path, "rb") as file:
            block = file.read(max(size, 4)).removeprefix(codecs.BOM_UTF8)
            while block:
                yield block
                block = file.read(size)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; check the path") from None
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # each of xopen's decompressors has error classes of its own
        if reason := getattr(error, "strerror", None):
            raise InputError(f"{path}: cannot be read ({reason}); check the path") from None
        raise InputError(f"{path}: truncated, or not compressed as named ({error}); copy it again") from None


def file_in(folder: Path, *names: str) -> Path | None:
    """The first file of these `names` that the folder holds, compressed or not, or None."""
    paths = (folder / f"{name}{suffix}" for name in names for suffix in ("", *COMPRESSIONS))
    return next(filter(Path.is_file, paths), None)


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """The paths sorted with the numbers in their names as numbers, so that 2 comes before 10."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def files_in(folder: FilePath) -> list[Path]:
    """All the files in a folder and in its subfolders, sorted."""
    return sorted(filter(Path.is_file, Path(folder).rglob("*")))


def unpacked_size(path: FilePath) -> int:
    """How many bytes a file, or all those in a folder, hold once they are decompressed."""
    if Path(path).is_dir():
        return sum(map(unpacked_size, files_in(path)))
    return sum(map(len, read_blocks(path))) if _compression_of(path) else Path(path).stat().st_size


def check_utf8(data: bytes | bytearray | memoryview, path: FilePath, first_line: int = 1) -> None:
    """Refuse `data`, whole lines of the file from `first_line` on, unless it is UTF-8."""
    try:
        str(data, "utf-8")
    except UnicodeDecodeError as error:
        line = first_line + error.object.count(b"\n", 0, error.start)
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None


def read_utf8(path: FilePath) -> bytearray:
    """The bytes of a whole, non-empty UTF-8 file. They are writable, or numba would compile again."""
    data = bytearray()
    for block in read_blocks(path):
        data += block
    check_utf8(data, path)
    if not data:
        raise InputError(f"{path}: the file is empty; check the step that wrote it")
    return data
