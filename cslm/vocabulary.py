"""Words and their ids."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np

UNKNOWN, START, END = 0, 1, 2
MARKERS = ("<unk>", "<s>", "</s>")


class Vocabulary:
    """The three markers, then each of the given words once, in order."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(dict.fromkeys(chain(MARKERS, words)))
        self._ids = {word: number for number, word in enumerate(self.words)}

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(path.read_bytes().decode().split("\n")[:-1])

    def write(self, path: Path) -> None:
        path.write_bytes("\n".join([*self.words, ""]).encode())

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self._ids

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self.words == other.words

    def ids(self, words: Sequence[str]) -> np.ndarray:
        return np.array([self._ids.get(word, UNKNOWN) for word in words], np.int32)
