"""A confusion network: columns of words with their posteriors, of which a path takes one from each."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from rescoring.speech.lattices import EMPTY, Lattice
from rescoring.speech.options import Pruning

Column = dict[str, float]


class ConfusionNetwork(NamedTuple):
    id: str
    columns: list[Column]

    @classmethod
    def of_words(cls, id: str, words: Iterable[str]) -> Self:
        return cls(id, [{word: 1.0} for word in words])

    def best(self) -> list[str]:
        """Each column's likeliest word, which may be the empty one."""
        return [max(column, key=column.__getitem__) for column in self.columns]

    def consensus(self) -> list[str]:
        """The words with the fewest expected errors (Mangu et al. 2000)."""
        return [word for word in self.best() if word != EMPTY]

    def pruned(self, pruning: Pruning) -> Self:
        """A column keeps at least its likeliest word. Posteriors stay as they are."""
        kept = (
            {word: prob for word, prob in column.items() if prob >= pruning.least_posterior or word == best}
            for column, best in zip(self.columns, self.best(), strict=True)
            if column.get(EMPTY, 0) <= pruning.most_empty
        )
        return self._replace(columns=[column for column in kept if column.keys() != {EMPTY}])

    def respelled(self, split: Callable[[str], Sequence[str]]) -> Self:
        """Where a word becomes several, its column does too."""
        columns: list[Column] = []
        for column in self.columns:
            pieces = {word: split(word) if word != EMPTY else () for word in column}
            for place in range(max(map(len, pieces.values()))):
                merged: Counter[str] = Counter()
                for word, own in pieces.items():
                    merged.update({own[place] if place < len(own) else EMPTY: column[word]})
                columns.append(dict(merged))
        return self._replace(columns=columns)

    def as_lattice(self) -> Lattice:
        starts = np.repeat(np.arange(len(self.columns)), list(map(len, self.columns)) or 0)
        scores = np.log([prob for column in self.columns for prob in column.values()])
        return Lattice(
            self.id, starts, starts + 1, [word for column in self.columns for word in column], scores
        )


def only_count(ids: Sequence[str]) -> bool:
    """Whether the ids say no more than the order of the lines does."""
    return all(name == str(number) for number, name in enumerate(ids))


def named_lines(ids: Sequence[str], lines: Iterable[str]) -> list[str]:
    return [f"{name} {line}".rstrip(" ") for name, line in zip(ids, lines, strict=True)]
