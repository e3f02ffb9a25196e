"""Python objects in the place of a job's input files.

They are handed to the files' own readers as JSON Lines, so objects and files give the same results.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cslm.errors import InputError

# Takes a keyword and the objects given for it, and gives a JSON record for each sentence.
AsRecords = Callable[[str, Any], Iterator[dict[str, Any]]]

_FILE_NAME = re.compile(r"\S*(/\S+|\w\.[A-Za-z0-9]+)")


@dataclass(frozen=True)
class NamedPath(os.PathLike[str]):
    """A temporary file that messages and reports call by another name."""

    path: Path
    name: str

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return self.name


def names_files(value: Any) -> bool:
    """Whether an option's value is a path or several. A list of strings may also be sentences.

    A mistyped file name must not become a sentence, so strings that look like file names count as such.
    """
    if not isinstance(value, list | tuple):
        return isinstance(value, str | os.PathLike)
    if not all(isinstance(each, str | os.PathLike) for each in value):
        return False
    looks_like_file = (not isinstance(each, str) or _FILE_NAME.fullmatch(each) for each in value)
    return bool(value) and (all(looks_like_file) or _are_mostly_files(value))


def _are_mostly_files(names: list[Any] | tuple[Any, ...]) -> bool:
    return 2 * sum(map(os.path.isfile, names)) >= len(names)


def written(keyword: str, value: Any, as_records: AsRecords, folder: Path) -> NamedPath:
    """Save the objects that were given as `keyword` in `folder`, and return their file."""
    if isinstance(value, bytes | set | frozenset) or not isinstance(value, Iterable):
        raise InputError(f"{keyword}: cannot be of type {type(value).__name__}; give a path, or a list")
    path = folder / f"{keyword}.jsonl"
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(each, default=_as_json) + "\n" for each in as_records(keyword, value))
    if not path.stat().st_size:
        raise InputError(f"{keyword}: is empty; give at least one sentence")
    return NamedPath(path, f"<{keyword}>")


def _as_json(value: Any) -> Any:
    if not hasattr(value, "tolist"):  # as numpy's and torch's numbers have
        raise InputError(f"{value!r:.60}: is neither text nor a number; give strings, numbers and lists")
    return value.tolist()


def with_ids(items: Any) -> Iterator[tuple[dict[str, str], Any]]:
    """Each item, and the id field of its record. Only the items of a mapping have one."""
    if isinstance(items, Mapping):
        return (({"id": str(key)}, item) for key, item in items.items())
    return (({}, item) for item in items)


def sentence_records(keyword: str, sentences: Any) -> Iterator[dict[str, Any]]:
    """From strings, or a mapping from ids to strings."""
    for record, sentence in with_ids(sentences):
        yield record | {"text": _checked(keyword, sentence)}


def reference_records(keyword: str, references: Any) -> Iterator[dict[str, Any]]:
    """Like `sentence_records`, but a sentence may have a list of several references."""
    for record, own in with_ids(references):
        texts = own if isinstance(own, list | tuple) and own else [own]
        yield record | {"text": [_checked(keyword, text) for text in texts]}


def _checked(keyword: str, sentence: Any) -> str:
    if not isinstance(sentence, str):
        raise InputError(f"{keyword}: holds {sentence!r:.60}, which is no sentence; give each as one string")
    return " ".join(sentence.splitlines())
