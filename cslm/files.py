"""Reading files that may be compressed, and writing outputs that appear whole or not at all."""

import bz2
import codecs
import errno
import glob
import gzip
import lzma
import os
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from cslm.errors import InputError
from cslm.locks import locked

FilePath = str | os.PathLike[str]
Files = FilePath | Sequence[FilePath]

_NEW_DRAFT_SECONDS = 1
_DESCRIPTOR = re.compile(r"/dev/std(out|err)|(?:/dev|/proc/self)/fd/(\d{1,9})")
_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": partial(gzip.open, compresslevel=3),  # the default level writes several times slower
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
COMPRESSIONS = tuple(_OPENERS)


def paths_of(files: Files) -> list[FilePath]:
    paths = list(files) if isinstance(files, Iterable) and not isinstance(files, str) else [files]
    for other in (path for path in paths if not isinstance(path, str | os.PathLike)):
        raise InputError(f"a path is needed, not a {type(other).__name__}; give the name of a file or folder")
    return paths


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
    return Path(path).stat().st_size if _opener(path) is open else sum(map(len, read_blocks(path)))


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
def hidden_folder(folder: Path, output: FilePath) -> Iterator[None]:
    """A folder in which to prepare `output`. It and any parents made for it are removed if left empty."""
    try:
        new_parents = [parent for parent in folder.parents if not parent.exists()]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            yield
        finally:
            for made in (folder, *new_parents):
                with suppress(OSError):
                    made.rmdir()
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.filename and not _is_near(Path(error.filename), folder):
            raise InputError(f"{error.filename}: {error.strerror}; check the path") from None
        raise _unwritable(output, error) from None


def hidden_stem(target: Path) -> str:
    """How the names of an output's drafts start: short, and yet its own."""
    name = target.name
    return f".{name}." if len(name) <= 40 else f".{name[:40]}{zlib.crc32(os.fsencode(name)):08x}."


def _is_near(path: Path, folder: Path) -> bool:
    return path.is_relative_to(folder.parent) or folder.is_relative_to(path)


def _unwritable(path: FilePath, error: OSError) -> InputError:
    remedy = "free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "choose another place"
    return InputError(f"{path}: cannot be written ({error.strerror}); {remedy}")


@contextmanager
def _staged(path: FilePath) -> Iterator[tuple[Path, Path]]:
    """The real place of `path`, and a hidden folder beside it that is gone afterwards."""
    target = Path(path).resolve()
    draft = target.with_name(f"{hidden_stem(target)}{secrets.token_hex(4)}.partial")
    with hidden_folder(draft, path), locked(draft.with_suffix(".lock")):
        try:
            yield target, draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    for other in target.parent.glob(f"{glob.escape(hidden_stem(target))}????????.partial"):
        _remove_if_abandoned(other)


def _remove_if_abandoned(draft: Path) -> None:
    """As by a job that was killed. A new draft may not be locked yet."""
    with suppress(OSError):
        if time.time() > draft.stat().st_mtime + _NEW_DRAFT_SECONDS:
            with locked(draft.with_suffix(".lock")) as is_free:
                if is_free:
                    shutil.rmtree(draft)


@contextmanager
def output_file(path: FilePath) -> Iterator[IO[bytes]]:
    """A file, compressed as its name says, that replaces `path` only if the block succeeds."""
    if Path(path).is_dir():
        raise InputError(f"{path}: is a folder; name a file to write")
    # A pipe or a device must not be replaced, nor a file that the shell has opened with >>.
    if _DESCRIPTOR.fullmatch(str(path)) or (Path(path).exists() and not Path(path).is_file()):
        try:
            with _opened_in_place(path) as file:
                yield file
        except BrokenPipeError:
            raise
        except OSError as error:
            raise _unwritable(path, error) from None
        return
    with _staged(path) as (target, draft):
        written = draft / target.name  # gzip records the name, and archivers unpack to it
        with _opener(path)(written, "wb") as file:
            yield file
        written.replace(target)


def _opened_in_place(path: FilePath) -> IO[bytes]:
    """A descriptor is shared: opened anew, its file would lose our output to the shell's next command."""
    if not (named := _DESCRIPTOR.fullmatch(str(path))):
        return _opener(path)(path, "ab")
    return os.fdopen(int(named[2] or {"out": 1, "err": 2}[named[1]]), "wb", closefd=False)


def write_lines(path: FilePath, lines: Iterable[str]) -> None:
    with output_file(path) as file:
        file.writelines(f"{line}\n".encode() for line in lines)


def check_replaceable(path: FilePath, is_ours: Callable[[Path], bool]) -> None:
    """An existing folder must be empty or pass `is_ours`, so that a slip cannot delete a user's files."""
    target = Path(path).resolve()
    if target == Path.cwd() or target.is_mount():
        raise InputError(f"{path}: this folder cannot be replaced as a whole; name one inside it")
    if target.exists() and not (target.is_dir() and (not any(target.iterdir()) or is_ours(target))):
        raise InputError(f"{path}: exists and holds other files; name a new or empty folder")


@contextmanager
def output_folder(path: FilePath, is_ours: Callable[[Path], bool]) -> Iterator[Path]:
    """A folder that replaces `path`, if that may be replaced, only if the block succeeds."""
    with _staged(path) as (target, draft):
        check_replaceable(path, is_ours)
        yield draft
        check_replaceable(path, is_ours)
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
