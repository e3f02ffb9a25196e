"""Joining the two directions' alignments (Koehn, Och and Marcu 2003), as fast_align's atools does.

Each sweep over a pair costs the product of its two lengths.
"""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, kernel
from rescoring.lexicon import Bitext
from rescoring.translation.alignment.links import Links, PairOffsets

_DIRECT, _INVERSE, _CHOSEN = 1, 2, 4
_NEVER = 3  # more unaligned ends than a link has


class _Rules(NamedTuple):
    """How many of a link's two words must still be unaligned for each step to add it."""

    beside_others: int
    finally_anywhere: int


HEURISTICS = {
    "intersection": _Rules(_NEVER, _NEVER),
    "union": _Rules(0, 0),
    "grow-diag": _Rules(1, _NEVER),
    "grow-diag-final": _Rules(1, 1),
    "grow-diag-final-and": _Rules(1, 2),
}


class _Grid(NamedTuple):
    """One pair's links. Words count from 1, so that every cell has neighbours."""

    cells: np.ndarray  # [source, target], of flags
    is_unaligned_source: np.ndarray
    is_unaligned_target: np.ndarray


def symmetrized(direct: Links, inverse: Links, bitext: Bitext, heuristic: str) -> Links:
    """Join the two directions by one of the HEURISTICS. Links come sorted by source, then target."""
    offsets = PairOffsets(bitext.source.offsets, bitext.target.offsets)
    return _symmetrized(direct, inverse, offsets, HEURISTICS[heuristic])


@helper
def _has_neighbour(grid: _Grid, source: int, target: int) -> bool:
    flags = 0
    for row in range(source - 1, source + 2):
        for column in range(target - 1, target + 2):
            flags |= grid.cells[row, column]
    return flags >= _CHOSEN


@helper
def _sweep(grid: _Grid, offered: int, unaligned_ends: int, needs_neighbour: bool) -> bool:
    """Choose cells that have all the `offered` flags, or any flag if it is 0. True if one was chosen."""
    has_grown = False
    for source in range(1, grid.cells.shape[0] - 1):
        for target in range(1, grid.cells.shape[1] - 1):
            cell = grid.cells[source, target]
            if (
                0 < cell < _CHOSEN
                and cell & offered == offered
                and grid.is_unaligned_source[source] + grid.is_unaligned_target[target] >= unaligned_ends
                and (not needs_neighbour or _has_neighbour(grid, source, target))
            ):
                grid.cells[source, target] |= _CHOSEN
                grid.is_unaligned_source[source] = grid.is_unaligned_target[target] = 0
                has_grown = True
    return has_grown


@helper
def _grid_of(direct: Links, inverse: Links, words: PairOffsets, pair: int) -> _Grid:
    height = words.source[pair + 1] - words.source[pair] + 2
    width = words.target[pair + 1] - words.target[pair] + 2
    grid = _Grid(np.zeros((height, width), np.uint8), np.ones(height, np.uint8), np.ones(width, np.uint8))
    for flag, links in ((_DIRECT, direct), (_INVERSE, inverse)):
        for link in range(links.offsets[pair], links.offsets[pair + 1]):
            grid.cells[links.sources[link] + 1, links.targets[link] + 1] |= flag
    return grid


@helper
def _choose_links(grid: _Grid, rules: _Rules) -> None:
    """Take the intersection, grow it, and finally add the links of each direction in turn."""
    _sweep(grid, _DIRECT | _INVERSE, 0, False)
    while _sweep(grid, 0, rules.beside_others, True):  # each new link is a neighbour for others
        pass
    _sweep(grid, _DIRECT, rules.finally_anywhere, False)
    _sweep(grid, _INVERSE, rules.finally_anywhere, False)


@kernel
def _symmetrized(direct: Links, inverse: Links, words: PairOffsets, rules: _Rules) -> Links:
    most, count = len(direct.sources) + len(inverse.sources), 0
    chosen = Links(np.zeros_like(direct.offsets), np.empty(most, np.int32), np.empty(most, np.int32))
    for pair in range(len(direct.offsets) - 1):
        grid = _grid_of(direct, inverse, words, pair)
        _choose_links(grid, rules)
        for source in range(grid.cells.shape[0]):
            for target in range(grid.cells.shape[1]):
                if grid.cells[source, target] >= _CHOSEN:
                    chosen.sources[count], chosen.targets[count] = source - 1, target - 1
                    count += 1
        chosen.offsets[pair + 1] = count
    return Links(chosen.offsets, chosen.sources[:count], chosen.targets[:count])
