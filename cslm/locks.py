"""Locks between processes. The system releases them, even after a kill -9."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path) -> Iterator[bool | None]:
    """Lock a folder or a .lock file at once: True, False if another has it, None if there are no locks.

    Some network file systems have none. Outputs stay whole there too, since they are renamed into place.
    """
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT if path.suffix == ".lock" else os.O_RDONLY, 0o666)
    try:
        is_held: bool | None = True
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            is_held = False
        except OSError:
            is_held = None
        yield is_held
    finally:
        os.close(descriptor)
