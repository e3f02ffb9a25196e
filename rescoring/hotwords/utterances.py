"""Which hot words each utterance has."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.text.files.ids import is_number
from cslm.text.files.joining import best_match
from rescoring.hotwords.matching import HotWords

# Takes the ids of some lists, and gives at least their hot words, by id.
HotWordsOfLists = Callable[[Sequence[str]], Mapping[str, HotWords]]


@dataclass(frozen=True, eq=False)
class HotWordLists:
    """All that one `hotwords=` gives: a list for all utterances, or a list for each."""

    origin: str  # the file or keyword, for messages
    for_all: HotWords = field(default_factory=HotWords)
    for_each: Mapping[str, HotWords] | None = None  # by id
    is_in_order: bool = False  # the lists came without ids, and are numbered from 0

    def __str__(self) -> str:
        return self.origin

    def for_ids(self, ids: Sequence[str]) -> dict[str, HotWords]:
        """The hot words of each utterance, by id. One for which no list is given has none.

        The `ids` are those of all the utterances, in order. They are matched as those of references are.
        """
        if self.for_each is None:
            self._check_has_no_ids(ids)
            return dict.fromkeys(ids, self.for_all)
        names, lists = list(self.for_each), list(self.for_each.values())
        if self.is_in_order:
            if len(lists) != len(ids):
                raise InputError(
                    f"{self}: has {len(lists)} lists of hot words for {len(ids)} utterances; "
                    "give one for each, or give them by id"
                )
            return dict(zip(sorted(ids, key=int) if all(map(is_number, ids)) else ids, lists, strict=True))
        match = best_match([names], ids)
        if not match.found:
            raise InputError(
                f"{self}: gives hot words for utterances such as {names[0]!r:.60}, but the lists have none "
                f"of those, and ids such as {ids[0]}; give both the same ids, or write one hot word a line"
            )
        if 0 < match.found < len(ids):
            announce(f"{self}: names {match.found} of {len(ids)} utterances, so the others have no hot words")
        rows = zip(ids, match.rows, strict=True)
        return {name: self.for_all if row is None else lists[row] for name, row in rows}

    def only_list(self) -> HotWords:
        """The list for all utterances, where they have no ids."""
        if self.for_each is not None:
            raise InputError(
                f"{self}: has a list for each utterance; give one for all, or each with its request"
            )
        return self.for_all

    def _check_has_no_ids(self, ids: Sequence[str]) -> None:
        """Ids that look like words were read as the starts of phrases, which would never be found."""
        starts = [word.text.replace(",", " ").split()[:2] for word in self.for_all.words]
        wanted = set(ids)
        found = [start[0] for start in starts if len(start) == 2 and start[0] in wanted]
        # Addresses start with numbers too, but hardly with most of the utterances' numbers.
        if 2 * len(found) > len(starts) and (not is_number(found[0]) or 2 * len(set(found)) > len(ids) > 2):
            raise InputError(
                f"{self}: its lines start with the utterances' ids, such as {found[0]}; "
                "put a tab after each id, and between its hot words"
            )
