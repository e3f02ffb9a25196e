"""Tables: TSV, CSV and their kin, with or without a header."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.runtime.plurals import counted
from cslm.text.files.cells import DelimitedLines
from cslm.text.files.fields import Role, is_id_name, is_text_name, named_fields, unnamed_fields
from cslm.text.files.file import SentenceFile
from cslm.text.files.ids import seem_ids
from cslm.text.files.likeness import are_paraphrases
from cslm.text.files.rows import FORM_SAMPLE, Row, columns_of, file_of_rows

_DELIMITERS = ("\t", "|||", ",", ";", "|")
_SUFFIXES = {"\t": ".tsv", ",": ".csv"}
_TITLE_LINES = 5  # the most that may stand above a table
_LEAST_ROWS = 5  # in fewer, a tab in every line may be chance
_FIELD_NAME = re.compile(r"[\w .:#()/%-]{0,40}")


def read_sentence_table(
    lines: Strings, path: FilePath, role: Role, has_ids: bool | None
) -> SentenceFile | None:
    """The sentences of a table, or None if the lines are none. The rest is as for `read_sentences`."""
    head = "\n".join(lines.take(slice(FORM_SAMPLE)))
    candidates = [DelimitedLines(lines, delimiter, path) for delimiter in _DELIMITERS]
    for cells in candidates:
        if table := _with_header(cells, role):
            return table
    for cells in candidates if has_ids is not False else ():
        if cells.delimiter in head and (table := _without_header(cells, role, has_ids)):
            return table
    return None


def _with_header(cells: DelimitedLines, role: Role) -> SentenceFile | None:
    is_named_so = _SUFFIXES.get(cells.delimiter) in Path(str(cells.path).lower()).suffixes
    is_first = True
    for start, line in enumerate(cells.lines.take(slice(_TITLE_LINES + 1))):
        was_first, is_first = is_first, is_first and not line.strip()
        if cells.delimiter not in line and not (is_named_so and was_first):
            continue
        names = cells.split(line, line.count(cells.delimiter) + 1)
        known = sum(is_text_name(name) or is_id_name(name) for name in names)
        if not known or not all(map(_FIELD_NAME.fullmatch, names)):
            continue
        # One known word proves little in prose: "Words, words, words."
        is_sure = known > 1 and any(map(is_id_name, names))
        if not is_sure and (not was_first or (cells.is_punctuation and f"{cells.delimiter} " in line)):
            continue
        sample = [row for row in cells.sample(start + 1) if row[1] != names]
        if is_sure or 2 * sum(len(row) >= len(names) for _, row in sample) > len(sample):
            fields = named_fields(names, columns_of(sample, len(names)), role, cells.path)
            rows = _under_header(cells, start + 1, names, fields.texts)
            return file_of_rows(cells.path, role, rows, fields, "a table", names)
    return None


def _under_header(cells: DelimitedLines, start: int, names: list[str], texts: list[int]) -> Iterator[Row]:
    for number, row in cells.rows(start):
        if any(row[len(names) :]):
            if texts != [len(names) - 1] or cells.delimiter == "\t":
                raise InputError(
                    f"{cells.path}:{number}: has {counted(len(row), 'field')}, "
                    f"but the header has {len(names)}; "
                    f"put a sentence that holds {cells.delimiter!r} in double quotes"
                )
            row = cells.split(cells.line(number), len(names))
        if len(row) < texts[0]:
            raise InputError(f"{cells.path}:{number}: lacks the field {names[texts[0]]!r}; complete the row")
        if row != names:  # files that were joined repeat it
            yield number, row


def _without_header(cells: DelimitedLines, role: Role, has_ids: bool | None) -> SentenceFile | None:
    start = 0 if has_ids else _first_row(cells)
    sample = cells.sample(start)
    is_one_text = cells.is_punctuation and _is_unquoted(cells, start, sample)
    if is_one_text:
        sample = list(cells.pairs(start, start + FORM_SAMPLE))
    widths = {len(row) for _, row in sample} - {1}
    # A line without the delimiter can only be the id of an empty sentence.
    if not widths or any(" " in row[0] and (has_ids or len(row) == 1) for _, row in sample):
        return None
    columns = columns_of(sample, max(widths))
    fields = unnamed_fields(columns, has_ids, after_tab=not cells.is_punctuation)
    if fields is None or (not has_ids and cells.delimiter == "," and _are_amounts(columns)):
        return None
    if len(fields.texts) > 1:
        first, *others = (columns[place] for place in fields.texts)
        is_several = all(are_paraphrases(first, other) for other in others)
        if not is_several and (len(widths) > 1 or (not fields.ids and len(sample) < _LEAST_ROWS)):
            return None  # tabs within sentences
        if not (is_several and role is Role.REFERENCE):
            several = " (or reference1, reference2 and so on)" if role is Role.REFERENCE else ""
            raise InputError(
                f"{cells.path}: columns {' and '.join(str(place + 1) for place in fields.texts[:4])} could "
                f"each be the {role.value}; keep one, or head the right one '{role.value}'{several}, "
                "or say ids=false if each whole line is a sentence"
            )
    elif not fields.ids and (len(sample) < 2 or not all(map(all, columns))):
        return None
    rows = cells.pairs(start) if is_one_text else _within(cells.rows(start), len(columns), cells)
    kind = f"a table from line {start + 1}" if start else "a table"
    return file_of_rows(cells.path, role, rows, fields, kind, None)


def _first_row(cells: DelimitedLines) -> int:
    """The line, from 0, below any titles and headings. Those lack the id that starts every row."""
    firsts = [(number - 1, row[0]) for number, row in cells.pairs(0, FORM_SAMPLE)]
    with_digits = [place for place, (_, first) in enumerate(firsts) if re.match(r"\S*\d", first)]
    if not with_digits or not 0 < with_digits[0] <= _TITLE_LINES or len(with_digits) <= with_digits[0] + 1:
        return 0
    return firsts[with_digits[0]][0] if seem_ids([first for _, first in firsts[with_digits[0] :]]) else 0


def _is_unquoted(cells: DelimitedLines, start: int, sample: list[Row]) -> bool:
    """Whether the delimiters after the id are the sentences' own."""
    rests = [
        line.partition(cells.delimiter)[2] for line in cells.lines.take(slice(start, start + FORM_SAMPLE))
    ]
    is_prose = any(f"{cells.delimiter} " in rest and '"' not in rest and rest[0] != " " for rest in rests)
    return is_prose or len({len(row) for _, row in sample} - {1}) != 1


def _are_amounts(columns: list[list[str]]) -> bool:
    """As in "1,500 people came"."""
    return all(map(str.isdecimal, columns[0])) and all(re.match(r"\d+[ ,]", cell) for cell in columns[1])


def _within(rows: Iterable[Row], width: int, cells: DelimitedLines) -> Iterator[Row]:
    for number, row in rows:
        if any(row[width:]):
            if width > 2:
                raise InputError(
                    f"{cells.path}:{number}: has {counted(len(row), 'field')}, "
                    f"but the first rows have {width}; "
                    "give every row the same, or say ids=false if the file is no table"
                )
            row = cells.split(cells.line(number), width)
        yield number, row
