"""Reading files that may be compressed, and writing outputs that appear whole or not at all."""

import bz2
import codecs
import gzip
import lzma
import os
import secrets
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from cslm.errors import InputError

FilePath = str | os.PathLike[str]

_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": partial(gzip.open, compresslevel=3),  # the default level writes several times slower
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def _opener(path: FilePath) -> Callable[..., Any]:
    return _OPENERS.get(Path(path).suffix.lower(), open)


def read_blocks(path: FilePath, size: int = 1 << 24) -> Iterator[bytes]:
    """The file's bytes, decompressed and without a byte-order mark, `size` at a time."""
    try:
        with _opener(path)(path, "rb") as file:
            block = file.read(max(size, 4)).removeprefix(codecs.BOM_UTF8)
            while block:
                yield block
                block = file.read(size)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; check the path") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"{path}: cannot be read ({reason}); check the path") from None
        raise InputError(f"{path}: truncated, or not compressed as named ({error}); copy it again") from None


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


@contextmanager
def _staged(path: FilePath) -> Iterator[tuple[Path, Path]]:
    """The real place of `path`, and a hidden folder beside it that is gone afterwards."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.partial")
    try:
        new_parents = [parent for parent in target.parents if not parent.exists()]
        try:
            draft.mkdir(parents=True)
            yield target, draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            with suppress(OSError):  # only a failure leaves them empty
                for parent in new_parents:
                    parent.rmdir()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}); choose another place") from None


@contextmanager
def output_file(path: FilePath) -> Iterator[IO[bytes]]:
    """A file, compressed as its name says, that replaces `path` only if the block succeeds."""
    if Path(path).is_dir():
        raise InputError(f"{path}: is a folder; name a file to write")
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device must not be replaced
        with _opener(path)(path, "wb") as file:
            yield file
        return
    with _staged(path) as (target, draft):
        written = draft / target.name  # gzip records the name, and archivers unpack to it
        with _opener(path)(written, "wb") as file:
            yield file
        written.replace(target)


@contextmanager
def output_folder(path: FilePath, is_ours: Callable[[Path], bool]) -> Iterator[Path]:
    """A folder that replaces `path` only if the block succeeds.

    An existing folder must be empty or pass `is_ours`, so that a slip cannot delete a user's files.
    """

    def check_replaceable(target: Path) -> None:
        if target.exists() and not (target.is_dir() and (not any(target.iterdir()) or is_ours(target))):
            raise InputError(f"{path}: exists and holds other files; name a new or empty folder")

    with _staged(path) as (target, draft):
        if target == Path.cwd() or target.is_mount():
            raise InputError(f"{path}: this folder cannot be replaced as a whole; name one inside it")
        check_replaceable(target)
        yield draft
        check_replaceable(target)
        if target.exists():
            with _staged(path) as (_, aside):
                try:
                    target.rename(aside / "previous")
                    draft.rename(target)
                finally:
                    if not target.exists():
                        (aside / "previous").rename(target)
        else:
            draft.rename(target)
