"""Many confusion networks as flat arrays, for the searches. Plain text is the case with one word a column."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from cslm.arrays.spans import offsets_of
from cslm.text.sentences import Text
from cslm.text.spelling import MARKERS
from cslm.text.vocabulary import END, Vocabulary
from rescoring.speech.lattices import EMPTY
from rescoring.speech.networks import ConfusionNetwork

NO_WORD = END  # the empty word's id: no text holds it, and every vocabulary gives it the same


@dataclass(frozen=True, eq=False)
class ConfusionArrays:
    """Network i has the columns from `offsets[i]` to the next, and always at least one."""

    ids: list[str]
    offsets: np.ndarray
    columns: Text  # each column's words, as a sentence
    log_probs: np.ndarray  # for each of those words
    is_text: bool = False

    @classmethod
    def of(cls, networks: Sequence[ConfusionNetwork]) -> Self:
        filled = [network.columns or [{EMPTY: 1.0}] for network in networks]
        columns = [column for network in filled for column in network]
        words = [_listed(word) for column in columns for word in column]
        vocabulary = Vocabulary(words)
        text = Text(vocabulary, vocabulary.ids(words), offsets_of(np.fromiter(map(len, columns), int)))
        log_probs = np.log([prob for column in columns for prob in column.values()])
        return cls(
            [network.id for network in networks],
            offsets_of(np.fromiter(map(len, filled), int)),
            text,
            log_probs,
        )

    @classmethod
    def of_text(cls, text: Text, ids: list[str] | None = None) -> Self:
        tokens = np.insert(text.tokens, text.offsets[:-1][text.lengths == 0], NO_WORD)
        columns = Text(text.vocabulary, tokens, np.arange(len(tokens) + 1))
        return cls(
            ids or list(map(str, range(len(text)))),
            offsets_of(text.lengths.clip(1)),
            columns,
            np.zeros(len(tokens)),
            is_text=True,
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def filled(self) -> int:
        """How many there are without the blank lines that editors add at the end of a text."""
        words = np.diff(offsets_of(self.columns.tokens != NO_WORD)[self.columns.offsets[self.offsets]])
        return len(np.trim_zeros(words, "b"))

    def networks(self) -> list[ConfusionNetwork]:
        words = [
            EMPTY if number == NO_WORD else word for number, word in enumerate(self.columns.vocabulary.words)
        ]
        pairs = list(
            zip(
                map(words.__getitem__, self.columns.tokens.tolist()),
                np.exp(self.log_probs).tolist(),
                strict=True,
            )
        )
        columns = [dict(pairs[start:end]) for start, end in pairwise(self.columns.offsets.tolist())]
        spans = zip(self.ids, pairwise(self.offsets.tolist()), strict=True)
        return [ConfusionNetwork(name, columns[start:end]) for name, (start, end) in spans]

    def with_empty(self, ids: list[str]) -> Self:
        """Followed by an empty network for each of these."""
        more = np.arange(1, len(ids) + 1)
        columns = Text(
            self.columns.vocabulary,
            np.pad(self.columns.tokens, (0, len(ids)), constant_values=NO_WORD),
            np.append(self.columns.offsets, self.columns.offsets[-1] + more),
        )
        offsets = np.append(self.offsets, self.offsets[-1] + more)
        return type(self)(
            self.ids + ids, offsets, columns, np.pad(self.log_probs, (0, len(ids))), self.is_text
        )

    def part(self, networks: slice) -> Self:
        offsets = self.offsets[networks.start : networks.stop + 1]
        first, last = self.columns.offsets[offsets[[0, -1]]]
        columns = self.columns.part(slice(offsets[0], offsets[-1])).compacted()
        return type(self)(
            self.ids[networks], offsets - offsets[0], columns, self.log_probs[first:last], self.is_text
        )


def _listed(word: str) -> str:
    return MARKERS[NO_WORD] if word == EMPTY else MARKERS[0] if word in MARKERS else word
