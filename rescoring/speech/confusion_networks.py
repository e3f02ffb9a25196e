"""A confusion network: columns of words with their posteriors, of which a path takes one from each."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from rescoring.speech.lattices import EMPTY_WORD, Lattice
from rescoring.speech.options import Pruning

Column = dict[str, float]


class ConfusionNetwork(NamedTuple):
    """One utterance. Each column maps its words to their posteriors, and may hold the empty word."""

    id: str
    columns: list[Column]

    @classmethod
    def of_sentences(cls, ids: Iterable[str], sentences: Iterable[str]) -> list[Self]:
        """For each id and tokenised sentence, a confusion network with one certain word in each column."""
        pairs = zip(ids, sentences, strict=True)
        return [cls(name, [{word: 1.0} for word in line.split(" ") if word]) for name, line in pairs]

    def best(self) -> list[str]:
        """Each column's likeliest word, which may be the empty one."""
        return [max(column, key=column.__getitem__) for column in self.columns]

    def consensus(self) -> list[str]:
        """The words with the fewest expected errors (Mangu et al. 2000)."""
        return [word for word in self.best() if word != EMPTY_WORD]

    def consensus_text(self) -> str:
        return " ".join(self.consensus())

    def pruned(self, pruning: Pruning) -> Self:
        """Without unlikely words and columns. A column keeps its likeliest word, and no posterior changes."""
        kept = (
            {word: prob for word, prob in column.items() if prob >= pruning.least_posterior or word == best}
            for column, best in zip(self.columns, self.best(), strict=True)
            if column.get(EMPTY_WORD, 0) <= pruning.most_empty
        )
        return self._replace(columns=[column for column in kept if column.keys() != {EMPTY_WORD}])

    def respelled(self, split: Callable[[str], Sequence[str]]) -> Self:
        """With each word replaced by its pieces. Where a word becomes several, so does its column."""
        columns: list[Column] = []
        for column in self.columns:
            pieces = {word: split(word) if word != EMPTY_WORD else () for word in column}
            for place in range(max(map(len, pieces.values()))):
                merged: Counter[str] = Counter()
                for word, own in pieces.items():
                    merged.update({own[place] if place < len(own) else EMPTY_WORD: column[word]})
                columns.append(dict(merged))
        return self._replace(columns=columns)

    def as_lattice(self) -> Lattice:
        starts = np.repeat(np.arange(len(self.columns)), list(map(len, self.columns)) or 0)
        scores = np.log([prob for column in self.columns for prob in column.values()])
        words = [word for column in self.columns for word in column]
        return Lattice(self.id, starts, starts + 1, words, scores)


Utterance = Lattice | ConfusionNetwork  # as a file holds it


def are_line_numbers(ids: Sequence[str]) -> bool:
    """Whether the ids say no more than the order of the lines does."""
    return all(name == str(number) for number, name in enumerate(ids))


def named_lines(ids: Sequence[str], lines: Iterable[str]) -> list[str]:
    """Each line with its id in front."""
    return [f"{name} {line}".rstrip(" ") for name, line in zip(ids, lines, strict=True)]
