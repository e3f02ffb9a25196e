"""Outputs that appear whole or not at all: each is drafted beside its place, and then renamed."""

import errno
import glob
import os
import re
import secrets
import shutil
import stat
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from cslm.disk.files import FilePath, opener_for
from cslm.disk.guard import check_not_read
from cslm.disk.locks import locked
from cslm.errors import InputError

_NEW_DRAFT_SECONDS = 1
_DESCRIPTOR = re.compile(r"/dev/std(out|err)|(?:/dev|/proc/self)/fd/(\d{1,9})")


@contextmanager
def hidden_folder(folder: Path, output: FilePath) -> Iterator[None]:
    """A folder in which to prepare `output`. It and any parents made for it are removed if left empty."""
    try:
        new_parents = [parent for parent in folder.parents if not parent.exists()]
        try:
            # What replaces an output stays private until it has that output's permissions.
            folder.mkdir(0o700 if Path(output).exists() else 0o777, parents=True, exist_ok=True)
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
    target = Path(os.path.realpath(path))
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"{path}: is write-protected; name another place, or allow writing to it")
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
            with locked(draft.with_suffix(".lock"), wait=False) as is_free:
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
        written = draft / target.name
        with opener_for(path)(written, "wb") as file:
            yield file
        check_not_read(target)
        _keep_permissions(target, written)
        written.replace(target)


def _keep_permissions(old: Path, new: Path) -> None:
    """Give `new` the mode, owner and group of what it replaces, and do the same for the files in a folder."""
    if not old.exists() or old.is_dir() != new.is_dir():
        return
    for child in new.iterdir() if new.is_dir() else ():
        _keep_permissions(old / child.name, child)
    status = old.stat()
    for owner in (-1, status.st_uid):  # only root may change the owner
        with suppress(OSError):
            os.chown(new, owner, status.st_gid)
    mode = stat.S_IMODE(status.st_mode)
    with suppress(OSError):  # some file systems have no modes
        new.chmod(mode if new.stat().st_gid == status.st_gid else mode & ~stat.S_IRWXG)


def _opened_in_place(path: FilePath) -> IO[bytes]:
    """A descriptor is shared: opened anew, its file would lose our output to the shell's next command."""
    if not (named := _DESCRIPTOR.fullmatch(str(path))):
        return opener_for(path)(path, "ab")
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
        check_not_read(target)
        if target.exists():
            _keep_permissions(target, draft)
            with _staged(path) as (_, aside):
                try:
                    target.rename(aside / "previous")
                    draft.rename(target)
                finally:
                    if not target.exists():
                        (aside / "previous").rename(target)
        else:
            draft.rename(target)
