"""Finding hot words in a text. The cost is a look-up for each word, however many are listed."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from rescoring.hotwords.units import Keys, keys_of


class HotWord(NamedTuple):
    """A word or phrase as the user wrote it. A negative weight makes it less likely."""

    text: str
    weight: float = 1.0


class Match(NamedTuple):
    """The units of a text from `start` to `end` are this hot word."""

    start: int
    end: int
    word: HotWord


class HotWords:
    """One list of hot words. Its tables are made when first needed, and threads may share it."""

    def __init__(self, words: Iterable[HotWord] = ()) -> None:
        self.words = list(words)

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def by_keys(self) -> dict[Keys, HotWord]:
        """Each hot word by its units. Of several with the same units, the last counts."""
        return {keys: word for word in self.words if (keys := keys_of(word.text))}

    @cached_property
    def _lengths(self) -> dict[str, list[int]]:
        """By first unit, how many units the hot words have, in rising order."""
        lengths: dict[str, list[int]] = {}
        for keys in sorted(self.by_keys, key=len):
            if len(keys) not in (own := lengths.setdefault(keys[0], [])):
                own.append(len(keys))
        return lengths

    def find(self, keys: Keys) -> list[Match]:
        """The hot words among a text's `keys_of`. Of those that overlap, the first and longest wins."""
        matches: list[Match] = []
        lengths, end = self._lengths, 0
        for start in [at for at, key in enumerate(keys) if key in lengths]:
            for length in reversed(lengths[keys[start]]):
                if end <= start <= len(keys) - length and (
                    word := self.by_keys.get(keys[start : start + length])
                ):
                    end = start + length
                    matches.append(Match(start, end, word))
        return matches

    def counted(self, keys: Keys) -> list[HotWord]:
        """The hot words among a text's `keys_of`, as often as each counts. A loop on one counts once."""
        words, last = [], None
        for match in self.find(keys):
            if not (last and last.end == match.start and last.word == match.word and match.word.weight > 0):
                words.append(match.word)
            last = match
        return words

    def score(self, keys: Keys) -> float:
        """The summed weights of the hot words that are `counted`."""
        return sum(word.weight for word in self.counted(keys))

    def marks(self, words: Sequence[str]) -> list[bool]:
        """For each of a text's words or characters, whether it is part of a hot word."""
        keys = [keys_of(word) for word in words]
        owners = [place for place, own in enumerate(keys) for _ in own]
        matches = self.find(tuple(key for own in keys for key in own))
        marked = {place for match in matches for place in owners[match.start : match.end]}
        return [place in marked for place in range(len(words))]
