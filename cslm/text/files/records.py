"""JSON: a record a line, as in NeMo's and Lhotse's manifests, or one document that holds them all."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.text.files.fields import Role, is_id_name, is_text_name, named_fields
from cslm.text.files.file import SentenceFile
from cslm.text.files.ids import is_number, may_be_id
from cslm.text.files.rows import FORM_SAMPLE, Row, columns_of, file_of_rows, first_lines

JSON_START = re.compile(rb"""\s*(\[\s*)?\{\s*["'][^\n]{0,200}?["']\s*:|\s*\[\s*(\[\s*)?"[^\n]*?"\s*[,\]]""")

Record = tuple[int, dict[str, Any]]  # with its line's number, or its place in a document


def read_records(lines: Strings, path: FilePath, role: Role) -> SentenceFile | None:
    """The sentences in the field that suits the `role`, or None if the lines are no JSON."""
    if not may_be_json(lines, path):
        return None
    head, is_named_so = first_lines(lines), _is_named_json(path)
    is_by_line = 2 * sum(line[0] == head[0][0] and len(line) > 1 for line in head) > max(len(head), 2)
    if is_by_line and head[0][-1] not in ",{[":
        values = _values_by_line(lines, path)
    else:
        try:
            values = enumerate(_values_in(json.loads("\n".join(lines), strict=False)), 1)
        except (ValueError, RecursionError) as error:
            if not is_named_so and head[0][-1] not in ",{[" and head[-1][-1] not in "}]":
                return None
            raise _no_json(path, getattr(error, "lineno", 1), error) from None
    records = ((number, record) for number, value in values for record in _records_in(value))
    return _gathered(records, path, role)


def may_be_json(lines: Strings, path: FilePath) -> bool:
    """Whether the lines begin as JSON does."""
    beginning = "".join(first_lines(lines))[:4000].encode()
    return bool(
        JSON_START.match(beginning) or (_is_named_json(path) and beginning.startswith((b"{", b"[", b'"')))
    )


def _is_named_json(path: FilePath) -> bool:
    return bool({".json", ".jsonl", ".ndjson"} & set(Path(str(path).lower()).suffixes))


def _values_by_line(lines: Strings, path: FilePath) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield number, json.loads(line, strict=False)
            except (ValueError, RecursionError) as error:
                raise _no_json(path, number, error) from None


def _no_json(path: FilePath, line: int, error: Exception) -> InputError:
    return InputError(
        f"{path}:{line}: is not JSON ({getattr(error, 'msg', 'too deep or too long')}); "
        'write {"id": "utt1", "text": "the red door"} on each line, or say ids=false if the lines are words'
    )


def _values_in(document: Any) -> list[Any]:
    """A list of records may be wrapped, as in {"data": [...]}."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    has_text = any(isinstance(document[key], str) for key in document if is_text_name(key))
    lists = [value for value in document.values() if isinstance(value, list) and value]
    if not has_text and len(lists) == 1 and isinstance(lists[0][0], dict):
        return lists[0]
    if any(is_text_name(key) or is_id_name(key) for key in document):
        return [document]
    return [_with_id(key, value) for key, value in document.items()]


def _with_id(name: str, value: Any) -> dict[str, Any]:
    return {**value, "id": name} if isinstance(value, dict) else {"id": name, "text": value}


def _records_in(value: Any) -> list[dict[str, Any]]:
    if not isinstance(value, dict):
        return [{"text": value}]
    if len(value) == 1 and all(may_be_id(key) or is_number(key) for key in value if not is_text_name(key)):
        [(key, inner)] = value.items()
        return [value if is_text_name(key) else _with_id(key, inner)]
    if isinstance(parts := value.get("supervisions"), list):  # a cut of Lhotse's
        texts = (part.get("text") for part in parts if isinstance(part, dict))
        return [{"id": value.get("id"), "text": " ".join(text for text in texts if isinstance(text, str))}]
    return [value]


def _fields_of(record: dict[str, Any]) -> dict[str, str]:
    """The record's fields as strings. A list, such as of references, becomes `key`, `key 2` and so on."""
    fields: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict):  # such as {"audio": {"path": ...}}
            fields |= {f"{key}.{inner}": each for inner, each in value.items() if isinstance(each, str)}
            continue
        for rank, each in enumerate(value if isinstance(value, list) else [value], 1):
            each = each.get("text") if isinstance(each, dict) and key != "words" else each
            if isinstance(each, str) or (isinstance(value, int | float | None)):
                text = "" if each is None else str(each).replace("\ufeff", "").strip()
                fields[key if rank == 1 else f"{key} {rank}"] = text
        if value == []:
            fields[key] = ""
    return fields


def _gathered(records: Iterator[Record], path: FilePath, role: Role) -> SentenceFile:
    flat = ((number, _fields_of(record)) for number, record in records)
    # References are few, and any of them may have a field more. Training text is not held as records.
    sample = list(flat if role is Role.REFERENCE else islice(flat, FORM_SAMPLE))
    names = list(dict.fromkeys(name for _, record in sample for name in record))
    rows = [(number, [record.get(name, "") for name in names]) for number, record in sample]
    fields = named_fields(names, columns_of(rows, len(names)), role, path)
    text = names[fields.texts[0]]
    if role is not Role.REFERENCE and f"{text} 2" in names:
        raise InputError(f"{path}: {text!r} is a list, and only references can be several; give one string")

    def all_rows() -> Iterator[Row]:
        for number, record in chain(sample, flat):
            if not any(names[place] in record for place in fields.texts):
                raise InputError(f"{path}:{number}: has no {text!r}, as the other records have; give it one")
            yield number, [record.get(name, "") for name in names]

    file = file_of_rows(path, role, all_rows(), fields, "JSON", names)
    if "offset" in names and file.ids and len(file.ids.distinct()[0]) < len(file):
        return replace(file, ids=None, other_ids=())  # parts of one recording, and not its references
    return file
