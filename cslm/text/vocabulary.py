"""Words and their ids."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count, filterfalse
from pathlib import Path
from typing import Any, Self, TypeVar
from unicodedata import is_normalized, normalize

import numpy as np

from cslm.text.spelling import MARKERS

UNKNOWN, START, END = 0, 1, 2  # the ids of the markers

_Derived = TypeVar("_Derived")


def composed(text: str) -> str:
    """The text in Unicode's form NFC, where é is one character, and not an e and an accent."""
    return normalize("NFC", text)


class Vocabulary:
    """The three markers, then each of the given words once, in order.

    Words keep their spelling, as a model's files have it, and are found in any of their Unicode forms.
    """

    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(dict.fromkeys(chain(MARKERS, words)))
        self._ids = dict(zip(self.words, count(), strict=False))
        self._derived: dict[Callable[[Any], Any], Any] = {}
        if not is_normalized("NFC", " ".join(self.words)):
            for number, word in enumerate(self.words):
                self._ids.setdefault(composed(word), number)

    @classmethod
    def union(cls, vocabularies: Iterable["Vocabulary"]) -> "Vocabulary":
        """The words of each in turn, less those that an earlier one has in any form."""
        whole, *others = [*vocabularies] or [cls(())]
        for vocabulary in others:
            whole = cls([*whole.words, *(word for word in vocabulary.words if word not in whole)])
        return whole

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a file of one word a line, as `write` makes it."""
        return cls(path.read_bytes().decode().split("\n")[:-1])

    def write(self, path: Path) -> None:
        path.write_bytes("\n".join([*self.words, ""]).encode())

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self._ids or (isinstance(word, str) and composed(word) in self._ids)

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, Vocabulary) and self.words == other.words)

    def lacked(self, words: Iterable[str]) -> list[str]:
        """Those of the `words` that are not in the vocabulary."""
        return [word for word in filterfalse(self._ids.__contains__, words) if word not in self]

    def derived(self, derive: Callable[["Vocabulary"], _Derived]) -> _Derived:
        """`derive(self)`, which is computed once, and then kept for as long as the vocabulary."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return self._derived[derive]

    def ids(self, words: Sequence[str]) -> np.ndarray:
        """Each word's id, which is `UNKNOWN` for one that is not in the vocabulary."""
        find = self._ids.get
        found = list(map(find, words))
        if None in found:
            pairs = zip(words, found, strict=True)
            found = [find(composed(word), UNKNOWN) if own is None else own for word, own in pairs]
        return np.array(found, np.int32)
