"""The words of a text, which become objects only when they are read. Most hypotheses' never are."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rescoring.recognition.transcripts import Word


class TimedWords(Sequence[Word]):
    """It reads and compares as a list. `line` has a space after each word, and `frames` is [words, 2]."""

    def __init__(self, line: str, frames: np.ndarray) -> None:
        self._line, self._frames = line, frames

    def __len__(self) -> int:
        return len(self._frames)

    def __iter__(self) -> Iterator[Word]:
        return map(Word, self._line.split(" "), *self._frames.T.tolist())

    def __getitem__(self, place: Any) -> Any:
        return self._listed[place]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | TimedWords) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

    @cached_property
    def _listed(self) -> list[Word]:
        return list(self)
