"""Near misses: words of a hypothesis that sound like a hot word, and may have been written in its place."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from cslm.text.scripts import HAN
from rescoring.hotwords.matching import HotWord, HotWords
from rescoring.hotwords.odds import Evidence, crowding, log_odds
from rescoring.hotwords.sound_index import SoundIndex
from rescoring.hotwords.sounds import in_latin, sounds_of, sounds_of_word
from rescoring.hotwords.units import POSSESSIVE, Keys

_LONGEST_PHRASE = 8  # units; a longer one is favoured, but not proposed
_MORE_UNITS = 2  # than it has, in which a hot word may be heard
_SHORT_WORD = 3  # letters
_FOR_SHARED_WORDS = 2.0  # nats, where the rest of a phrase was heard right
_CACHED_LISTS = 32

_BUDGET, _BUDGET_PER_SOUND, _BUDGET_PER_NAT, _HIGHEST_BUDGET = 2.0, 0.75, 0.85, 14
_CUT_IF_UNDISPUTED, _FEW_VOTERS = 3, 2  # what many hypotheses agree on must be that much nearer

_HAN = re.compile(f"[{HAN}]")
_SYMBOL = re.compile(r"[!-&(-/:-@\[-`{-~]")  # as in C++, which its letters do not tell how to say
_NOT_DIGITS = re.compile(r"\D+")


class NearMiss(NamedTuple):
    """The units `heard` may have been the hot `word`."""

    heard: Keys
    word: HotWord
    shared: tuple[int, int]  # how many units at their start, and at their end, the two have in common
    evidence: Evidence

    @property
    def log_odds(self) -> float:
        """The log odds that the hot word is right. Its weight multiplies the odds."""
        return log_odds(self.evidence) + math.log(self.word.weight) + _FOR_SHARED_WORDS * any(self.shared)


class NearMissFinder:
    """Finds the near misses of one list of hot words. Threads may share it."""

    def __init__(self, hotwords: HotWords) -> None:
        self._crowding = crowding(len(hotwords.by_keys))
        self._words = [
            (keys, word)
            for keys, word in hotwords.by_keys.items()
            if word.weight > 0 and len(keys) <= _LONGEST_PHRASE and not _SYMBOL.search("".join(keys))
        ]
        self._favoured = {keys[0] for keys, _ in self._words if len(keys) == 1}
        self._longest_span = max((len(keys) for keys, _ in self._words), default=-_MORE_UNITS) + _MORE_UNITS
        of_units = iter(sounds_of([key for keys, _ in self._words for key in keys]))
        sounds = ["".join([next(of_units) for _ in keys]) for keys, _ in self._words]
        self._index = SoundIndex(sounds, self._budgets(np.array(list(map(len, sounds)))))

    def near_misses(self, listed: Sequence[Keys], others: Sequence[Keys] = ()) -> list[NearMiss]:
        """The near misses in the hypotheses of one utterance, each once.

        Args:
            listed: The decoder's best hypotheses. Where they disagree, a near miss is likelier.
            others: Further ones to search, whose agreement shows nothing.
        """
        votes = Counter(chain.from_iterable(map(self._spans, listed)))
        spans = list(dict.fromkeys(chain(votes, *map(self._spans, others))))
        undisputed = {span for span, count in votes.items() if count == len(listed) > _FEW_VOTERS}
        sounds = ["".join(map(sounds_of_word, span)) for span in spans]
        pairs = self._index.near(sounds, [_CUT_IF_UNDISPUTED * (span in undisputed) for span in spans])
        costs: dict[int, dict[Keys, int]] = {}  # by hot word, and then by what was heard
        for place, number, cost in pairs:
            costs.setdefault(number, {})[spans[place]] = cost

        found = []
        for number, own in costs.items():
            (keys, word), least = self._words[number], min(own.values())
            for heard, cost in own.items():
                if min(own.get(heard[1:], cost + 1), own.get(heard[:-1], cost + 1)) <= cost:
                    continue  # it would swallow a neighbour for nothing
                before, after = shared = _shared_units(heard, keys)
                old, new = heard[before : len(heard) - after], keys[before : len(keys) - after]
                if self._favoured.isdisjoint(old) and _may_replace(old, new, heard in undisputed):
                    evidence = self._evidence(old, new, cost, cost - least, votes[heard] or 1, len(listed))
                    found.append(NearMiss(heard, word, shared, evidence))
        return found

    def _budgets(self, lengths: np.ndarray) -> np.ndarray:
        """The cost beyond which the odds of each word, with so many sounds, are too low to matter."""
        log_priors = np.log([word.weight for _, word in self._words]) - self._crowding
        budgets = np.minimum(
            _BUDGET + _BUDGET_PER_SOUND * lengths + _BUDGET_PER_NAT * log_priors, lengths + 1
        )
        # Chinese has so few syllables that any two words sound nearly alike.
        highest = [0 if _HAN.search(word.text) else _HIGHEST_BUDGET for _, word in self._words]
        return np.floor(np.minimum(budgets, highest)).astype(np.int64)

    def _spans(self, keys: Keys) -> dict[Keys, None]:
        """Each run of units that could be one hot word, once."""
        lengths = range(1, self._longest_span + 1)
        runs = (zip(*(keys[shift:] for shift in range(length)), strict=False) for length in lengths)
        return dict.fromkeys(chain.from_iterable(runs))

    def _evidence(self, old: Keys, new: Keys, cost: int, excess: int, agreeing: int, voters: int) -> Evidence:
        words, letters = _as_words(old), "".join(_as_words(new))
        heard, sounds = "".join(words), len("".join(map(sounds_of_word, new)))
        return Evidence(
            constant=1.0,
            crowding=self._crowding,
            sound_cost=cost,
            log_sounds=math.log(sounds),
            share_of_letters=Levenshtein.normalized_distance(heard, letters),
            same_letters=heard == letters,
            log_letters=math.log(len(heard)),
            log_longest_word=math.log(max(map(len, words))),
            short_words=sum(len(word) <= _SHORT_WORD for word in words),
            log_agreeing=math.log(agreeing),
            log_differing=math.log1p(voters - agreeing),
            nearer_elsewhere=excess / sounds,
        )


@lru_cache(_CACHED_LISTS)
def finder_of(hotwords: HotWords) -> NearMissFinder:
    """The list's finder, which is kept while the list is in use."""
    return NearMissFinder(hotwords)


def _shared_units(heard: Keys, keys: Keys) -> tuple[int, int]:
    """The whole words that the two start and end with. Characters and possessives are no such words."""
    if len(keys) == 1 or POSSESSIVE in keys or _HAN.search("".join(keys)):
        return 0, 0
    before = _equal_at_start(heard, keys)
    return before, _equal_at_start(heard[before:][::-1], keys[before:][::-1])


def _equal_at_start(one: Keys, other: Keys) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))


def _may_replace(old: Keys, new: Keys, is_undisputed: bool) -> bool:
    """No word is only added or only dropped, no number is changed, and no plural is undone.

    Nor is a plural made where the hypotheses agree. Chinese characters must have the same pinyin.
    """
    heard, written = "".join(old), "".join(new)
    return (
        all(any(map(sounds_of_word, keys)) for keys in (old, new))
        and old != new
        and old[0] != POSSESSIVE
        and heard != f"{written}s"
        and not (is_undisputed and written == f"{heard}s")
        and not (_HAN.search(written) and in_latin(heard) != in_latin(written))
        and _NOT_DIGITS.sub("", heard) == _NOT_DIGITS.sub("", written)
    )


def _as_words(keys: Keys) -> list[str]:
    """In Latin letters. A possessive is part of its word, and a run of Chinese characters is one word."""
    text = " ".join(keys).replace(f" {POSSESSIVE}", POSSESSIVE)
    return in_latin(text if text.isascii() else re.sub(f"(?<=[{HAN}]) ", "", text)).split()
