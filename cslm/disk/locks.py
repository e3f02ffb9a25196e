"""Locks between processes. The operating system releases them, even after a kill -9."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[bool | None]:
    """Hold a lock for the length of a block.

    Args:
        path: The lock file. It and its folder are made if need be, and the file is removed afterwards.
        wait: Whether to wait for another job that holds the lock.

    Yields:
        True if this job holds the lock, False if another does and `wait` is off, and None on a file system
        that has no locks. Outputs stay whole there too, since they are renamed into place.
    """
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        is_held: bool | None = True
        try:
            # A soft lock is only a file, which a job that is killed on another node leaves for ever.
            stack.enter_context(FileLock(path, blocking=wait, fallback_to_soft=False))
        except Timeout:
            is_held = False
        except OSError as error:
            if error.filename:  # it is the file that failed, and not the locking
                raise
            is_held = None
        if is_held is not False:
            # filelock leaves the file. It is safe to remove before the release: waiting jobs open it anew.
            stack.callback(path.unlink, missing_ok=True)
        yield is_held
