"""Which words a transcript gets wrong: substitutions, deletions and insertions, as sclite tells them apart.

Of the alignments with the fewest errors, the one with the fewest substitutions is taken. So the counts add up
to the error rate, and are sclite's wherever its total is the least. A pair costs the product of its lengths.

sclite charges 4 for a substitution and 3 for an insertion or deletion, so it can count more errors than are
needed, but never fewer.
"""

from collections import defaultdict
from itertools import compress
from typing import NamedTuple, Self, TypedDict

import numpy as np

from cslm.arrays.jit import helper, kernel
from cslm.arrays.ragged import row_numbers
from rescoring.metrics.words import Words

_UNPAIRED = -1
_GAP = 1 << 32  # a cost is one number, which ranks by errors and then by substitutions
_SUBSTITUTION = _GAP + 1
_LEAST_BLOCK = 256  # rows of the table of costs


class ErrorCounts(TypedDict):
    """The errors of a set of transcripts, by kind."""

    substitutions: int
    deletions: int
    insertions: int
    length: int  # of the references, in the metric's units
    wrong_sentences: int  # those with any error


class Confusion(NamedTuple):
    """All the words between two correct ones, such as "new york" for "newark". Either side may be empty."""

    said: str
    written: str


class WordError(NamedTuple):
    """One error: a word of the reference that was substituted or deleted, or one that was inserted."""

    sentence: int
    word: str
    is_inserted: bool
    confusion: Confusion  # that it is part of


class Alignment(NamedTuple):
    """One hypothesis a sentence, each aligned with one reference."""

    vocabulary: np.ndarray  # the word of each id
    references: Words
    hypotheses: Words
    partners: np.ndarray  # for each word of the references, its place in `hypotheses.ids`, unless deleted
    omitted: int = 0  # optional words that the references no longer hold, and that count as correct

    @classmethod
    def of(cls, vocabulary: list[str], references: Words, hypotheses: Words, omitted: int = 0) -> Self:
        partners = _all_partners(references, hypotheses)
        return cls(np.array(vocabulary, object), references, hypotheses, partners, omitted)

    @property
    def is_missed(self) -> np.ndarray:
        """For each word of the references, whether it was substituted or deleted."""
        written = np.append(self.hypotheses.ids, _UNPAIRED)  # a deletion's -1 picks the appended item
        return self.references.ids != written[self.partners]

    @property
    def is_inserted(self) -> np.ndarray:
        """For each word of the hypotheses, whether it stands for none of the reference's."""
        is_inserted = np.ones(len(self.hypotheses.ids), bool)
        is_inserted[self.partners[self.partners != _UNPAIRED]] = False
        return is_inserted

    def counts(self) -> ErrorCounts:
        missed = row_numbers(self.references.offsets)[self.is_missed]
        inserted = row_numbers(self.hypotheses.offsets)[self.is_inserted]
        deletions = int((self.partners == _UNPAIRED).sum())
        return ErrorCounts(
            substitutions=len(missed) - deletions,
            deletions=deletions,
            insertions=len(inserted),
            length=len(self.partners) + self.omitted,
            wrong_sentences=len(np.union1d(missed, inserted)),
        )

    def errors(self) -> list[WordError]:
        """The substitutions and deletions in the order of the text, and then the insertions."""
        is_missed, is_stray = self.is_missed, np.ones(len(self.hypotheses.ids), bool)
        is_stray[self.partners[~is_missed]] = False
        said, written = (
            self._wrong_words(self.references, is_missed),
            self._wrong_words(self.hypotheses, is_stray),
        )
        sides: dict[int, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, words in enumerate((said, written)):
            for _, gap, word in words:
                sides[gap][side].append(word)
        confusions = {gap: Confusion(*map(" ".join, words)) for gap, words in sides.items()}
        inserted = compress(written, self.is_inserted[is_stray])
        return [
            WordError(sentence, word, is_inserted, confusions[gap])
            for is_inserted, words in ((False, said), (True, inserted))
            for sentence, gap, word in words
        ]

    def _wrong_words(self, side: Words, is_wrong: np.ndarray) -> list[tuple[int, int, str]]:
        """Each one's sentence, its gap between correct words, which both sides number alike, and its text."""
        sentences = row_numbers(side.offsets)
        columns = sentences, sentences + np.cumsum(~is_wrong), self.vocabulary[side.ids]
        return list(zip(*(column[is_wrong].tolist() for column in columns), strict=True))


@helper
def _fill(costs: np.ndarray, said: np.ndarray, written: np.ndarray) -> None:
    """Given the first row of `costs`, compute one more for each word `said`."""
    for row in range(len(said)):
        above, own = costs[row], costs[row + 1]
        own[0] = above[0] + _GAP
        for column in range(len(written)):
            paired = above[column] + (0 if said[row] == written[column] else _SUBSTITUTION)
            own[column + 1] = min(paired, min(above[column + 1], own[column]) + _GAP)


@helper
def _trace_back(
    costs: np.ndarray, said: np.ndarray, written: np.ndarray, column: int, partners: np.ndarray
) -> int:
    """Follow the best path up from `column` of the last row, and return its column in the first.

    Of equal steps, sclite takes a pair before an insertion, and that before a deletion.
    """
    row = len(said)
    while row > 0 and column > 0:
        pairing = 0 if said[row - 1] == written[column - 1] else _SUBSTITUTION
        if costs[row, column] == costs[row - 1, column - 1] + pairing:
            row, column = row - 1, column - 1
            partners[row] = column
        elif costs[row, column] == costs[row, column - 1] + _GAP:
            column -= 1
        else:
            row -= 1
    return column


@helper
def _pair_up(said: np.ndarray, written: np.ndarray, partners: np.ndarray) -> None:
    """A recording of hours is one sentence, so only each block's first row of costs is kept."""
    height = max(_LEAST_BLOCK, int(len(said) ** 0.5))
    blocks, width = len(said) // height + 1, len(written) + 1
    firsts = np.empty((blocks, width), np.int64)
    costs = np.empty((min(height, len(said)) + 1, width), np.int64)
    for column in range(width):
        firsts[0, column] = costs[0, column] = column * _GAP
    for block in range(1, blocks):
        _fill(costs, said[(block - 1) * height : block * height], written)
        for column in range(width):
            firsts[block, column] = costs[0, column] = costs[height, column]
    reached = len(written)
    for block in range(blocks - 1, -1, -1):
        for column in range(width):
            costs[0, column] = firsts[block, column]
        top, bottom = block * height, (block + 1) * height
        _fill(costs, said[top:bottom], written[:reached])
        reached = _trace_back(costs, said[top:bottom], written, reached, partners[top:bottom])


@kernel
def _all_partners(references: Words, hypotheses: Words) -> np.ndarray:
    partners = np.full(len(references.ids), _UNPAIRED, np.int64)
    for sentence in range(len(references.offsets) - 1):
        start, end = references.offsets[sentence], references.offsets[sentence + 1]
        first, last = hypotheses.offsets[sentence], hypotheses.offsets[sentence + 1]
        _pair_up(references.ids[start:end], hypotheses.ids[first:last], partners[start:end])
        for place in range(start, end):
            if partners[place] != _UNPAIRED:
                partners[place] += first
    return partners
