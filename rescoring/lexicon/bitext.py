"""Sentences and their translations, from files whose lines correspond."""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np

from cslm.errors import InputError
from cslm.files import FilePath, Files, paths_of
from cslm.strings import Strings
from cslm.text import Text
from rescoring.lexicon.ragged import sentences_of

LONGEST = 200  # words on one side; a pair costs the product of its lengths

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Bitext:
    source: Text
    target: Text

    @classmethod
    def read(cls, source: Files, target: Files, longest: int = LONGEST) -> Self:
        """One file a side, or as many on each. Pairs with an empty or overlong side are skipped."""
        sources, targets = paths_of(source), paths_of(target)
        if len(sources) != len(targets):
            raise InputError(
                f"the bitext has {len(sources)} source and {len(targets)} target files; "
                "give each source file its translation, in the same order"
            )
        parts = [_usable_pairs(*paths, longest) for paths in zip(sources, targets, strict=True)]
        return cls(*map(Text.join, zip(*parts, strict=True)))

    def __len__(self) -> int:
        return len(self.source)


def _usable_pairs(source_path: FilePath, target_path: FilePath, longest: int) -> tuple[Text, Text]:
    source, target = (Text.of(Strings.read(path)) for path in (source_path, target_path))
    # Editors add blank lines at the end.
    pairs = max(len(np.trim_zeros(side.lengths, "b")) for side in (source, target))
    if pairs > min(len(source), len(target)):
        raise InputError(
            f"{source_path}: has {len(source)} lines, but {target_path} has {len(target)}; "
            "give a translation for each line"
        )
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
    return sentences_of(source, kept), sentences_of(target, kept)
