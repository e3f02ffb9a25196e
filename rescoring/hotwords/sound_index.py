"""Finding the words that sound like a given one, without comparing it with all of them.

A word is filed under its consonants' classes, and under each way to drop one of those.
So two words meet if their classes differ by about one edit. Only those that meet are aligned.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, kernel, lean_kernel
from cslm.arrays.spans import offsets_of
from rescoring.hotwords.sounds import CLASS_NUMBERS, CONSONANT_GAP, GAP_COSTS, SUBSTITUTION_COSTS, WEAK_GAP

_BASE = 11  # above the number of classes
_KEY_MASK = (1 << 58) - 1


class Sounds(NamedTuple):
    """Word i has the sounds from `offsets[i]` to `offsets[i + 1]`."""

    codes: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, sounds: Sequence[str]) -> "Sounds":
        lengths = np.fromiter(map(len, sounds), np.int64, len(sounds))
        return cls(np.frombuffer("".join(sounds).encode(), np.uint8), offsets_of(lengths))


class _Tables(NamedTuple):
    classes: np.ndarray
    substitutions: np.ndarray
    gaps: np.ndarray


class _Filed(NamedTuple):
    sounds: Sounds
    keys: np.ndarray  # sorted
    words: np.ndarray  # for each key, the word that is filed under it
    budgets: np.ndarray  # for each word


class _Work(NamedTuple):
    keys: np.ndarray  # of one heard word
    row: np.ndarray  # of an alignment's table
    last_met: np.ndarray  # for each filed word, the last heard one that it was aligned with
    pairs: np.ndarray  # (room, 3)


_TABLES = _Tables(CLASS_NUMBERS, SUBSTITUTION_COSTS, GAP_COSTS)


class SoundIndex:
    """Words by their `sounds`, each with the highest cost at which it is to be found."""

    def __init__(self, sounds: Sequence[str], budgets: np.ndarray) -> None:
        own = Sounds.of(sounds)
        keys, words = _all_keys(own, budgets, CLASS_NUMBERS)
        order = keys.argsort(kind="stable")
        self._filed = _Filed(own, keys[order], words[order], budgets)

    def near(self, heard: Sequence[str], cuts: Sequence[int]) -> list[list[int]]:
        """Each pair that sounds alike: its place among the sounds `heard`, its word's number and its cost.

        For each of those heard, the budgets are lowered by its one of the `cuts`, but not below 0.
        """
        sounds, room = Sounds.of(heard), len(heard)
        while True:
            work = _Work(
                np.empty(len(sounds.codes) + 1, np.int64),
                np.empty(len(sounds.codes) + 1, np.int64),
                np.full(len(self._filed.budgets), -1, np.int32),
                np.empty((room, 3), np.int64),
            )
            room = _find_pairs(sounds, np.array(cuts, np.int64), self._filed, _TABLES, work)
            if room <= len(work.pairs):
                return work.pairs[:room].tolist()


@helper
def _put_keys(sounds: np.ndarray, classes: np.ndarray, keys: np.ndarray) -> int:
    """Write the key of all the consonants, and then those without each. Returns how many there are."""
    keys[0], count = 0, 1
    for sound in sounds:
        if classes[sound]:
            keys[count] = keys[0]
            for place in range(count):
                keys[place] = (keys[place] * _BASE + classes[sound]) & _KEY_MASK
            count += 1
    return count


@helper
def _cost(one: np.ndarray, other: np.ndarray, tables: _Tables, budget: int, row: np.ndarray) -> int:
    """Weighted edit distance. It stops, with some higher cost, as soon as the `budget` cannot be met."""
    row[0] = 0
    for column, sound in enumerate(other):
        row[column + 1] = row[column] + tables.gaps[sound]
    for own in one:
        diagonal = row[0]
        least = row[0] = diagonal + tables.gaps[own]
        for column, sound in enumerate(other):
            by_gap = min(row[column + 1] + tables.gaps[own], row[column] + tables.gaps[sound])
            cost = min(diagonal + tables.substitutions[own, sound], by_gap)
            diagonal, row[column + 1], least = row[column + 1], cost, min(least, cost)
        if least > budget:
            return least
    return row[len(other)]


@kernel
def _all_keys(sounds: Sounds, budgets: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys = np.empty(len(sounds.codes) + len(sounds.offsets), np.int64)
    words, end = np.empty_like(keys), 0
    for word in range(len(sounds.offsets) - 1):
        count = _put_keys(sounds.codes[sounds.offsets[word] : sounds.offsets[word + 1]], classes, keys[end:])
        if budgets[word] < CONSONANT_GAP:  # it cannot afford to lose one
            count = int(budgets[word] >= 0)
        words[end : end + count] = word
        end += count
    return keys[:end], words[:end]


@lean_kernel
def _find_pairs(heard: Sounds, cuts: np.ndarray, filed: _Filed, tables: _Tables, work: _Work) -> int:
    """Returns how many there are, even if `work.pairs` has no room for them all."""
    keys, row, last_met, pairs = work
    count, (codes, starts) = 0, filed.sounds
    for place in range(len(heard.offsets) - 1):
        sounds = heard.codes[heard.offsets[place] : heard.offsets[place + 1]]
        for key in keys[: _put_keys(sounds, tables.classes, keys)]:
            for entry in range(np.searchsorted(filed.keys, key), len(filed.keys)):
                if filed.keys[entry] != key:
                    break
                word = filed.words[entry]
                budget = max(filed.budgets[word] - cuts[place], 0)
                surplus = starts[word + 1] - starts[word] - len(sounds)
                if last_met[word] != place and WEAK_GAP * abs(surplus) <= budget:
                    last_met[word] = place
                    cost = _cost(codes[starts[word] : starts[word + 1]], sounds, tables, budget, row)
                    if cost <= budget and count < len(pairs):
                        pairs[count, 0], pairs[count, 1], pairs[count, 2] = place, word, cost
                    count += cost <= budget
    return count
