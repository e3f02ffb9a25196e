"""A text file, read once from start to end, so that it may be a pipe."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from itertools import chain
from operator import itemgetter

from cslm.disk.files import FilePath, can_be_read_again, check_utf8, read_blocks
from cslm.errors import InputError

PIECE = 1 << 18  # bytes handled at once: temporaries stay small, and in the cache
LONGEST_LINE, LONGEST_JSON = 1 << 20, 1 << 29  # bytes


class Stream:
    """An open text file. Its first block, `head`, may be looked at before one method reads the whole."""

    def __init__(self, path: FilePath, block_bytes: int = PIECE) -> None:
        self.path, self.longest_line = path, LONGEST_LINE
        self.is_file = can_be_read_again(path)
        blocks = filter(None, _without_byte_order_marks(read_blocks(path, block_bytes)))
        self.head = next(blocks, b"")  # enough to recognise a format by
        self._blocks = self._bounded(chain([self.head], blocks))
        if b"\n" not in self.head.strip() and self.head.strip().count(b"\r") > (b"\n" in self.head):
            raise self.error(1, "lines end in a bare carriage return; save it with LF or CRLF line ends")

    def blocks(self, size: int = PIECE) -> Iterator[bytes]:
        """The content, without byte-order marks, in blocks of at most `size` bytes."""
        return (block[start : start + size] for block in self._blocks for start in range(0, len(block), size))

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """The number and bytes of each line that is not blank, without white space at its end."""
        return filter(itemgetter(1), self.all_lines())

    def all_lines(self) -> Iterator[tuple[int, bytes]]:
        """Like `lines`, but with the blank ones."""
        runs = (run.removesuffix(b"\n").split(b"\n") for _, run in self.runs())
        return enumerate(map(bytes.rstrip, chain.from_iterable(runs)), 1)

    def runs(self) -> Iterator[tuple[int, bytes]]:
        """Blocks of whole lines, checked to be UTF-8, each after the number of its first line."""
        number = 1
        for run in filter(None, _whole_lines(self._blocks)):
            check_utf8(run, self.path, number)
            yield number, run
            number += run.count(b"\n")

    def whole(self) -> bytearray:
        """The whole content, checked to be UTF-8, for a JSON document."""
        data, self.longest_line = bytearray(), LONGEST_JSON
        for block in self._blocks:
            data += block
            if len(data) > LONGEST_JSON:
                raise self.error(None, f"is larger than {LONGEST_JSON >> 20} MB; split it, or use JSON Lines")
        check_utf8(data, self.path)
        return data

    def rewrite(self, change: Callable[[bytes], bytes]) -> None:
        """Have `change` applied to each line as it is read."""
        self._blocks = (b"\n".join(map(change, run.split(b"\n"))) for run in _whole_lines(self._blocks))

    def error(self, line: int | None, message: str) -> InputError:
        """The error to raise, with this `message`, for a line or for the whole file."""
        return InputError(f"{self.path}:{line}: {message}" if line else f"{self.path}: {message}")

    def _bounded(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        line, length = 1, 0
        for block in blocks:
            end = block.find(b"\n")
            length += len(block) if end < 0 else end
            if length > self.longest_line:
                raise self.error(
                    line,
                    f"is longer than {self.longest_line >> 20} MB, the most for a line; check its line ends",
                )
            if end >= 0:
                line, length = line + block.count(b"\n"), len(block) - block.rfind(b"\n") - 1
            yield block


def _without_byte_order_marks(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Drop the marks wherever they are: `cat` and `paste` leave that of each file that they join."""
    held = b""  # what may be the start of a mark that the next block ends
    for block in blocks:
        block, held = held + block, b""
        if BOM_UTF8[:1] in block:  # one byte is found many times faster than three
            block = block.replace(BOM_UTF8, b"")
            if block.endswith((BOM_UTF8[:1], BOM_UTF8[:2])):
                cut = block.rindex(BOM_UTF8[:1])
                block, held = block[:cut], block[cut:]
        yield block
    yield held


def _whole_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    pending: list[bytes] = []
    for block in blocks:
        run, newline, rest = block.rpartition(b"\n")
        if newline:
            yield b"".join([*pending, run, newline])
            pending.clear()
        pending.append(rest)
    yield b"".join(pending)
