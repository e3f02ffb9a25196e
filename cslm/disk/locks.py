"""Locks between processes. The system releases them, even after a kill -9."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path) -> Iterator[bool | None]:
    """Lock a file, made for the purpose, at once: True, False if another has it, None if there are no locks.

    Some network file systems have none. Outputs stay whole there too, since they are renamed into place.
    """
    with path.open("ab") as file:
        is_held: bool | None = True
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_held = os.fstat(file.fileno()).st_nlink > 0  # or its last holder has just removed this one
        except BlockingIOError:
            is_held = False
        except OSError:
            is_held = None
        try:
            yield is_held
        finally:
            if is_held is not False:
                path.unlink(missing_ok=True)
