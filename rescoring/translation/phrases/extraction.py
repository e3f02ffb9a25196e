"""Every phrase pair that is consistent with an alignment (Koehn, Och and Marcu 2003), as Moses finds them.

A sentence pair costs the product of its two lengths, times the longest phrase.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, kernel
from rescoring.lexicon import Bitext
from rescoring.translation.alignment.links import Links, PairOffsets
from rescoring.translation.limits import LONGEST_PHRASE

MONOTONE, SWAP, DISCONTINUOUS = range(3)


class Instances(NamedTuple):
    """Occurrences of phrase pairs."""

    starts: np.ndarray  # int64 [instances, 2]: among all the source tokens, and among all the target tokens
    lengths: np.ndarray  # int8 [instances, 2]
    links: np.ndarray  # uint8 [instances, 8]: bit i of item j links source word i to target word j
    orientations: np.ndarray  # int8 [instances, 2]: to the target word before, and to the one after

    @staticmethod
    def join(parts: Sequence["Instances"]) -> "Instances":
        return Instances(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: np.ndarray) -> "Instances":
        return Instances(*(array[rows] for array in self))


class _Pair(NamedTuple):
    """Words count from 1. The two sentences' starts are linked, and so are their ends."""

    is_linked: np.ndarray  # [source, target]
    source_links: np.ndarray  # how many each source word has
    source_offset: int
    target_offset: int


def phrase_instances(bitext: Bitext, links: Links, longest: int) -> Instances:
    """Every occurrence of a consistent pair with at most `longest` words on each side."""
    return _instances(bitext, links, longest, False)


def word_instances(bitext: Bitext, links: Links) -> Instances:
    """Each link as a pair of single words, consistent or not."""
    return _instances(bitext, links, 1, True)


def _instances(bitext: Bitext, links: Links, longest: int, by_link: bool) -> Instances:
    words = PairOffsets(bitext.source.offsets, bitext.target.offsets)

    def fill(room: int) -> tuple[Instances, int]:
        out = Instances(
            np.empty((room, 2), np.int64),
            np.empty((room, 2), np.int8),
            np.zeros((room, LONGEST_PHRASE), np.uint8),
            np.empty((room, 2), np.int8),
        )
        return out, _extract(links, words, longest, by_link, out)

    _, count = fill(0)  # a pass without room only counts them
    return fill(count)[0]


@helper
def _orientation(is_in_order: bool, is_swapped: bool) -> int:
    return DISCONTINUOUS if is_in_order == is_swapped else MONOTONE if is_in_order else SWAP


@helper
def _put(out: Instances, row: int, pair: _Pair, sources: tuple[int, int], targets: tuple[int, int]) -> int:
    """Record the pair with these first and last words, if there is room, and return the next row."""
    if row < len(out.starts):
        (left, right), (top, bottom), is_linked = sources, targets, pair.is_linked
        out.starts[row, 0], out.starts[row, 1] = pair.source_offset + left - 1, pair.target_offset + top - 1
        out.lengths[row, 0], out.lengths[row, 1] = right - left + 1, bottom - top + 1
        for target in range(top, bottom + 1):
            for source in range(left, right + 1):
                out.links[row, target - top] |= is_linked[source, target] << (source - left)
        before, after = top - 1, bottom + 1
        out.orientations[row, 0] = _orientation(is_linked[left - 1, before], is_linked[right + 1, before])
        out.orientations[row, 1] = _orientation(is_linked[right + 1, after], is_linked[left - 1, after])
    return row + 1


@helper
def _put_widened(
    out: Instances, row: int, pair: _Pair, sources: tuple[int, int], targets: tuple[int, int], longest: int
) -> int:
    """Record the pair, and each one that also takes in unaligned source words beside it."""
    left = sources[0]
    while sources[1] - left < longest and (left == sources[0] or not pair.source_links[left]):
        right = sources[1]
        while right - left < longest and (right == sources[1] or not pair.source_links[right]):
            row = _put(out, row, pair, (left, right), targets)
            right += 1
        left -= 1
    return row


@helper
def _put_phrases(out: Instances, row: int, pair: _Pair, longest: int) -> int:
    """Record every consistent pair of one sentence pair, and return the next row."""
    source_end, target_end = pair.is_linked.shape[0] - 1, pair.is_linked.shape[1] - 1
    for top in range(1, target_end):
        left, right, inside = source_end, 0, 0
        for bottom in range(top, min(top + longest, target_end)):
            for source in range(1, source_end):
                if pair.is_linked[source, bottom]:
                    left, right, inside = min(left, source), max(right, source), inside + 1
            if inside and pair.source_links[left : right + 1].sum() == inside:
                row = _put_widened(out, row, pair, (left, right), (top, bottom), longest)
    return row


@helper
def _pair_of(links: Links, words: PairOffsets, number: int) -> _Pair:
    height = words.source[number + 1] - words.source[number] + 2
    is_linked = np.zeros((height, words.target[number + 1] - words.target[number] + 2), np.uint8)
    pair = _Pair(is_linked, np.zeros(height, np.int64), words.source[number], words.target[number])
    is_linked[0, 0] = is_linked[-1, -1] = pair.source_links[0] = pair.source_links[-1] = 1
    for link in range(links.offsets[number], links.offsets[number + 1]):
        is_linked[links.sources[link] + 1, links.targets[link] + 1] = 1
        pair.source_links[links.sources[link] + 1] += 1
    return pair


@kernel
def _extract(links: Links, words: PairOffsets, longest: int, by_link: bool, out: Instances) -> int:
    """Put the instances in `out`, as far as they fit, and return how many there are."""
    row = 0
    for number in range(len(words.source) - 1):
        pair = _pair_of(links, words, number)
        if by_link:
            for link in range(links.offsets[number], links.offsets[number + 1]):
                source, target = links.sources[link] + 1, links.targets[link] + 1
                row = _put(out, row, pair, (source, source), (target, target))
        else:
            row = _put_phrases(out, row, pair, longest)
    return row
