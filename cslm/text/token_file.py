"""Sentences as word ids in a file, from which any pieces can be read. Only their index stays in memory.

The file is read and not mapped, since mapped pages that were once touched count as the process's memory.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from io import BufferedReader, BytesIO
from itertools import count, filterfalse
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Self

import numpy as np

from cslm.arrays.spans import offsets_of
from cslm.errors import InputError
from cslm.text.sentences import Sources, Text
from cslm.text.spelling import MARKERS
from cslm.text.vocabulary import END, UNKNOWN, Vocabulary

PIECE_TOKENS = 256  # less than a page of a book
_TOKEN_BYTES = 4


@dataclass(frozen=True, eq=False)
class TokenFile:
    """Ids in int32, with </s> after each sentence. Piece i is the whole sentences between two `bounds`."""

    content: Path | bytes  # bytes for a text that was in memory already
    bounds: np.ndarray  # [pieces + 1], in tokens
    counts: np.ndarray  # by id; that of </s> is the number of sentences
    digest: bytes

    @classmethod
    def write(cls, blocks: Iterable[Text], folder: Path | None) -> tuple[Self, Vocabulary, Sources | None]:
        """Store the `blocks` end to end, in a new file in `folder`, or else in memory.

        Returns:
            The file, the vocabulary of its ids, and the blocks' sources, which must be in one text.
        """
        ids = {marker: number for number, marker in enumerate(MARKERS)}
        bounds, counts, digest = [np.zeros(1, np.int64)], np.zeros(len(ids), np.int64), hashlib.sha256()
        sources: list[Sources] = []
        with NamedTemporaryFile(dir=folder, delete=False) if folder else BytesIO() as file:
            for block in blocks:
                tokens = np.insert(_ids_of(block.vocabulary, ids)[block.tokens], block.offsets[1:], END)
                bounds.append(file.tell() // _TOKEN_BYTES + _piece_ends(block))
                counts = np.pad(counts, (0, len(ids) - len(counts))) + np.bincount(tokens, minlength=len(ids))
                sources += [block.sources] if block.sources else []
                digest.update(tokens.data)
                file.write(tokens.data)
            content = file.getvalue() if isinstance(file, BytesIO) else Path(file.name)
        joined = (
            Sources(sources[0].text, np.concatenate([each.numbers for each in sources])) if sources else None
        )
        return cls(content, np.concatenate(bounds), counts, digest.digest()), Vocabulary(ids), joined

    def read(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The tokens from each of the `starts` to its end, all in one array."""
        offsets = offsets_of(ends - starts).tolist()
        tokens = np.empty(offsets[-1], np.int32)
        with self._opened() as file:
            for start, first, last in zip(starts.tolist(), offsets, offsets[1:], strict=False):
                file.seek(start * _TOKEN_BYTES)
                if file.readinto(tokens[first:last].data) != (last - first) * _TOKEN_BYTES:
                    raise InputError(f"{self.content!s}: this temporary file was cut short; run again")
        return tokens

    def _opened(self) -> BytesIO | BufferedReader:
        """Each reader has a position of its own, so that threads can read at once."""
        return self.content.open("rb") if isinstance(self.content, Path) else BytesIO(self.content)


def _ids_of(vocabulary: Vocabulary, ids: dict[str, int]) -> np.ndarray:
    """The id of each word of a block. New words are added to `ids`."""
    ids.update(zip(list(filterfalse(ids.__contains__, vocabulary.words)), count(len(ids))))
    found = np.fromiter(map(ids.__getitem__, vocabulary.words), np.int32, len(vocabulary))
    found[: len(MARKERS)] = UNKNOWN  # inside a sentence, a marker is an unknown word
    return found


def _piece_ends(block: Text) -> np.ndarray:
    """Where each piece of a block ends among its tokens. The last one ends with the block."""
    ends = block.offsets[1:] + np.arange(1, len(block) + 1)
    is_last = np.diff(ends // PIECE_TOKENS, prepend=0) > 0
    is_last[-1:] = True
    return ends[is_last]
