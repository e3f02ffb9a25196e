"""The table of rewrites as a file that people read and edit."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cslm.disk.files import check_utf8, read_blocks
from cslm.disk.outputs import write_lines
from cslm.errors import InputError
from rescoring.corrections.table import NOTHING, Rewrite, Table
from rescoring.corrections.words import Spelling

_COLUMNS = ("heard", "written", "times", "of", "example")
_QUOTED = re.compile(r'"([^"]|"")+"')
_DECIMAL_COMMA = re.compile(r",(?=\d\d?$)")  # three digits after it may be thousands
_PREAMBLE = (
    "# The recogniser wrote `heard`, and the reference had `written`, so many `times` out `of` so many.",
    "# Delete a line, and that correction is no longer made. The others are made where they look right.",
    "# A line that you add, or whose words you edit, is always applied. It needs only the first two fields.",
)


class Line(NamedTuple):
    """One line of the file, as it was typed."""

    place: str  # the file and the line's number
    heard: str
    written: str
    counts: tuple[float, float] | None  # `times` and `of`

    def unquoted(self) -> "Line":
        """The line as it was before a spreadsheet put a field with a comma or a quote in quotes."""
        heard, written = (
            field[1:-1].replace('""', '"') if _QUOTED.fullmatch(field) else field
            for field in (self.heard, self.written)
        )
        return self._replace(heard=heard, written=written)


def write_table(table: Table, spelling: Spelling, path: Path) -> None:
    def line(rewrite: Rewrite) -> str:
        heard, written = (spelling.joined(words) or NOTHING for words in (rewrite.heard, rewrite.written))
        before, after = next(iter(rewrite.contexts))
        return f"{heard}\t{written}\t{rewrite.times:.12g}\t{rewrite.seen:.12g}\t{before} _ {after}"

    write_lines(path, [*_PREAMBLE, "\t".join(_COLUMNS), *map(line, table.rewrites.values())])


def read_lines(path: Path) -> Iterator[Line]:
    """The lines that hold a rewrite. One that cannot is refused, with its number."""
    data = b"".join(read_blocks(path))
    check_utf8(data, path)
    for number, line in enumerate(data.splitlines(), 1):
        fields = [field.strip() for field in line.decode().split("\t")]
        bare = [field.strip('"') for field in fields]  # a spreadsheet may quote even the empty ones
        is_comment = bare[0].startswith("#") and not any(bare[1:])
        names = tuple(field.lower() for field in bare[:4])
        if set(names) == set(_COLUMNS[:4]) and names != _COLUMNS[:4]:
            raise InputError(
                f"{path}:{number}: the columns have been moved; order them {', '.join(_COLUMNS)}"
            )
        if any(bare) and not is_comment and names[:2] != _COLUMNS[:2]:
            yield _line(fields, f"{path}:{number}")


def _line(fields: list[str], place: str) -> Line:
    """Fields after the counts are notes."""
    if len(fields) < 2 or not all(fields[:2]):
        raise InputError(
            f"{place}: has {'an empty field' if fields[1:] else 'no tab'}; "
            f"write what is heard, a tab, and what should be written or {NOTHING}"
        )
    heard, written = ("" if each.strip('"') == NOTHING else each for each in fields[:2])
    times, seen, *_ = (each.strip('"') for each in [*fields[2:], "", ""])
    if heard.split() == written.split():
        raise InputError(f"{place}: writes just what is heard; change the second field, or delete the line")
    if not (times or seen):
        return Line(place, heard, written, None)
    try:
        counts = float(_DECIMAL_COMMA.sub(".", times)), float(_DECIMAL_COMMA.sub(".", seen))
    except ValueError:
        counts = math.nan, math.nan
    if not 0 <= counts[0] <= counts[1] < math.inf:
        raise InputError(
            f"{place}: {times!r} times of {seen!r} are no counts; give two numbers from 0, of which the "
            "first is no larger, or leave both out"
        )
    return Line(place, heard, written, counts)
