"""The changes that a user's edits to the table forbid."""

from collections.abc import Collection
from typing import NamedTuple

from rescoring.corrections.alignment import Difference, runs_of_pieces
from rescoring.corrections.table import LONGEST
from rescoring.corrections.words import Change, Phrase


class Vetoes(NamedTuple):
    deleted: Collection[tuple[Phrase, Phrase]] = ()  # what was heard and written, in lines that are gone
    ruled: Collection[Phrase] = ()  # what a rule of the user's own rewrites, so that nothing else may

    def forbid(self, words: Phrase, change: Change) -> bool:
        """Whether the `change` to these `words` holds a deleted rewrite, or touches what a rule is for."""
        start, stop, written = change
        pieces = runs_of_pieces(words, written, Difference(start, stop, 0, len(written)), LONGEST)
        return any((words[a:b], written[c:d]) in self.deleted for a, b, c, d in pieces) or any(
            words[first : first + len(heard)] == heard
            for heard in self.ruled
            for first in range(max(0, start - len(heard) + 1), stop)
        )
