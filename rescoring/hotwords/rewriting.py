"""Writing hot words into a hypothesis, in the place of its near misses."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from rescoring.hotwords.matching import HotWords
from rescoring.hotwords.near_misses import NearMiss
from rescoring.hotwords.units import Keys, Unit, Writing, units_of

_JOINT = re.compile(r"@-@|[\s\u2581\u2010\u2011-]")


class Replacement(NamedTuple):
    """The characters of a hypothesis from `start` to `end` become `written`."""

    start: int
    end: int
    written: str
    log_odds: float


def replacements(
    text: str, keys: Keys, misses: Mapping[str, Sequence[NearMiss]], hotwords: HotWords, writing: Writing
) -> list[Replacement]:
    """The likeliest replacements in a hypothesis that do not overlap, the likeliest first.

    Args:
        text: The hypothesis.
        keys: Its `keys_of`.
        misses: The near misses of its list, by their first unit.
        hotwords: Those that are to be favoured stay wherever the hypothesis has them.
        writing: That of its list.
    """
    if not (found := sorted(_occurrences(keys, misses), key=lambda each: -each[1].log_odds)):
        return []
    favoured = [match for match in hotwords.find(keys) if match.word.weight > 0]
    right = {place for match in favoured for place in range(match.start, match.end)}
    units, chosen = units_of(text), []
    taken: set[int] = set()
    for first, miss in found:
        span, (before, after) = range(first, first + len(miss.heard)), miss.shared
        own = units[span.start : span.stop]
        is_free = taken.isdisjoint(span) and right.isdisjoint(span[before : len(span) - after])
        if is_free and _is_unbroken(text, own, miss.word.text):
            taken.update(span)
            start, end = own[0].start, own[-1].end
            chosen.append(
                Replacement(start, end, writing.written(miss.word.text, text[start:end]), miss.log_odds)
            )
    return chosen


def rewritten(text: str, chosen: Sequence[Replacement]) -> str:
    for start, end, written, _ in sorted(chosen, reverse=True):
        text = text[:start] + written + text[end:]
    return text


def _occurrences(keys: Keys, misses: Mapping[str, Sequence[NearMiss]]) -> Iterator[tuple[int, NearMiss]]:
    for first, key in enumerate(keys):
        for miss in misses.get(key, ()):
            if keys[first : first + len(miss.heard)] == miss.heard:
                yield first, miss


def _is_unbroken(text: str, units: Sequence[Unit], phrase: str) -> bool:
    """Whether no tag stands between the `units`, and no punctuation but the `phrase`'s own."""
    between = "".join(text[one.end : other.start] for one, other in pairwise(units))
    return set(_JOINT.sub("", between)) <= set(phrase)
