"""Gathering the chosen fields of a table's rows, or of JSON records."""

from collections.abc import Iterable, Sequence

import numpy as np

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.text.files.fields import ChosenFields, Role
from cslm.text.files.file import SentenceFile

FORM_SAMPLE = 200  # lines that decide a file's form

Row = tuple[int, list[str]]  # its line's number, and its fields


def first_lines(lines: Strings) -> list[str]:
    """The lines that decide a file's form, stripped, and without blank ones."""
    return [line.strip() for line in lines.take(slice(FORM_SAMPLE)) if line.strip()]


def columns_of(rows: Sequence[Row], width: int) -> list[list[str]]:
    """The first `width` fields of the rows, by column. A field that a row lacks is empty."""
    return [[cells[place] if place < len(cells) else "" for _, cells in rows] for place in range(width)]


def file_of_rows(
    path: FilePath,
    role: Role,
    rows: Iterable[Row],
    fields: ChosenFields,
    kind: str,
    names: Sequence[str] | None,
) -> SentenceFile:
    """The file of sentences that the chosen `fields` of all the `rows` make.

    `kind` says what the file is, such as "a table", and `names` are those of its fields, if they have any.
    """
    places, numbers = [*fields.texts, *fields.ids], []
    columns: list[list[bytes]] = [[] for _ in places]
    for number, cells in rows:
        numbers.append(number)
        for place, column in zip(places, columns, strict=True):
            cell = cells[place] if place < len(cells) else ""
            column.append(cell.encode(errors="replace").replace(b"\r", b" ").replace(b"\n", b" "))
    if not numbers:
        raise InputError(f"{path}: has a header, but no sentences; check the step that wrote it")
    texts, ids = columns[: len(fields.texts)], columns[len(fields.texts) :]
    if ids and b"" in ids[0]:
        line = numbers[ids[0].index(b"")]
        raise InputError(f"{path}:{line}: has no id, as the other lines have; give it one")

    def shown(places: list[int]) -> str:
        return " and ".join(repr(names[place]) if names else f"column {place + 1}" for place in places)

    what = "several references" if len(texts) > 1 else "the sentences"
    form = f"{kind}, with {what} in {shown(fields.texts)}"
    return SentenceFile(
        path,
        role,
        Strings.of_bytes(texts[0]),
        Strings.of_bytes(ids[0]) if ids else None,
        np.array(numbers),
        form + (f", and their ids in {shown(fields.ids[:1])}" if ids else ""),
        tuple(map(Strings.of_bytes, texts[1:])),
        tuple(map(Strings.of_bytes, ids[1:])),
        has_field_names=names is not None,
    )
