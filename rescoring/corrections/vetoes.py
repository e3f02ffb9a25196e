"""The changes that a user's edits to the table forbid."""

from collections import defaultdict
from collections.abc import Collection

from rescoring.corrections.table import LONGEST
from rescoring.corrections.words import Change, Phrase


class Vetoes:
    """A correction can be reached by several lines and guesses, so a deleted line forbids them all.

    Args:
        deleted: What was heard and written, in each line that is gone.
        ruled: The phrases that the user's own rules rewrite, so that nothing else may.
    """

    def __init__(self, deleted: Collection[tuple[Phrase, Phrase]], ruled: Collection[Phrase]) -> None:
        self._deleted, self._ruled = deleted, ruled
        self._longest = max([LONGEST, *map(len, ruled)])
        self._written: dict[Phrase, set[Phrase]] = defaultdict(set)
        for heard, written in deleted:
            self._written[heard].add(written)

    def forbid(self, words: Phrase, change: Change, is_guess: bool) -> bool:
        """Whether the `change` to these `words` writes a deleted line's words over any that it heard.

        A guess may write nothing at all over those, or the next best guess would take the line's place.
        """
        start, stop, written = change
        touched = {
            words[first:last]
            for first in range(max(0, start - self._longest), stop)
            for last in range(max(first, start) + 1, first + self._longest + 1)
        }
        if is_guess and not touched.isdisjoint(self._written):
            return True
        parts = {written[first:last] for last in range(len(written) + 1) for first in range(last)}
        return (words[start:stop], written) in self._deleted or any(
            heard in self._ruled or not parts.isdisjoint(self._written.get(heard, ())) for heard in touched
        )
