"""The links between the words of sentence pairs, and files of them as `i-j`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import ranges, row_numbers
from cslm.arrays.spans import offsets_of
from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.runtime.plurals import counted
from rescoring.lexicon import Bitext

_LINE = re.compile(r"\s*(?:[0-9]{1,9}-[0-9]{1,9}(?:\s+|$))*")


class Links(NamedTuple):
    """Pair p has the links from `offsets[p]` to the next. Words count from 0 within their sentence."""

    offsets: np.ndarray  # int64
    sources: np.ndarray  # int32
    targets: np.ndarray  # int32

    @staticmethod
    def join(parts: Sequence["Links"]) -> "Links":
        """The links of several bitexts, one after another."""
        offsets, sources, targets = zip(*parts, strict=True)
        counts = np.concatenate([np.diff(part) for part in offsets])
        return Links(offsets_of(counts), np.concatenate(sources), np.concatenate(targets))

    def of_pairs(self, pairs: np.ndarray) -> "Links":
        """The links of the pairs with these numbers."""
        counts = np.diff(self.offsets)[pairs]
        kept = ranges(self.offsets[pairs], counts)
        return Links(offsets_of(counts), self.sources[kept], self.targets[kept])

    def places(self, bitext: Bitext) -> tuple[np.ndarray, np.ndarray]:
        """Where each link's ends are among all the source tokens, and among all the target tokens."""
        pairs = row_numbers(self.offsets)
        return bitext.source.offsets[pairs] + self.sources, bitext.target.offsets[pairs] + self.targets


class PairOffsets(NamedTuple):
    """Where each pair's words start on the two sides of a bitext, for kernels."""

    source: np.ndarray
    target: np.ndarray


def read_links(path: FilePath, bitext: Bitext) -> Links:
    """Read a line of `source-target` links for each pair. Blank lines at the end do not count."""
    lines = list(Strings.read(path))
    pairs = bitext.source.filled
    if len(lines) < pairs or any(map(str.strip, lines[len(bitext) :])):
        raise InputError(
            f"{path}: has {counted(len(lines), 'line')}, but its bitext has {pairs}; "
            "give a line for each pair"
        )
    lines = lines[: len(bitext)] + [""] * (len(bitext) - len(lines))
    for number, line in enumerate(lines, 1):
        if not _LINE.fullmatch(line):
            raise InputError(
                f"{path}:{number}: is not an alignment; write source-target from 0, as '0-0 1-2'"
            )
    counts = np.array([line.count("-") for line in lines])
    sources, targets = np.array(" ".join(lines).replace("-", " ").split(), np.int32).reshape(-1, 2).T
    rows = np.repeat(np.arange(len(lines)), counts)
    lengths = bitext.source.lengths[rows], bitext.target.lengths[rows]
    if (is_outside := (sources >= lengths[0]) | (targets >= lengths[1])).any():
        link = is_outside.argmax()
        raise InputError(
            f"{path}:{rows[link] + 1}: {sources[link]}-{targets[link]} is outside a pair of "
            f"{lengths[0][link]} and {lengths[1][link]} words; write source-target, counted from 0"
        )
    rows, sources, targets = np.unique([rows, sources, targets], axis=1).astype(np.int32)
    return Links(offsets_of(np.bincount(rows, minlength=len(lines))), sources, targets)
