"""The files that a job has read, and whether each is still as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, Self


class FileState(NamedTuple):
    """Any write changes this state. A modification time can be set back, but the change time cannot."""

    inode: int
    size: int
    modified: int
    changed: int

    @classmethod
    def of(cls, path: Path) -> Self | None:
        """The state of a regular file, or None for anything else."""
        with suppress(OSError):
            status = path.stat()
            if path.is_file():
                return cls(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return None


_read: ContextVar[dict[Path, FileState] | None] = ContextVar("files read", default=None)


@contextmanager
def tracked_reads() -> Iterator[dict[Path, FileState]]:
    """The real path of each file that is read in this block, and its state when it was first opened."""
    outer = _read.get()
    files: dict[Path, FileState] = {}
    token = _read.set(files)
    try:
        yield files
    finally:
        _read.reset(token)
        if outer is not None:
            outer.update(files | outer)


def note_read(path: str | os.PathLike[str]) -> None:
    """Tell `tracked_reads`, if it is active, that this file is being read."""
    files = _read.get()
    if files is not None and (state := FileState.of(Path(path))):
        files.setdefault(Path(path).resolve(), state)
