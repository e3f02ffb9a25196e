"""A decoder writes its lists best first. Scores that contradict that order are not what they seem.

What they are is settled once, from the file's first lists, so that all windows and shards agree.
"""

from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from rescoring.nbest.formats.catalogue import format_named
from rescoring.nbest.lists import NBest, rank_scores, word_counts
from rescoring.nbest.options import ReadingSettings

_ROUNDING = 2e-5  # relative; toolkits print about six digits
_THROUGHOUT = 0.25  # the share of lists with a step up; a decoder's own output has none
FEWEST_STEPS = 2  # a single step may be an accident
_FEWEST_STEPS_IF_UNSORTED = 6  # for formats that may be in any order
_FEWEST_NORMALISED_LISTS = 3
_AS_COSTS = "the scores rise with the rank, so the lowest is taken as the best"
_BY_ORDER = "the order is the first pass and the score only a feature"


class ListOrder(Enum):
    """What the order of the hypotheses is worth in a format."""

    ANY = auto()  # people sort and edit its files, and only the scores count
    BEST_FIRST = auto()
    NUMBERED = auto()  # each hypothesis states its rank, so a list cannot have been sorted worst first
    UNDELIMITED = auto()  # best first, but nothing marks a list's end: a step up more likely starts the next


class ScoreSteps(NamedTuple):
    """How the scores move from each hypothesis to the next of its list."""

    up: np.ndarray  # the rows that score higher than the one before
    down: int  # how many score lower
    contradicted: int  # lists with a step up
    lists: int  # those with a step of either kind

    @classmethod
    def of(cls, scores: np.ndarray, offsets: np.ndarray) -> "ScoreSteps":
        """The steps of `scores` in the lists between the `offsets`. A change within rounding is none."""
        owners = row_numbers(offsets)
        changes = np.where(owners[1:] == owners[:-1], np.diff(scores), 0.0)
        moves = np.flatnonzero(np.abs(changes) > _ROUNDING * np.abs(scores[1:]))
        up = moves[changes[moves] > 0] + 1
        return cls(up, len(moves) - len(up), len(np.unique(owners[up])), len(np.unique(owners[moves])))

    @property
    def contradict_throughout(self) -> bool:
        return self.contradicted > 0 and self.contradicted >= _THROUGHOUT * self.lists

    def only_rise(self, fewest: int = FEWEST_STEPS) -> bool:
        """Whether there are at least `fewest` steps up, and next to none down."""
        return len(self.up) >= fewest and self.down <= len(self.up) // 20


def settled_by_totals(
    totals: np.ndarray, steps: ScoreSteps, reading: ReadingSettings, path: FilePath, list_order: ListOrder
) -> ReadingSettings:
    """Like `settled`, for files that may have been sorted. Only costs show there, as positive and rising."""
    if reading.rank_by or (totals < 0).any() or not steps.only_rise(_FEWEST_STEPS_IF_UNSORTED):
        return reading
    if list_order is ListOrder.ANY:
        raise _rising(path)
    return _with_rank_by("cost", reading, path, _AS_COSTS)


def settled(
    sample: NBest, reading: ReadingSettings, path: FilePath, list_order: ListOrder
) -> ReadingSettings:
    """`reading`, with the `rank_by` under which the scores of a file's first lists agree with their order."""
    steps = ScoreSteps.of(sample.totals, sample.offsets)
    if reading.rank_by or list_order is ListOrder.ANY:
        return settled_by_totals(sample.totals, steps, reading, path, list_order)
    if steps.only_rise():
        if (sample.totals < 0).all() and list_order is not ListOrder.NUMBERED:
            raise _rising(path)
        return _with_rank_by("cost", reading, path, _AS_COSTS)
    if steps.contradicted >= _FEWEST_NORMALISED_LISTS and _fall_once_normalised(sample):
        fault = "the scores are sums, but the lists are ranked by score over length"
        return _with_rank_by("order", reading, path, f"{fault}, so {_BY_ORDER}")
    if steps.contradicted > 1 and steps.contradict_throughout and list_order is not ListOrder.UNDELIMITED:
        fault = f"the scores contradict the order in {steps.contradicted} of the first {steps.lists} lists"
        return _with_rank_by("order", reading, path, f"{fault}, so {_BY_ORDER}")
    return reading


def ranked(nbest: NBest, reading: ReadingSettings) -> NBest:
    """The list with the totals that a settled `reading` asks for. Its features stay as they are."""
    totals = format_named(reading.format).totals(nbest, reading) if reading.format else nbest.totals
    if reading.rank_by == "cost":
        totals = 0.0 - totals
    elif reading.rank_by == "order":
        totals = rank_scores(nbest.offsets)
    return nbest if totals is nbest.totals else replace(nbest, totals=totals, source=None)


def _rising(path: FilePath) -> InputError:
    return InputError(
        f"{path}: the scores rise from each hypothesis to the next; give rank_by=cost if lower is better, "
        "or rank_by=score if the lists are sorted worst first"
    )


def _with_rank_by(rank_by: str, reading: ReadingSettings, path: FilePath, why: str) -> ReadingSettings:
    announce(f"{path}: {why} (rank_by={rank_by}); rank_by=score takes the highest")
    return replace(reading, rank_by=rank_by)


def _fall_once_normalised(sample: NBest) -> bool:
    """Whether the scores agree with the order once they are divided by some measure of the length."""
    words, characters = word_counts(sample.texts), np.array([len(text) for text in sample.texts])
    lengths = (np.maximum(counts + marks, 1) for counts in (words, characters) for marks in range(3))
    return any(not ScoreSteps.of(sample.totals / length, sample.offsets).contradicted for length in lengths)
