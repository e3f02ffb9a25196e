"""Outputs that appear whole or not at all: each is drafted beside its place, and then renamed."""

import errno
import glob
import os
import re
import secrets
import shutil
import stat
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO

from cslm.disk.files import FilePath, open_binary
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
        failed = Path(error.filename or folder)
        if not (failed.is_relative_to(folder.parent) or folder.is_relative_to(failed)):  # so it is an input
            raise InputError(f"{error.filename}: {error.strerror}; check the path") from None
        raise unwritable(output, error) from None


def hidden_stem(target: Path) -> str:
    """How the names of `target`'s drafts start. A long name is cut, and a hash keeps it distinct."""
    name = target.name
    return f".{name}." if len(name) <= 40 else f".{name[:40]}{zlib.crc32(os.fsencode(name)):08x}."


def unwritable(path: FilePath, error: OSError) -> InputError:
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
    _remove_abandoned_drafts(target)


@contextmanager
def scratch_folder(output: FilePath) -> Iterator[Path]:
    """A hidden folder for a job's temporary files, beside its `output`, or in TMPDIR if that is a pipe.

    It is gone after the block, or after the next such block if the job is killed.
    """
    if is_written_in_place(output) and not Path(output).is_dir():
        output = Path(tempfile.gettempdir(), "cslm-scratch")
    _remove_abandoned_drafts(Path(os.path.realpath(output)))  # first, since they may fill the disk
    with _staged(output) as (_, folder):
        yield folder


def _remove_abandoned_drafts(target: Path) -> None:
    for draft in target.parent.glob(f"{glob.escape(hidden_stem(target))}????????.partial"):
        _remove_if_abandoned(draft)


def _remove_if_abandoned(draft: Path) -> None:
    """Remove a draft that a killed job has left. A new one is spared, as it may not be locked yet."""
    with suppress(OSError):
        if time.time() > draft.stat().st_mtime + _NEW_DRAFT_SECONDS:
            with locked(draft.with_suffix(".lock"), wait=False) as is_free:
                if is_free:
                    shutil.rmtree(draft)


def is_written_in_place(path: FilePath) -> bool:
    """A pipe or a device must not be replaced, nor a file that the shell has opened with >>."""
    return bool(_DESCRIPTOR.fullmatch(str(path))) or (Path(path).exists() and not Path(path).is_file())


@contextmanager
def output_file(path: FilePath) -> Iterator[IO[bytes]]:
    """A file, compressed as its name says, that replaces `path` only if the block succeeds."""
    if Path(path).is_dir():
        raise InputError(f"{path}: is a folder; name a file to write")
    if is_written_in_place(path):
        try:
            with _opened_in_place(path) as file:
                yield file
        except BrokenPipeError:
            raise
        except OSError as error:
            raise unwritable(path, error) from None
        return
    with _staged(path) as (target, draft):
        written = draft / Path(path).name  # a link's own name chooses the compression
        with open_binary(written, "wb") as file:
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


def _opened_in_place(path: FilePath) -> AbstractContextManager[IO[bytes]]:
    """A descriptor is shared: opened anew, its file would lose our output to the shell's next command."""
    if not (named := _DESCRIPTOR.fullmatch(str(path))):
        return open_binary(path, "ab")
    return os.fdopen(int(named[2] or {"out": 1, "err": 2}[named[1]]), "wb", closefd=False)


def write_lines(path: FilePath, lines: Iterable[str]) -> None:
    """Write each string as a line of UTF-8, through `output_file`."""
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
    """Yield an empty folder, which replaces `path` only if the block succeeds.

    Args:
        path: Where the folder is to be.
        is_ours: Tells whether a folder that is already there is an earlier output, and so may be replaced.
    """
    with _staged(path) as (target, draft):
        check_replaceable(path, is_ours)
        yield draft
        check_replaceable(path, is_ours)
        check_not_read(target)
        if not target.exists():
            draft.rename(target)
            return
        _keep_permissions(target, draft)
        with _staged(path) as (_, aside):
            try:
                target.rename(aside / "previous")
                draft.rename(target)
            finally:
                if not target.exists():
                    (aside / "previous").rename(target)
