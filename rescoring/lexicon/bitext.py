"""Sentences and their translations, from files that correspond by id or line for line."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cslm.disk.files import FilePath, Files
from cslm.errors import InputError
from cslm.text.bitexts import paired_files, paired_lines, read_pairs
from cslm.text.selections import sentences_of
from cslm.text.sentences import Text

LONGEST_SIDE = 200  # words on one side; a pair costs the product of its lengths

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Bitext:
    """Sentence i of `target` translates sentence i of `source`."""

    source: Text
    target: Text

    @classmethod
    def read(cls, source: Files, target: Files, has_ids: bool | None = None) -> Self:
        """The pairs in each `source` file and its `target` file, unless a side is empty or too long.

        `has_ids` says whether the lines start with ids. By default, that is told from each file.
        """
        parts = []
        for paths in paired_files(source, target):
            sides = list(map(Text.of, read_pairs(*paths, has_ids)))
            parts.append(cls(*sides).take(usable_pairs(sides, paths, LONGEST_SIDE)))
        return cls.join(parts)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(Text.join([part.source for part in parts]), Text.join([part.target for part in parts]))

    def __len__(self) -> int:
        return len(self.source)

    def part(self, pairs: slice) -> Self:
        return type(self)(self.source.part(pairs), self.target.part(pairs))

    def take(self, pairs: np.ndarray) -> Self:
        return type(self)(sentences_of(self.source, pairs), sentences_of(self.target, pairs))


def usable_pairs(sides: Sequence[Text], paths: tuple[FilePath, FilePath], longest: int) -> np.ndarray:
    """The numbers of the lines with 1 to `longest` words on both `sides`, which were read from `paths`."""
    (source, target), (source_path, target_path), pairs = sides, paths, paired_lines(sides, paths)
    lengths = np.stack([source.lengths[:pairs], target.lengths[:pairs]])
    kept = np.flatnonzero(((lengths > 0) & (lengths <= longest)).all(axis=0))
    if not len(kept):
        raise InputError(
            f"{source_path}: no line has 1 to {longest} words both here and in {target_path}; "
            "give one sentence a line"
        )
    if skipped := pairs - len(kept):
        _log.warning(
            "%s: skipped %d of %d pairs, with a side that is empty or over %d words",
            *(source_path, skipped, pairs, longest),
        )
    return kept
