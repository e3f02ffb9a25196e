"""Arrays that are too large for memory, in temporary files that have no name and so outlive no process."""

import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike

from cslm.disk.outputs import unwritable

_TAKEN_AT_ONCE = 1 << 18


class Column:
    """A flat array that is read and written in parts, from any thread.

    It is not mapped, since mapped pages count as the process's memory, and crash it on a full disk.

    Args:
        dtype: Of the items.
        folder: Where its file is, or None to keep it in memory.
    """

    def __init__(self, dtype: DTypeLike, folder: Path | None) -> None:
        self.dtype = np.dtype(dtype)
        self._folder, self._length, self._lock = folder, 0, Lock()
        with self._writing():
            self._file: Any = TemporaryFile(dir=folder) if folder else BytesIO()  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self._length)
        items = np.empty(max(stop - start, 0), self.dtype)
        self._read(start * self.dtype.itemsize, items.view(np.uint8).data)
        return items

    def item(self, row: int) -> Any:
        return self[row : row + 1].item()

    def take(self, rows: np.ndarray) -> np.ndarray:
        """The items in these `rows`, which must never descend."""
        items, done = np.empty(len(rows), self.dtype), 0
        while done < len(rows):
            first = rows[done]
            last = first + min(rows[-1] - first, _TAKEN_AT_ONCE)
            stop = int(rows.searchsorted(last, "right"))
            items[done:stop] = self[first : last + 1][rows[done:stop] - first]
            done = stop
        return items

    def write(self, start: int, items: np.ndarray) -> None:
        """Put `items` in the rows from `start` on. The column grows as needed."""
        items = np.ascontiguousarray(items, self.dtype)
        with self._lock, self._writing():
            self._file.seek(start * self.dtype.itemsize)
            self._file.write(items)
            self._file.flush()
            self._length = max(self._length, start + len(items))

    def append(self, items: np.ndarray) -> None:
        self.write(self._length, items)

    def _read(self, place: int, room: memoryview) -> None:
        if self._folder:
            # Forked processes share a file's position, so that is not used. One call reads 2 GB at most.
            while room and (size := os.preadv(self._file.fileno(), [room], place)):
                place, room = place + size, room[size:]
        else:
            with self._lock:
                self._file.seek(place)
                self._file.readinto(room)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise unwritable(f"temporary files in {self._folder}", error) from None


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # after a full disk, closing tries to write again
        file.close()
