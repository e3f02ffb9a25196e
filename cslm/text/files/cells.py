"""Cutting a table's lines into fields."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.text.files.rows import FORM_SAMPLE, Row

_QUOTED = r'"[^"]*(?:""[^"]*)*"'
QUOTING_SAMPLE = 50_000  # lines; quotes may be rare


@dataclass(frozen=True, eq=False)
class DelimitedLines:
    """A file's lines, read as a table with this delimiter."""

    lines: Strings
    delimiter: str
    path: FilePath

    @property
    def is_punctuation(self) -> bool:
        """Whether prose may hold the delimiter, so that it proves little."""
        return self.delimiter in (",", ";", "|")

    def line(self, number: int) -> str:
        """The line of this number, counted from 1."""
        return next(iter(self.lines.take(slice(number - 1, number))))

    def sample(self, start: int) -> list[Row]:
        """The first rows from this line on, counted from 0, up to any fault."""
        rows = []
        with suppress(InputError):
            for row in self.rows(start, start + FORM_SAMPLE):
                rows.append(row)
        return rows

    def rows(self, start: int, stop: int | None = None) -> Iterator[Row]:
        """The rows that are not empty, from line `start` to line `stop`, counted from 0."""
        lines = self.lines.take(slice(start, stop))
        split = enumerate((line.split(self.delimiter) for line in lines), start + 1)
        for number, cells in self._csv_rows(lines, start + 1) if self._has_quoting else split:
            if any(cells := [cell.strip() for cell in cells]):
                yield number, cells

    def pairs(self, start: int, stop: int | None = None) -> Iterator[Row]:
        """Each line's first field, and all the rest as one."""
        for number, line in enumerate(self.lines.take(slice(start, stop)), start + 1):
            if line.replace(self.delimiter, "").strip():
                yield number, self.split(line, 2)

    def split(self, line: str, width: int) -> list[str]:
        """Cut a line that was written without quoting into `width` fields. The last keeps its delimiters."""
        cells = (cell.strip() for cell in line.split(self.delimiter, width - 1))
        return [cell[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, cell) else cell for cell in cells]

    def _csv_rows(self, lines: Iterable[str], first_line: int) -> Iterator[Row]:
        ended = (line.replace("\r", " ").rstrip(" ") + "\n" for line in lines)
        reader = csv.reader(ended, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        number = first_line
        try:
            for cells in reader:
                yield number, cells
                number = first_line + reader.line_num
        except csv.Error as error:
            raise InputError(
                f'{self.path}:{number}: is no row of a table ({error}); in a quoted field, write " as ""'
            ) from None

    @cached_property
    def _has_quoting(self) -> bool:
        """Spreadsheets and pandas quote between tabs too, but Common Voice's quotes belong to the text."""
        if self.delimiter != "\t":
            return self.delimiter in (",", ";")
        text = "\n".join(line.rstrip() for line in self.lines.take(slice(QUOTING_SAMPLE)) if '"' in line)
        quoted = re.findall(rf"(?<![^\t\n]){_QUOTED}(?![^\t\n])", text)
        if not quoted or sum(cell.count('"') for cell in quoted) < text.count('"'):
            return False
        if any("\t" in cell and "\n" in cell for cell in quoted):  # a quotation that spans two rows
            return False
        needs_quotes = any(re.search('["\t\n]', cell[1:-1]) for cell in quoted)
        return needs_quotes or re.match(r'"\S*"\t', text) is not None
