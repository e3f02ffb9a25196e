"""Reference translations or transcripts, joined to a list's sentences."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cslm.errors import InputError
from cslm.files import FilePath
from cslm.spans import offsets_of
from cslm.strings import Strings


@dataclass(frozen=True, eq=False)
class References:
    """Sentence i has the texts from `offsets[i]` to `offsets[i + 1]`, and always at least one."""

    texts: Strings
    offsets: np.ndarray  # int64

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> Self:
        """Each sentence's references. Blank ones are absent, unless the sentence has no other."""
        kept = [[text for text in texts if text.strip()] or [""] for texts in sentences]
        counts = np.array([len(texts) for texts in kept], np.int64)
        return cls(Strings.of(text for texts in kept for text in texts), offsets_of(counts))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def by_sentence(self) -> list[list[str]]:
        texts = list(self.texts)
        return [texts[start:end] for start, end in zip(self.offsets[:-1], self.offsets[1:], strict=True)]


def read_references(paths: FilePath | Sequence[FilePath], ids: Sequence[str]) -> References:
    """The references of these sentences, from files of one a line, matched by number, name or order."""
    files = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not files:
        raise InputError("no references are given; name at least one file with a sentence a line")
    return References.of(zip(*(_lines_for(path, ids) for path in files), strict=True))


def _lines_for(path: FilePath, ids: Sequence[str]) -> list[str]:
    lines = list(Strings.read(path))
    filled = len(lines)  # editors leave blank lines at the end, but a last reference may be blank too
    while filled and not lines[filled - 1].strip():
        filled -= 1
    if not filled:
        raise InputError(f"{path}: holds only blank lines; check the step that wrote it")

    is_numbered = all(sentence.isdecimal() for sentence in ids)
    if not is_numbered and _are_labelled(lines, ids):
        return _labelled_lines(path, lines, ids)
    numbers = [int(sentence) for sentence in ids] if is_numbered else range(len(ids))
    first, end = min(numbers), max(numbers) + 1
    # A line for each sentence comes first, or a stray blank line would shift a list that counts from 1.
    if filled <= len(ids) <= len(lines) and end - first == len(ids):
        return [lines[number - first] for number in numbers]
    if len(ids) < filled <= end <= len(lines):  # the list leaves some sentences out
        return [lines[number] for number in numbers]
    numbering = "" if end == len(ids) else f", numbered {first} to {end - 1}"
    raise InputError(
        f"{path}: has {filled} lines, but there are {len(ids)} sentences{numbering}; "
        "give one reference a line for each sentence"
    )


def _are_labelled(lines: list[str], ids: Sequence[str]) -> bool:
    """Whether the lines start with the sentences' names, as in Kaldi's `text`. Those are not words."""
    first_words = {word for line in lines for word in line.split()[:1]}
    return 2 * len(first_words.intersection(ids)) > len(ids)


def _labelled_lines(path: FilePath, lines: list[str], ids: Sequence[str]) -> list[str]:
    texts: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        if fields := line.split(maxsplit=1):
            if fields[0] in texts:
                raise InputError(
                    f"{path}:{number}: {fields[0]} occurs twice; put its other line in a new file"
                )
            texts[fields[0]] = "".join(fields[1:])
    if missing := [sentence for sentence in ids if sentence not in texts]:
        raise InputError(f"{path}: has no line for sentence {missing[0]}; give a reference for each sentence")
    return [texts[sentence] for sentence in ids]
