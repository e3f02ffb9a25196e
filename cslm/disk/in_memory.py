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

# One ASCII word, or anything that ends in a suffix or in a folder's file.
_FILE_NAME = re.compile(r"[!-~]+|.*\w\.[A-Za-z0-9]+|.*/\S+")
_MOST_USUAL_REFERENCES = 4
_MOST_FILES = 1000  # that are looked for


@dataclass(frozen=True)
class NamedPath(os.PathLike[str]):
    """A temporary file that messages and reports call by another name."""

    path: Path
    name: str

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return self.name


def as_files(keyword: str, value: Any, as_records: AsRecords, takes_several: bool, folder: Path) -> Any:
    """The paths that `value` names, or else a file in `folder` that holds its objects.

    Args:
        keyword: The option that was given `value`.
        value: Anything but one path.
        as_records: Turns the objects into JSON.
        takes_several: Whether the option takes several files, so that a list of strings may name those.
        folder: Where to write.
    """
    if isinstance(value, bytes | set | frozenset) or not isinstance(value, Iterable):
        raise InputError(f"{keyword}: cannot be of type {type(value).__name__}; give a path, or a list")
    items = value if isinstance(value, Mapping) else list(value)
    if not items:
        raise InputError(f"{keyword}: is empty; give at least one file or sentence")
    if isinstance(items, list) and _names_files(keyword, items, takes_several):
        return items
    path = folder / f"{keyword}.jsonl"
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(each, default=_as_json) + "\n" for each in as_records(keyword, items))
    return NamedPath(path, f"<{keyword}>")


def _names_files(keyword: str, items: list[Any], takes_several: bool) -> bool:
    """Strings may be files or sentences. A mistyped file name must never become a sentence."""
    if not all(isinstance(each, str | os.PathLike) for each in items):
        return False
    exist = [not isinstance(each, str) or os.path.exists(each) for each in items[:_MOST_FILES]]  # noqa: PTH110
    if 2 * sum(exist) >= len(exist):
        if not takes_several:
            raise InputError(f"{keyword}: takes one file, or sentences; give {items[0]} without a list")
        return True
    are_distinct = len(set(items)) == len(items)
    if takes_several and are_distinct and all(_FILE_NAME.fullmatch(str(each)) for each in items):
        raise InputError(
            f"{items[exist.index(False)]}: no such file; check {keyword}, "
            "or give sentences like these as a dictionary from their ids"
        )
    return False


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
    check_references_are_whole(
        keyword, references.values() if isinstance(references, Mapping) else references
    )
    for record, own in with_ids(references):
        texts = own if isinstance(own, list | tuple) and own else [own]
        yield record | {"text": [_checked(keyword, text) for text in texts]}


def check_references_are_whole(keyword: str, references: Iterable[Any]) -> None:
    """Refuse references that are split into words, each of which would pass for a reference of its own."""
    several = [own for own in references if isinstance(own, list | tuple)]
    counts = set(map(len, several))
    are_words = not any(" " in str(text) for own in several for text in own)
    if are_words and max(counts, default=0) > _MOST_USUAL_REFERENCES and len(counts) > (len(several) > 1):
        raise InputError(f"{keyword}: seems to be split into words; give each reference as one string")


def _checked(keyword: str, sentence: Any) -> str:
    if not isinstance(sentence, str):
        raise InputError(f"{keyword}: holds {sentence!r:.60}, which is no sentence; give each as one string")
    return " ".join(sentence.splitlines())
