"""A file of one sentence a line, which may start with the sentence's name, as in Kaldi's `text`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from rescoring.nbest.formats.nemo import read_manifest

_TRN = re.compile(r"(?:(.*)[ \t])?\(([^\s()]+)\)\s*")
_SHARE_OF_NAMES = 0.8  # not all: a name may be repeated by mistake, or be a number that is also a word


@dataclass(frozen=True)
class SentenceFile:
    path: FilePath
    lines: list[str]
    filled: int  # up to the last that is not blank: editors add blank lines, but a sentence may be blank too

    @classmethod
    def read(cls, path: FilePath) -> Self:
        lines = list(Strings.read_sentences(path))
        if re.match(r'\s*\{.*"audio_filepath"', lines[0]):
            lines = ["".join(texts) for texts in read_manifest(path)]
        lines = _from_trn(lines) or lines
        filled = len(lines)
        while filled and not lines[filled - 1].strip():
            filled -= 1
        return cls(path, lines, filled)

    def first_words(self) -> list[str]:
        return [word for line in self.lines for word in _name_and_text(line)[:1]]

    def seems_named(self) -> bool:
        """Whether the lines start with words that hold a digit and occur nowhere else."""
        first_words = self.first_words()
        counts = Counter(word for line in self.lines for word in line.split())
        names = sum(counts[word] == 1 and any(map(str.isdecimal, word)) for word in first_words)
        return names >= max(2, _SHARE_OF_NAMES * len(first_words))

    def is_named_by(self, ids: Sequence[str]) -> bool:
        """Whether the lines start with these sentences' names."""
        return 2 * len(set(self.first_words()).intersection(ids)) > len(ids)

    def by_name(self) -> dict[str, str]:
        texts: dict[str, str] = {}
        for number, line in enumerate(self.lines, 1):
            if fields := _name_and_text(line):
                if fields[0] in texts:
                    raise InputError(
                        f"{self.path}:{number}: {fields[0]} occurs twice; put its other line in a new file"
                    )
                texts[fields[0]] = "".join(fields[1:])
        return texts

    def named(self, ids: Sequence[str]) -> list[str]:
        """These sentences' lines, without the names."""
        texts = self.by_name()
        if missing := [sentence for sentence in ids if sentence not in texts]:
            remedy = "give a line for each" if len(missing) < len(ids) else "none matches, so check the file"
            raise InputError(
                f"{self.path}: has no line for sentence {missing[0]} (it names {len(texts)} sentences, and "
                f"{len(ids)} are needed); {remedy}"
            )
        return [texts[sentence] for sentence in ids]

    def numbered(self, numbers: Sequence[int]) -> list[str]:
        """The lines of the sentences with these numbers."""
        first, end = min(numbers), max(numbers) + 1
        # A line for each sentence comes first, or a stray blank line would shift a list that counts from 1.
        if self.filled <= len(numbers) <= len(self.lines) and end - first == len(numbers):
            return [self.lines[number - first] for number in numbers]
        if len(numbers) < self.filled == end:  # the list leaves some sentences out
            return [self.lines[number] for number in numbers]
        numbering = "" if end == len(numbers) else f", numbered {first} to {end - 1}"
        raise InputError(
            f"{self.path}: has {self.filled} lines, but there are {len(numbers)} sentences{numbering}; "
            "give one line for each sentence"
        )


def _name_and_text(line: str) -> list[str]:
    return [field.decode() for field in line.encode().split(None, 1)]  # at ASCII white space only


def _from_trn(lines: list[str]) -> list[str] | None:
    """With each name in front, if every line ends in one of its own, as in sclite's `words (utt1)`."""
    matches = [_TRN.fullmatch(line) for line in lines if line.strip()]
    named = {match[2]: match[1] or "" for match in matches if match and any(map(str.isdecimal, match[2]))}
    return [f"{name} {text}" for name, text in named.items()] if len(named) == len(matches) > 1 else None
