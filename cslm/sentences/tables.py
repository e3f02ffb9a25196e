"""Tables: TSV, CSV and their kin, with or without a header."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.sentences.fields import (
    Role,
    are_wordings,
    is_id_name,
    is_text_name,
    named_fields,
    unnamed_fields,
)
from cslm.sentences.file import SentenceFile
from cslm.sentences.ids import seem_ids
from cslm.sentences.rows import SAMPLE, Row, columns_of, gathered

_DELIMITERS = ("\t", "|||", ",", ";", "|")
_NOT_IN_PROSE = ("\t", "|||")
_HEADER_LINES = 6  # a title may stand above the header
_LEAST_ROWS = 5  # in fewer, a tab in every line may be chance
_FIELD_NAME = re.compile(r"[\w .:#()/%-]{0,40}")
_QUOTED = re.compile(r'"([^"]|"")*"')


def read_table(lines: Strings, path: FilePath, role: Role, has_ids: bool | None) -> SentenceFile | None:
    """None if the lines are no table."""
    head = list(lines.take(slice(SAMPLE)))
    for delimiter in _DELIMITERS:
        if table := _with_header(lines, head, delimiter, path, role):
            return table
    for delimiter in _DELIMITERS if has_ids is not False else ():
        if table := _without_header(lines, head, delimiter, path, role, has_ids):
            return table
    return None


def _with_header(
    lines: Strings, head: list[str], delimiter: str, path: FilePath, role: Role
) -> SentenceFile | None:
    is_named_so = {"\t": ".tsv", ",": ".csv"}.get(delimiter) in Path(str(path).lower()).suffixes
    for start, line in enumerate(head[:_HEADER_LINES]):
        if delimiter not in line and not (is_named_so and start == 0):
            continue
        names = next(_rows([line], head, delimiter), (0, []))[1]
        known = sum(is_text_name(name) or is_id_name(name) for name in names)
        if not known or not all(map(_FIELD_NAME.fullmatch, names)):
            continue
        # One known word proves little in prose: "Words, words, words."
        is_sure = known > 1 and any(map(is_id_name, names))
        if not is_sure and (start or (delimiter not in _NOT_IN_PROSE and f"{delimiter} " in line)):
            continue
        sample = [row for row in _rows(head[start + 1 :], head, delimiter) if row[1] != names]
        least = 2 if is_sure else len(names)
        if (sample or not is_sure) and 2 * sum(len(cells) >= least for _, cells in sample) <= len(sample):
            continue
        fields = named_fields(names, columns_of(sample, len(names)), role, path)
        rows = _rows(lines.take(slice(start + 1, None)), head, delimiter, start + 2, path)
        body = _fitted(rows, names, fields.texts, delimiter, path)
        return gathered(path, role, body, fields, "a table", names)
    return None


def _fitted(
    rows: Iterable[Row], names: list[str], texts: list[int], delimiter: str, path: FilePath
) -> Iterator[Row]:
    """Without the headers of files that were joined, and with no field beyond the header's."""
    for number, cells in rows:
        if cells == names:
            continue
        if any(cells[len(names) :]):
            raise InputError(
                f"{path}:{number}: has {len(cells)} fields, but the header has {len(names)}; "
                f"put a sentence that holds {delimiter!r} in double quotes"
            )
        if len(cells) < texts[0]:
            raise InputError(f"{path}:{number}: lacks the field {names[texts[0]]!r}; complete the row")
        yield number, cells


def _without_header(
    lines: Strings, head: list[str], delimiter: str, path: FilePath, role: Role, has_ids: bool | None
) -> SentenceFile | None:
    is_tab = delimiter in _NOT_IN_PROSE
    filled = [line for line in head if line.strip()]
    # A line without the delimiter can only be the id of an empty sentence.
    if not any(delimiter in line for line in filled) or any(
        delimiter not in line and len(line.split()) > 1 for line in filled
    ):
        return None
    sample = list(_rows(head, head, delimiter))
    widths = {len(cells) for _, cells in sample}
    if not sample or max(widths) < 2 or (has_ids and any(" " in cells[0] for _, cells in sample)):
        return None
    # Commas that the writer did not quote: everything after the id is the sentence.
    rests = [line.partition(delimiter)[2] for line in filled]
    is_prose = any(f"{delimiter} " in rest and '"' not in rest and rest[0] != " " for rest in rests)
    is_one_text = not is_tab and (is_prose or len(widths - {1}) > 1)
    if is_one_text:
        sample = list(_after_first(head, delimiter))
    columns = columns_of(sample, 2 if is_one_text else max(widths))
    fields = unnamed_fields(columns, has_ids, is_tab)
    if fields is None:
        return None
    if not is_tab and not has_ids and 0 in fields.ids and not _start_a_row(columns[0], rests):
        return None
    if len(fields.texts) > 1:
        is_several = are_wordings([columns[place] for place in fields.texts])
        if not is_several and (len(widths - {1}) > 1 or (not fields.ids and len(sample) < _LEAST_ROWS)):
            return None  # tabs within sentences
        if not (is_several and role is Role.REFERENCE):
            several = " (or reference1, reference2 and so on)" if role is Role.REFERENCE else ""
            raise InputError(
                f"{path}: columns {' and '.join(str(place + 1) for place in fields.texts[:4])} could each be "
                f"the {role.value}; keep one, or head the right one '{role.value}'{several}, "
                "or say ids=false if each whole line is a sentence"
            )
    elif not fields.ids and (len(widths) > 1 or len(sample) < 2 or sum(map(any, columns)) < 2):
        return None
    rows = _after_first(lines, delimiter) if is_one_text else _rows(lines, head, delimiter, path=path)
    return gathered(path, role, _within(rows, len(columns), delimiter, path), fields, "a table", None)


def _start_a_row(firsts: list[str], rests: list[str]) -> bool:
    """Whether the fields before the first comma are ids, and not the thousands of amounts."""
    return seem_ids(firsts) and not all(
        re.match(r"\d+\b", rest) and " " in rest.split(",")[0] for rest in rests
    )


def _within(rows: Iterable[Row], width: int, delimiter: str, path: FilePath) -> Iterator[Row]:
    for number, cells in rows:
        if any(cells[width:]):
            if width > 2:
                raise InputError(
                    f"{path}:{number}: has {len(cells)} fields, but the first rows have {width}; "
                    "give every row the same, or say ids=false if the file is no table"
                )
            cells = [cells[0], f"{delimiter} ".join(cells[1:])]
        yield number, cells


def _after_first(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in line.split(delimiter, 1)]
        if line.replace(delimiter, "").strip():
            yield (
                number,
                [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells],
            )


def _rows(
    lines: Iterable[str], head: list[str], delimiter: str, first_line: int = 1, path: FilePath | None = None
) -> Iterator[Row]:
    """Those that are not empty. Without a `path` to blame, they end at the first fault."""
    if not _has_quoting(head, delimiter):
        rows: Iterable[Row] = enumerate((line.split(delimiter) for line in lines), first_line)
    else:
        rows = _csv_rows(lines, delimiter, first_line, path)
    for number, cells in rows:
        if any(cells := [cell.strip() for cell in cells]):
            yield number, cells


def _csv_rows(lines: Iterable[str], delimiter: str, first_line: int, path: FilePath | None) -> Iterator[Row]:
    ended = (line.replace("\r", " ").rstrip(" ") + "\n" for line in lines)
    reader, number = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True), first_line
    try:
        for cells in reader:
            yield number, cells
            number = first_line + reader.line_num
    except csv.Error as error:
        if path:
            raise InputError(
                f'{path}:{number}: is no row of a table ({error}); in a quoted field, write " as ""'
            ) from None


def _has_quoting(head: list[str], delimiter: str) -> bool:
    """Spreadsheets and pandas quote between tabs too, but Common Voice's quotes are the sentences' own."""
    if delimiter in ",;":
        return True
    quoted = [cell.strip() for line in head for cell in line.split(delimiter) if '"' in cell]
    if len(delimiter) > 1 or not quoted or not all(map(_QUOTED.fullmatch, quoted)):
        return False
    return any('""' in cell or " " not in cell for cell in quoted)
