"""Joining the two directions' alignments (Koehn, Och and Marcu 2003), as fast_align's atools does."""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, kernel
from rescoring.lexicon import Bitext
from rescoring.translation.alignment.links import Links

_DIRECT, _INVERSE, _CHOSEN = 1, 2, 4
_NEVER = 3  # more loose ends than a link has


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
    is_loose_source: np.ndarray
    is_loose_target: np.ndarray


def symmetrized(direct: Links, inverse: Links, bitext: Bitext, heuristic: str) -> Links:
    """Each pair's links come sorted by source, then by target."""
    return _symmetrized(direct, inverse, bitext.source.lengths, bitext.target.lengths, HEURISTICS[heuristic])


@helper
def _has_neighbour(grid: _Grid, source: int, target: int) -> bool:
    flags = 0
    for row in range(source - 1, source + 2):
        for column in range(target - 1, target + 2):
            flags |= grid.cells[row, column]
    return flags >= _CHOSEN


@helper
def _sweep(grid: _Grid, offered: int, loose_ends: int, needs_neighbour: bool) -> bool:
    """Choose the cells that have all the `offered` flags, or any if it is 0. Whether one was chosen."""
    has_grown = False
    for source in range(1, grid.cells.shape[0] - 1):
        for target in range(1, grid.cells.shape[1] - 1):
            cell = grid.cells[source, target]
            if (
                0 < cell < _CHOSEN
                and cell & offered == offered
                and grid.is_loose_source[source] + grid.is_loose_target[target] >= loose_ends
                and (not needs_neighbour or _has_neighbour(grid, source, target))
            ):
                grid.cells[source, target] |= _CHOSEN
                grid.is_loose_source[source] = grid.is_loose_target[target] = 0
                has_grown = True
    return has_grown


@kernel
def _symmetrized(
    direct: Links, inverse: Links, heights: np.ndarray, widths: np.ndarray, rules: _Rules
) -> Links:
    most = len(direct.sources) + len(inverse.sources)
    offsets, sources, targets = (
        np.zeros_like(direct.offsets),
        np.empty(most, np.int32),
        np.empty(most, np.int32),
    )
    steps = (
        (_DIRECT | _INVERSE, 0, False),
        (0, rules.beside_others, True),
        (_DIRECT, rules.finally_anywhere, False),
        (_INVERSE, rules.finally_anywhere, False),
    )
    count = 0
    for pair in range(len(heights)):
        height, width = heights[pair] + 2, widths[pair] + 2
        grid = _Grid(np.zeros((height, width), np.uint8), np.ones(height, np.uint8), np.ones(width, np.uint8))
        for flag, links in ((_DIRECT, direct), (_INVERSE, inverse)):
            for link in range(links.offsets[pair], links.offsets[pair + 1]):
                grid.cells[links.sources[link] + 1, links.targets[link] + 1] |= flag
        for offered, loose_ends, needs_neighbour in steps:
            while _sweep(grid, offered, loose_ends, needs_neighbour):
                pass
        for source in range(height):
            for target in range(width):
                if grid.cells[source, target] >= _CHOSEN:
                    sources[count], targets[count] = source - 1, target - 1
                    count += 1
        offsets[pair + 1] = count
    return Links(offsets, sources[:count], targets[:count])
