"""Finding the header of a CSV or TSV file, and reading the rows under it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

from cslm.arrays.strings import Strings
from cslm.disk.stream import Stream
from cslm.runtime.plurals import counted
from cslm.text.files.cells import DelimitedLines
from rescoring.nbest.formats.base import ListSource

_DELIMITERS = ("\t", ",", ";")
_TITLE_LINES = 5  # the most that may stand above the header
_LONGEST_HEADER = 1 << 14  # bytes

HeaderTest = Callable[[list[str]], bool]  # takes the names in lower case, with "_" between their words


@dataclass(frozen=True)
class Table:
    """A file's header. The rows are read when they are asked for."""

    stream: Stream
    delimiter: str
    line: int  # the header's, from 1
    spelled: list[str]  # the columns' names
    names: list[str]  # in lower case, with "_" between their words

    @classmethod
    def with_header(cls, source: ListSource, is_header: HeaderTest) -> Self | None:
        """The table whose header passes the test, if the source is one."""
        return cls.found(source.stream, is_header) if source.head else None

    @classmethod
    def read(cls, stream: Stream, is_header: HeaderTest, needed: str) -> Self:
        """The same, but any other file is refused for lack of the columns that `needed` names."""
        if (table := cls.found(stream, is_header)) is None:
            raise stream.error(None, f"has no header with the columns {needed}; add one, or check format=")
        return table

    @classmethod
    def found(cls, stream: Stream, is_header: HeaderTest) -> Self | None:
        """The table in an open file, or None if no header passes the test."""
        lines = stream.head[:_LONGEST_HEADER].decode(errors="replace").split("\n")
        filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
        for number, line in filled[: _TITLE_LINES + 1]:
            for delimiter in filter(line.__contains__, _DELIMITERS):
                spelled = [cell.strip().strip('"') for cell in line.split(delimiter)]
                names = ["_".join(name.lower().replace("-", " ").split()) for name in spelled]
                if is_header(names):
                    return cls(stream, delimiter, number, spelled, names)
        return None

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line and its cells, of which it has one for each column. The file is held whole."""
        stream, width = self.stream, len(self.names)
        cells = DelimitedLines(Strings.lines_of(stream.whole(), stream.path), self.delimiter, stream.path)
        needed = max(place for place, name in enumerate(self.names) if name) + 1
        for number, row in cells.rows(self.line):
            # An editor may have trimmed the tabs at the end of a line.
            if any(row[width:]) or (len(row) < needed and self.delimiter != "\t"):
                raise stream.error(
                    number,
                    f"has {counted(len(row), 'field')}, but the header has {needed}; complete the row, "
                    f"or put a text that holds {self.delimiter!r} in double quotes",
                )
            if row != self.spelled:  # files that were joined repeat it
                yield number, row[:width] + [""] * (width - len(row))

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Like `rows`, but with the cells by their columns' names. Those without one are left out."""
        for number, row in self.rows():
            yield number, {name: cell for name, cell in zip(self.names, row, strict=True) if name}
