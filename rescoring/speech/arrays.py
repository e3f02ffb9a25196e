"""Many confusion networks as flat arrays, for the searches. Plain text is the case with one word a column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from cslm.arrays.spans import offsets_of
from cslm.text.sentences import Text
from cslm.text.spelling import MARKERS
from cslm.text.vocabulary import END, Vocabulary
from rescoring.speech.confusion_networks import ConfusionNetwork
from rescoring.speech.lattices import EMPTY_WORD

NO_WORD = END  # the empty word's id: no text holds it, and every vocabulary gives it the same


@dataclass(frozen=True, eq=False)
class ConfusionArrays:
    """Utterance i has the columns from `offsets[i]` to the next, and always at least one."""

    ids: list[str]
    offsets: np.ndarray
    columns: Text  # each column's words, as a sentence
    log_probs: np.ndarray  # for each of those words
    is_text: bool = False

    @classmethod
    def of(cls, networks: Sequence[ConfusionNetwork]) -> Self:
        """Pack these confusion networks. One without columns gets a column with the empty word."""
        filled = [network.columns or [{EMPTY_WORD: 1.0}] for network in networks]
        columns = [column for network in filled for column in network]
        words = [_as_token(word) for column in columns for word in column]
        vocabulary = Vocabulary(words)
        text = Text(vocabulary, vocabulary.ids(words), offsets_of(np.fromiter(map(len, columns), int)))
        log_probs = np.log([prob for column in columns for prob in column.values()])
        offsets = offsets_of(np.fromiter(map(len, filled), int))
        return cls([network.id for network in networks], offsets, text, log_probs)

    @classmethod
    def of_text(cls, text: Text, ids: list[str] | None = None) -> Self:
        """With one certain word in each column. Without `ids`, the sentences count from 0."""
        tokens = np.insert(text.tokens, text.offsets[:-1][text.lengths == 0], NO_WORD)
        columns = Text(text.vocabulary, tokens, np.arange(len(tokens) + 1))
        ids = ids or list(map(str, range(len(text))))
        return cls(ids, offsets_of(text.lengths.clip(1)), columns, np.zeros(len(tokens)), is_text=True)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def filled(self) -> int:
        """How many utterances there are, without the blank lines that editors add at the end of a text."""
        words = np.diff(offsets_of(self.columns.tokens != NO_WORD)[self.columns.offsets[self.offsets]])
        return len(np.trim_zeros(words, "b"))

    def unpacked(self) -> list[ConfusionNetwork]:
        """Each utterance as a `ConfusionNetwork`."""
        spellings = list(self.columns.vocabulary.words)
        spellings[NO_WORD] = EMPTY_WORD
        words = map(spellings.__getitem__, self.columns.tokens.tolist())
        pairs = list(zip(words, np.exp(self.log_probs).tolist(), strict=True))
        columns = [dict(pairs[start:end]) for start, end in pairwise(self.columns.offsets.tolist())]
        spans = zip(self.ids, pairwise(self.offsets.tolist()), strict=True)
        return [ConfusionNetwork(name, columns[start:end]) for name, (start, end) in spans]

    def with_empty(self, ids: list[str]) -> Self:
        """These utterances, followed by an empty one for each of the `ids`."""
        tokens = np.pad(self.columns.tokens, (0, len(ids)), constant_values=NO_WORD)
        columns = replace(self.columns, tokens=tokens, offsets=_extended(self.columns.offsets, len(ids)))
        offsets, log_probs = _extended(self.offsets, len(ids)), np.pad(self.log_probs, (0, len(ids)))
        return replace(self, ids=self.ids + ids, offsets=offsets, columns=columns, log_probs=log_probs)

    def part(self, utterances: slice) -> Self:
        offsets = self.offsets[utterances.start : utterances.stop + 1]
        first, last = self.columns.offsets[offsets[[0, -1]]]
        columns = self.columns.part(slice(offsets[0], offsets[-1])).compacted()
        ids, log_probs = self.ids[utterances], self.log_probs[first:last]
        return replace(self, ids=ids, offsets=offsets - offsets[0], columns=columns, log_probs=log_probs)


def _extended(offsets: np.ndarray, count: int) -> np.ndarray:
    """The offsets with `count` more rows, of one item each."""
    return np.append(offsets, offsets[-1] + np.arange(1, count + 1))


def _as_token(word: str) -> str:
    """The empty word takes the id of NO_WORD, so a marker among the real words must become <unk>."""
    return MARKERS[NO_WORD] if word == EMPTY_WORD else MARKERS[0] if word in MARKERS else word
