"""The checksums of files. A large file's is noted in the user's cache, and holds while the file is unchanged.

Any write, and any other file in its place, gives a path a new `FileState`. A fault of the disk does not,
so a note lasts only a day. Whatever is wrong with the cache, the file is simply read.
"""

import hashlib
import os
import re
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from cslm.disk.reads import FileState

MAPPED_SUFFIX = ".table"  # of the files of `cslm.disk.mapped`
_LONGEST_HEADER = 1 << 16
_LARGE_FILE = 1 << 20  # bytes; a smaller one is read in a few milliseconds
_LIFETIME = 24 * 3600  # of a note, in seconds
_FINE_TICK, _COARSE_TICK = 0.05, 2.0  # the most seconds by which a file system's clock moves
_SHA256 = re.compile("[0-9a-f]{64}")


def checksum(path: Path, expected: str | None = None) -> str:
    """The file's SHA-256, in hexadecimal. A note alone never shows that it is not the `expected` one.

    The note may come from a faulty read, or from another container's file with the same path and state.
    """
    state = FileState.of(path)
    if state is None or state.size < _LARGE_FILE or _is_fresh(state):
        return _computed(path)
    return _remembered(path.resolve(), state, expected)


def member_checksum(path: Path, expected: str | None = None) -> str:
    """The SHA-256 of a stored folder's file. For a mapped file it covers the header, which has the CRCs."""
    if path.suffix != MAPPED_SUFFIX:
        return checksum(path, expected)
    with path.open("rb") as file:
        return hashlib.sha256(read_header(file.fileno())).hexdigest()


def read_header(descriptor: int) -> bytes:
    """The header of the mapped file that is open as `descriptor`, with the 8 bytes that give its length."""
    start = os.pread(descriptor, _LONGEST_HEADER, 0)
    return start[: 8 + int.from_bytes(start[:8], "little")]


def _is_fresh(state: FileState) -> bool:
    """Whether the file may be written again within the same tick, which would leave its state as it is."""
    tick = _FINE_TICK if state.changed % 10**9 else _COARSE_TICK
    return time.time() - state.changed / 1e9 < tick


def _computed(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=256)
def _remembered(path: Path, state: FileState, expected: str | None) -> str:
    try:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    except RuntimeError:  # a user without a home
        return _computed(path)
    note = cache / "cslm/checksums" / hashlib.sha256(os.fsencode(f"{path} {state}")).hexdigest()
    with suppress(OSError, ValueError):
        noted = note.read_text("ascii")
        if _SHA256.fullmatch(noted) and expected in (None, noted) and not _has_expired(note):
            return noted
    found = _computed(path)
    with suppress(OSError):
        note.parent.mkdir(0o700, parents=True, exist_ok=True)
        note.write_text(found, "ascii")
        for old in filter(_has_expired, note.parent.iterdir()):
            old.unlink()
    return found


def _has_expired(note: Path) -> bool:
    return abs(time.time() - note.stat().st_mtime) > _LIFETIME
