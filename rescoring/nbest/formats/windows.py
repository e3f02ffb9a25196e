"""Cutting a file into windows of whole sentences, before anything is parsed."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from cslm.arrays.spans import cut_by_budget
from cslm.disk.files import FilePath, check_utf8
from cslm.disk.stream import PIECE, Stream
from cslm.errors import InputError
from rescoring.nbest.lists import LONGEST_LIST, too_long


class ScatteredLinesError(InputError):
    """A sentence has lines in two windows. Larger windows might bring them together."""


@dataclass(frozen=True, eq=False)
class LineWindow:
    """Whole lines of UTF-8. The last byte is a line feed, at which every scan in a kernel stops."""

    path: FilePath
    first_line: int
    data: np.ndarray  # uint8
    offsets: np.ndarray  # where each line starts, and the last one ends
    lacks_last_newline: bool  # as the file has it

    @classmethod
    def of(cls, buffer: bytearray, path: FilePath, first_line: int) -> Self:
        """The window that takes over `buffer`, whose lines are those of `path` from `first_line` on."""
        lacks_last_newline = not buffer.endswith(b"\n")
        if lacks_last_newline:
            buffer += b"\n"
        data = np.frombuffer(buffer, np.uint8)
        line_ends = [
            np.flatnonzero(data[start : start + PIECE] == ord("\n")) + (start + 1)
            for start in range(0, len(data), PIECE)
        ]
        offsets = np.concatenate([[0], *line_ends])
        for lines in cut_by_budget(offsets, PIECE):
            check_utf8(data.data[offsets[lines.start] : offsets[lines.stop]], path, first_line + lines.start)
        return cls(path, first_line, data, offsets, lacks_last_newline)

    def error(self, position: int, message: str) -> InputError:
        """An error in the line that holds this byte."""
        line = self.first_line + np.searchsorted(self.offsets, position, side="right") - 1
        return InputError(f"{self.path}:{line}: {message}")


def cut_windows(
    stream: Stream, window_bytes: int, last_start: Callable[[bytearray], int]
) -> Iterator[LineWindow]:
    """Windows of about `window_bytes`, and larger only where one sentence is.

    `last_start` takes the bytes read so far, and gives the place where their last sentence starts, or 0.
    """
    path, buffer, first_line, wanted = stream.path, bytearray(), 1, window_bytes
    for block in _of_bounded_lists(stream, max(1, min(window_bytes // 8, PIECE))):
        if len(buffer) + len(block) > wanted:
            if cut := last_start(buffer):
                rest = buffer[cut:]
                del buffer[cut:]
                window, buffer = LineWindow.of(buffer, path, first_line), rest
                first_line += len(window.offsets) - 1
                yield window
                del window  # or it would be held while the next one fills
            wanted = max(window_bytes, len(buffer) + len(buffer) // 8)
        buffer += block
    if buffer:
        yield LineWindow.of(buffer, path, first_line)


def _of_bounded_lists(stream: Stream, size: int) -> Iterator[bytes]:
    """The file's blocks. A list that is far too long is refused here, before it fills the memory."""
    sentence, lines = b"", 0
    for block in stream.blocks(size):
        end = block.rfind(b"\n")
        last = block[block.rfind(b"\n", 0, end) + 1 : end].partition(b"|||")[0].strip()
        sentence, lines = last, lines + block.count(b"\n" + last) if last and last == sentence else 0
        if lines > LONGEST_LIST:
            raise stream.error(None, too_long(sentence.decode(errors="replace")[:40]))
        yield block


def last_sentence_start(buffer: bytearray) -> int:
    """Where the lines with the last id begin, by bisection: more of them may follow in the file."""
    if b"|||" not in buffer:  # blank lines, or another kind of file, which parsing will refuse
        return buffer.rfind(b"\n") + 1

    def line_before(position: int) -> int:
        separator = max(0, buffer.rfind(b"|||", 0, position))
        return buffer.rfind(b"\n", 0, separator) + 1

    def id_before(position: int) -> bytearray:
        start = line_before(position)
        return buffer[start : buffer.find(b"|||", start)].strip()

    last_id = id_before(len(buffer))
    return line_before(bisect_left(range(len(buffer)), True, key=lambda at: id_before(at) == last_id))
