"""Reading a CTC model's labels, in the forms in which toolkits save them."""

import json
import os
import re
import reprlib
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

from cslm.disk.files import file_in, read_utf8
from cslm.errors import InputError

_USUAL_FILES = ("vocab.json", "alphabet.json", "tokens.txt")
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*["\]])')
_NUMBERED_LINE = re.compile(r"(.+?)[ \t]+(-?\d[\d.e+-]*)\s*")
_FORMS = 'give a list of strings, or a mapping such as {"<pad>": 0, "a": 1}'


def read_labels(given: Any) -> tuple[list[str], str]:
    """The labels in the order of their columns, and what messages call them.

    Args:
        given: A list, a mapping from labels to columns or the reverse, or a path. A file holds either as
            JSON, or has a label on each line, which its column or its score may follow.
    """
    if not isinstance(given, str | os.PathLike):
        return _in_order(given, "labels="), "labels="
    path = Path(given)
    if path.is_dir() and not (path := file_in(path, *_USUAL_FILES) or path).is_file():
        raise InputError(f"{given}: has none of {', '.join(_USUAL_FILES)}; name the file of the labels")
    labels = _in_file(path)
    # A Hugging Face tokeniser keeps <s> and </s> apart, though its model has columns for them.
    if path.name == "vocab.json" and (added := file_in(path.parent, "added_tokens.json")):
        labels = _with_added(labels, _in_file(added))
    return _in_order(labels, str(path)), str(path)


def _in_file(path: Path) -> Any:
    text = read_utf8(path).decode()
    if not _JSON.match(text):
        return _in_lines(re.split(r"\r?\n", text.rstrip("\r\n")))
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not valid JSON ({error}); {_FORMS}") from None
    is_pyctcdecodes = isinstance(content, dict) and isinstance(content.get("labels"), list)
    return content["labels"] if is_pyctcdecodes else content


def _in_lines(lines: list[str]) -> Any:
    """k2 and WeNet put each label's column after it, and SentencePiece its score."""
    pairs = [match.groups() for line in lines if (match := _NUMBERED_LINE.fullmatch(line))]
    if len(pairs) < len(lines):
        return lines
    are_columns = {number for _, number in pairs} == set(map(str, range(len(pairs))))
    return {int(number): label for label, number in pairs} if are_columns else [label for label, _ in pairs]


def _with_added(labels: Any, added: Any) -> Any:
    return labels | added if isinstance(labels, dict) and isinstance(added, dict) else labels


def _in_order(labels: Any, origin: str) -> list[str]:
    if isinstance(labels, Mapping):
        labels = _by_column(labels, origin)
    if not isinstance(labels, Iterable) or isinstance(labels, set | frozenset):
        raise InputError(f"{origin}: a {type(labels).__name__} gives no labels in order; {_FORMS}")
    labels = list(labels)
    if others := [label for label in labels if not isinstance(label, str)]:
        raise InputError(f"{origin}: {reprlib.repr(others[0])} is no label; {_FORMS}")
    if not labels:
        raise InputError(f"{origin}: has no labels; {_FORMS}")
    return list(map(str, labels))


def _by_column(labels: Mapping[Any, Any], origin: str) -> list[Any]:
    if labels and all(isinstance(inner, Mapping) for inner in labels.values()):  # as MMS has them
        if len(labels) > 1:
            raise InputError(f"{origin}: has labels for {len(labels)} languages; give those of just one")
        return _by_column(next(iter(labels.values())), origin)
    if all(isinstance(column, Integral) for column in labels.values()):
        by_column = {int(column): label for label, column in labels.items()}
    elif all(str(column).isdecimal() for column in labels):
        by_column = {int(column): label for column, label in labels.items()}
    else:
        raise InputError(f"{origin}: does not give each label a column; {_FORMS}")
    if lacking := [column for column in range(len(by_column)) if column not in by_column]:
        raise InputError(f"{origin}: has no label for column {lacking[0]}; number the labels from 0 on")
    return [by_column[column] for column in range(len(by_column))]
