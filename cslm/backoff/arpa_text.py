"""The syntax of an ARPA file: its header, its sections, and the fields of their lines."""

import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, pairwise
from typing import NamedTuple

import numpy as np

from cslm.arrays.spans import word_spans
from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath, check_utf8
from cslm.errors import InputError

LOG10_ZERO = -99.0  # how ARPA files spell a probability of 0
_ROUNDING = 1e-4  # a probability of 1 may come out as a log just above 0
_LARGEST = 1e30  # sums of larger logs could overflow float32
# KenLM allows these two inside a word. Our text is split at them, so such a word gets a spelling of its own.
_VERTICAL_TAB, _FORM_FEED = "\N{SYMBOL FOR VERTICAL TABULATION}".encode(), "\N{SYMBOL FOR FORM FEED}".encode()

_DATA, _END = "\\data\\", "\\end\\"
_HEADING = re.compile(rb"\\(?:data\\|end\\|\d+-grams:)")
_COUNT = re.compile(r"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})")


class Section(NamedTuple):
    """The part of the file that lists the n-grams of one order."""

    order: int
    declared_count: int
    lines: range  # those below the heading


class Entries(NamedTuple):
    """N-grams of one order, as the file lists them."""

    lines: np.ndarray
    words: Strings  # `order` for each n-gram
    log10_probs: np.ndarray
    log10_backoffs: np.ndarray


class ArpaText:
    """An ARPA file in memory, with lines numbered from 0. Spaces and tabs separate the fields.

    Args:
        path: The file's name, for messages.
        blocks: Its bytes, decompressed.
    """

    def __init__(self, path: FilePath, blocks: Iterable[bytes]) -> None:
        self.path = path
        content = bytearray()
        for block in blocks:
            content += block.replace(b"\v", _VERTICAL_TAB).replace(b"\f", _FORM_FEED)
        if not content:
            raise InputError(f"{path}: the file is empty; check the step that wrote it")
        check_utf8(content, path)
        self._lines = Strings.lines_of(content, path)
        self.sections = self._sections()

    def error(
        self, line: int, cause: str, remedy: str = "correct the line or write the model again"
    ) -> InputError:
        """The error to raise for a `line`, counted from 0, with its `cause` and a `remedy`."""
        return InputError(f"{self.path}:{line + 1}: {cause}; {remedy}")

    def entries(self, section: Section, batch_lines: int) -> Iterator[Entries]:
        """The n-grams of `section`, `batch_lines` at a time, since all their fields would fill memory."""
        count = 0
        for first in range(0, len(section.lines) + 1, batch_lines):
            batch = self._parse(section.lines[first : first + batch_lines], section.order)
            count += len(batch.lines)
            yield batch
        if count != section.declared_count:
            cause = f"{count} {section.order}-grams follow, but the header declares {section.declared_count}"
            raise self.error(section.lines.start - 1, cause, "correct the header or write the model again")

    def _line(self, line: int) -> str:
        return _string(self._lines, line).strip()

    def _headings(self) -> list[int]:
        """The lines from \\data\\ to \\end\\ that open a part. A preamble may quote any of the others."""
        found = [match.start() for match in _HEADING.finditer(self._lines.data.data)]
        lines = np.unique(np.searchsorted(self._lines.ends, found)).tolist()
        lines = [line for line in lines if _HEADING.fullmatch(self._line(line).encode())]
        lines = list(dropwhile(lambda line: self._line(line) != _DATA, lines))
        if not lines:
            raise self.error(0, f"not an ARPA file, as no line reads {_DATA}", "name an ARPA model")
        names = [self._line(line) for line in lines]
        if _END not in names:
            raise self.error(
                len(self._lines) - 1, f"the file stops before {_END}", "it is truncated: copy it again"
            )
        last = names.index(_END)
        if last + 1 < len(lines):
            raise self.error(lines[last + 1], f"the model goes on after {_END}", "keep one model in a file")
        return lines

    def _declared_counts(self, header: range) -> list[int]:
        counts: list[int] = []
        for line in filter(self._line, header):
            match = _COUNT.fullmatch(self._line(line))
            if not match or int(match[1]) != len(counts) + 1:
                raise self.error(
                    line, f"expected 'ngram {len(counts) + 1}=COUNT', not {excerpt(self._line(line))}"
                )
            counts.append(int(match[2]))
        if not counts:
            raise self.error(header.stop, "expected 'ngram 1=COUNT' before this line")
        return counts

    def _sections(self) -> list[Section]:
        headings = self._headings()
        header, *bodies = (range(line + 1, end) for line, end in pairwise(headings))
        counts = self._declared_counts(header)
        expected = [*(f"\\{order}-grams:" for order in range(1, len(counts) + 1)), _END]
        for line, name in zip(headings[1:], expected, strict=False):
            if self._line(line) != name:
                raise self.error(line, f"the header calls for {name} here, not {self._line(line)}")
        return [Section(order, *part) for order, part in enumerate(zip(counts, bodies, strict=True), 1)]

    def _parse(self, batch: range, order: int) -> Entries:
        text = self._lines.take(slice(batch.start, batch.stop))
        starts, ends, offsets = word_spans(text.data, text.starts, text.ends)
        fields, widths = Strings(text.data, starts, ends), np.diff(offsets)
        filled = np.flatnonzero(widths)
        lines, firsts, widths = batch.start + filled, offsets[filled], widths[filled]
        if len(malformed := lines[(widths <= order) | (widths > order + 2)]):
            shape = f"a log probability, {order} word{'s' * (order > 1)} and perhaps a back-off weight"
            raise self.error(malformed[0], f"expected {shape}, not {excerpt(self._line(malformed[0]))}")

        log10_probs = self._numbers(fields.take(firsts), lines, "log probability")
        if len(positive := lines[log10_probs > _ROUNDING]):
            raise self.error(positive[0], "the log probability is above 0")
        weighted = widths == order + 2
        log10_backoffs = np.zeros(len(lines))
        backoff_fields = fields.take(firsts[weighted] + order + 1)
        log10_backoffs[weighted] = self._numbers(backoff_fields, lines[weighted], "back-off weight")
        words = fields.take((firsts[:, None] + np.arange(1, order + 1)).ravel())
        return Entries(lines, words, np.minimum(log10_probs, 0), log10_backoffs)

    def _numbers(self, fields: Strings, lines: np.ndarray, meaning: str) -> np.ndarray:
        values = fields.numbers()
        for row in np.flatnonzero(~(np.abs(values) < _LARGEST)).tolist():
            field = _string(fields, row)
            if field.lower() not in ("-inf", "-infinity") and not values[row] < 0:
                raise self.error(lines[row], f"{excerpt(field)} is not a {meaning}")
            values[row] = LOG10_ZERO
        return values


def _string(strings: Strings, row: int) -> str:
    [string] = strings.take(slice(row, row + 1))
    return string


def excerpt(text: str) -> str:
    """A piece of the file, fit for a one-line message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
