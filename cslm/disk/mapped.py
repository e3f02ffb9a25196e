"""Flat arrays in a safetensors file that is memory-mapped, so that processes share its pages.

Its header has a CRC-32 of each array, which is ten times as quick to check as a SHA-256.
A folder's manifest then needs a checksum of the header alone.
"""

import json
import mmap
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate, count
from pathlib import Path
from typing import IO

import numpy as np

from cslm.disk.checksums import read_header
from cslm.runtime.threads import in_order

try:
    from isal.isal_zlib import crc32
except ImportError:  # it is built for x86 and ARM only; zlib's is the same sum, and four times slower
    from zlib import crc32

Layout = dict[str, tuple[str, int]]  # each array's type and length; no type is wider than one before it
BlockTest = Callable[[str, int, np.ndarray], bool]  # takes an array's name, a place, and the items from there

_TYPE_NAMES = {"int32": "I32", "float32": "F32", "uint16": "U16", "uint8": "U8"}
_TYPES = {name: dtype for dtype, name in _TYPE_NAMES.items()}
_READ_BYTES = 1 << 19  # at a time, so that they are still in the cache when they are checked
_BLOCKS_KEPT = 8


class MappedFile:
    """The arrays of the file `path`, unchecked. Raises ValueError if its header or its size is wrong.

    It stays usable if the file is renamed, replaced or deleted.
    """

    def __init__(self, path: Path, writable: bool = False) -> None:
        self.path, self._descriptor = path, os.open(path, os.O_RDWR if writable else os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        header = read_header(self._descriptor)
        self.layout, self.notes = _parsed(header)
        *starts, size = accumulate(_sizes(self.layout), initial=len(header))
        if header != _header(self.layout, self.notes) or os.fstat(self._descriptor).st_size != size:
            raise ValueError("the header does not describe the file")
        self._starts = dict(zip(self.layout, starts, strict=True))
        # A private map shares the pages that it only reads, and more file systems allow it.
        mode = () if writable else (mmap.MAP_PRIVATE, mmap.PROT_READ)
        self._map = mmap.mmap(self._descriptor, 0, *mode)
        self.arrays = {
            name: np.frombuffer(self._map, dtype, length, self._starts[name])
            for name, (dtype, length) in self.layout.items()
        }
        self._header, self._blocks = header, count(1)
        self._checked: tuple[int, int] | None = None  # the file's size and time when it last passed

    def __len__(self) -> int:
        return len(self._map)

    def is_intact(self, test: BlockTest) -> bool:
        """Whether each array has its checksum, and each block of it passes the `test`.

        The file is read the first time, and again whenever something has written into it.
        """
        status = os.fstat(self._descriptor)
        if self._checked != (status.st_size, status.st_mtime_ns):
            if status.st_size != len(self) or read_header(self._descriptor) != self._header:
                return False
            if self.checksums(test) != self.notes["crc32"]:
                return False
            self._checked = status.st_size, status.st_mtime_ns
        return True

    def is_at(self, path: Path) -> bool:
        return path.exists() and os.path.samestat(path.stat(), os.fstat(self._descriptor))

    def after_block(self) -> None:
        """Call this in a pass over the arrays. It now and then unloads their pages, which count as memory."""
        if next(self._blocks) % _BLOCKS_KEPT == 0:
            self.unload()

    def unload(self) -> None:
        self._map.madvise(mmap.MADV_DONTNEED)

    def checksums(self, test: BlockTest) -> str:
        """Each array's CRC-32, as the header spells them. An array that fails the `test` gets "unsound".

        Reading, unlike mapping, takes no memory and turns a fault of the disk into an exception.
        """

        def checksum(name: str) -> str:
            (dtype, length), crc = self.layout[name], 0
            room = np.empty(_READ_BYTES, np.uint8).view(dtype)
            for first in range(0, length, len(room)):
                block = room[: length - first]
                size = os.preadv(self._descriptor, [block.data], self._starts[name] + first * room.itemsize)
                if size < block.nbytes or not test(name, first, block):
                    return "unsound"
                crc = crc32(block.data, crc)
            return f"{crc:08x}"

        return " ".join(in_order(checksum, self.layout, None))


def write_mapped_file(
    path: Path, layout: Layout, notes: Mapping[str, str], blocks: Iterable[np.ndarray]
) -> None:
    """Write the arrays of `layout`, whose items are the `blocks` end to end. `notes` go into the header."""
    with _new_file(path, layout, notes) as file:
        file.writelines(block.data for block in blocks)


@contextmanager
def new_mapped_file(path: Path, layout: Layout, notes: Mapping[str, str]) -> Iterator[MappedFile]:
    """Create a file with the arrays of `layout`, all zeros, and yield it mapped, to fill in any order."""
    with _new_file(path, layout, notes) as file:
        # Real zeros take their room on the disk now. A full one would kill a writer to mapped pages.
        size = layout_bytes(layout)
        file.writelines(bytes(min(_READ_BYTES, size - done)) for done in range(0, size, _READ_BYTES))
        file.flush()
        yield (mapped := MappedFile(path, writable=True))
        mapped.unload()


def layout_bytes(layout: Layout) -> int:
    return sum(_sizes(layout))


@contextmanager
def _new_file(path: Path, layout: Layout, notes: Mapping[str, str]) -> Iterator[IO[bytes]]:
    """Yield the file after its header, and then record the checksums of what follows."""
    path.unlink(missing_ok=True)  # which leaves it whole for whoever has it mapped
    with path.open("wb") as file:
        file.write(_header(layout, {**notes, "crc32": " ".join(["0" * 8] * len(layout))}))
        yield file
        file.flush()
        file.seek(0)
        file.write(_header(layout, {**notes, "crc32": MappedFile(path).checksums(lambda *_: True)}))


def _sizes(layout: Layout) -> list[int]:
    return [np.dtype(dtype).itemsize * length for dtype, length in layout.values()]


def _header(layout: Layout, notes: Mapping[str, str]) -> bytes:
    entries: dict[str, object] = {"__metadata__": notes}
    offsets = list(accumulate(_sizes(layout), initial=0))
    for at, (name, (dtype, length)) in enumerate(layout.items()):
        entries[name] = {"dtype": _TYPE_NAMES[dtype], "shape": [length], "data_offsets": offsets[at : at + 2]}
    text = json.dumps(entries).encode()
    text += b" " * (-(8 + len(text)) % 64)  # so that the arrays are aligned
    return len(text).to_bytes(8, "little") + text


def _parsed(header: bytes) -> tuple[Layout, dict[str, str]]:
    try:
        entries = json.loads(header[8:])
        notes = {**entries.pop("__metadata__")}
        notes["crc32"] = str(notes["crc32"])
        return {name: (_TYPES[each["dtype"]], int(each["shape"][0])) for name, each in entries.items()}, notes
    except (AttributeError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError("the header is not that of mapped arrays") from error
