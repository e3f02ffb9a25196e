"""Reading files that may be compressed."""

import codecs
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import IO, Any

from cslm.disk.reads import note_read
from cslm.errors import InputError

FilePath = str | os.PathLike[str]
Files = FilePath | Sequence[FilePath]

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")

# How their files start. A pipe has no name that would tell, and a plain file should not import xopen.
_COMPRESSED = re.compile(rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd")


def paths_of(files: Files) -> list[FilePath]:
    paths = list(files) if isinstance(files, Iterable) and not isinstance(files, str) else [files]
    for other in (path for path in paths if not isinstance(path, str | os.PathLike)):
        raise InputError(f"a path is needed, not a {type(other).__name__}; give the name of a file or folder")
    return paths


def opener_for(path: FilePath) -> Callable[..., Any]:
    """`open`, or its like for the compression that the name says."""
    suffix = Path(path).suffix.lower()
    return partial(_open_compressed, format=suffix[1:]) if suffix in COMPRESSIONS else open


def _open_compressed(file: FilePath | IO[bytes], mode: Any, format: str | None = None) -> IO[bytes]:
    from xopen import xopen

    return xopen(file, mode, threads=0, format=format)  # with threads, it would start other programs


def read_blocks(path: FilePath, size: int = 1 << 24) -> Iterator[bytes]:
    """The file's bytes, decompressed and without a byte-order mark at the start, `size` at a time."""
    note_read(path)
    try:
        with Path(path).open("rb") as raw, _decompressed(raw, path) as file:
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


def _decompressed(raw: BufferedReader, path: FilePath) -> IO[bytes]:
    if (opener := opener_for(path)) is not open:
        return opener(raw, "rb")
    return _open_compressed(raw, "rb") if _COMPRESSED.match(raw.peek()) else raw


def file_in(folder: Path, *names: str) -> Path | None:
    """The first of these that exists, compressed or not."""
    paths = (folder / f"{name}{suffix}" for name in names for suffix in ("", *COMPRESSIONS))
    return next(filter(Path.is_file, paths), None)


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    """Numbers in their names count as numbers."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def files_in(folder: FilePath) -> list[Path]:
    return sorted(filter(Path.is_file, Path(folder).rglob("*")))


def unpacked_size(path: FilePath) -> int:
    if Path(path).is_dir():
        return sum(map(unpacked_size, files_in(path)))
    return Path(path).stat().st_size if opener_for(path) is open else sum(map(len, read_blocks(path)))


def check_utf8(data: bytes | bytearray | memoryview, path: FilePath, first_line: int = 1) -> None:
    """Refuse `data`, whole lines of the file from `first_line` on, unless it is UTF-8."""
    try:
        str(data, "utf-8")
    except UnicodeDecodeError as error:
        line = first_line + error.object.count(b"\n", 0, error.start)
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None


def read_utf8(path: FilePath) -> bytearray:
    """A whole text file. It is writable because numba compiles again for read-only arrays."""
    data = bytearray()
    for block in read_blocks(path):
        data += block
    check_utf8(data, path)
    if not data:
        raise InputError(f"{path}: the file is empty; check the step that wrote it")
    return data
