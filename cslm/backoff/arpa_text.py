"""The outline of an ARPA file, which is read once, in pieces: its header, and the sections of n-grams."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cslm.disk.files import FilePath, check_utf8
from cslm.errors import InputError

LOG10_ZERO = -99.0  # how ARPA files spell a probability of 0
# KenLM allows these two inside a word. Our text is split at them, so such a word gets a spelling of its own.
_VERTICAL_TAB, _FORM_FEED = "\N{SYMBOL FOR VERTICAL TABULATION}".encode(), "\N{SYMBOL FOR FORM FEED}".encode()
_PIECE_BYTES = 1 << 21

_DATA, _END = "\\data\\", "\\end\\"
_HEADING = re.compile(rb"\\(?:data\\|end\\|\d+-grams:)")
_COUNT = re.compile(r"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})")


class Piece(NamedTuple):
    """Whole lines of the file, each with its LF."""

    text: bytes
    lines: range


class ArpaText:
    """An ARPA file, with lines numbered from 0. Its header is read at once, and each `section` in turn.

    Args:
        path: The file's name, for messages.
        blocks: Its bytes, decompressed.
    """

    def __init__(self, path: FilePath, blocks: Iterable[bytes]) -> None:
        self.path = path
        self.heading, self.heading_line = "", 0  # the latest
        self._parts = self._headings_and_pieces(blocks)
        while self.heading != _DATA:  # a preamble may quote any other heading
            self._skip()
        self.counts = self._declared_counts()

    def error(
        self, line: int, cause: str, remedy: str = "correct the line or write the model again"
    ) -> InputError:
        """The error to raise for a `line`, counted from 0, with its `cause` and a `remedy`."""
        return InputError(f"{self.path}:{line + 1}: {cause}; {remedy}")

    def section(self, order: int) -> Iterator[Piece]:
        """The lines that list the n-grams of `order`."""
        self._expect(f"\\{order}-grams:")
        return self._pieces()

    def finish(self) -> None:
        """Check that the model ends after the last section."""
        self._expect(_END)
        for piece, is_heading in self._parts:
            if is_heading:
                raise self.error(
                    piece.lines[0], f"the model goes on after {_END}", "keep one model in a file"
                )

    def _expect(self, heading: str) -> None:
        if self.heading != heading:
            raise self.error(self.heading_line, f"the header calls for {heading} here, not {self.heading}")

    def _skip(self) -> None:
        for _ in self._pieces():
            pass

    def _pieces(self) -> Iterator[Piece]:
        """Those up to the next heading."""
        for piece, is_heading in self._parts:
            if is_heading:
                self.heading, self.heading_line = piece.text.strip().decode(), piece.lines[0]
                return
            yield piece

    def _declared_counts(self) -> list[int]:
        counts: list[int] = []
        for piece in self._pieces():
            for line, text in zip(piece.lines, map(str.strip, piece.text.decode().split("\n")), strict=False):
                if (match := _COUNT.fullmatch(text)) and int(match[1]) == len(counts) + 1:
                    counts.append(int(match[2]))
                elif text:
                    raise self.error(line, f"expected 'ngram {len(counts) + 1}=COUNT', not {excerpt(text)}")
        if not counts:
            raise self.error(self.heading_line, "expected 'ngram 1=COUNT' before this line")
        return counts

    def _headings_and_pieces(self, blocks: Iterable[bytes]) -> Iterator[tuple[Piece, bool]]:
        """The whole file, and whether each piece is a heading. A file that ends too soon is refused."""
        line, has_begun, has_ended = 0, False, False
        for lines in _whole_lines(blocks):
            is_cut = not lines.endswith(b"\n")
            for text, is_heading in _split_at_headings(lines + b"\n" if is_cut else lines):
                has_begun |= is_heading and text.strip() == _DATA.encode()
                has_ended |= is_heading and has_begun and text.strip() == _END.encode()
                if not text.isascii() and not is_cut:
                    check_utf8(text, self.path, line + 1)
                count = int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
                if has_ended or not is_cut:  # half a line would be called malformed, and not truncated
                    yield Piece(text, range(line, line + count)), is_heading
                line += count
        if not line:
            raise InputError(f"{self.path}: the file is empty; check the step that wrote it")
        if not has_begun:
            raise self.error(0, f"not an ARPA file, as no line reads {_DATA}", "name an ARPA model")
        if not has_ended:
            raise self.error(line - 1, f"the file stops before {_END}", "it is truncated: copy it again")


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut after an LF. A last line that has none comes alone."""
    held, size = [], 0
    for block in blocks:
        held.append(block.replace(b"\v", _VERTICAL_TAB).replace(b"\f", _FORM_FEED))
        size += len(block)
        if size >= _PIECE_BYTES and b"\n" in block:
            lines, end, rest = held.pop().rpartition(b"\n")
            yield b"".join([*held, lines, end])
            held, size = [rest], len(rest)
    lines, end, rest = b"".join(held).rpartition(b"\n")
    yield from filter(None, [lines + end, rest])


def _split_at_headings(lines: bytes) -> Iterator[tuple[bytes, bool]]:
    """The runs of `lines` between headings, and the headings, with whether each is one."""
    done = 0
    for match in _HEADING.finditer(lines) if b"\\" in lines else ():
        start, end = lines.rfind(b"\n", 0, match.start()) + 1, lines.index(b"\n", match.end()) + 1
        if lines[start:end].strip() == match[0]:
            yield lines[done:start], False
            yield lines[start:end], True
            done = end
    yield lines[done:], False


def excerpt(text: str) -> str:
    """A piece of the file, fit for a one-line message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
