"""The best arcs into a stack, out of many that are offered.

Arcs above a floor are appended to a buffer. Once that holds twice as many as are wanted, the worse half is
dropped, which raises the floor. Unlike a heap, this costs a few steps for each arc, and hardly a branch.
"""

from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.jit import helper
from cslm.arrays.thresholds import count_at_least


class Candidates(NamedTuple):
    """Arcs, in the order in which they were offered. A priority is a score plus its future cost estimate."""

    priorities: np.ndarray
    tails: np.ndarray
    options: np.ndarray

    @classmethod
    def empty(cls, room: int) -> Self:
        return cls(np.empty(room), np.empty(room, np.int64), np.empty(room, np.int64))


@helper
def _cutoff(priorities: np.ndarray, wanted: int) -> float:
    """A value that at least `wanted` priorities reach, and no more exceed. It is found by bisection."""
    low = high = priorities[0]
    for arc in range(len(priorities)):
        low, high = min(low, priorities[arc]), max(high, priorities[arc])
    middle = low / 2 + high / 2
    while low < middle < high:
        count = count_at_least(priorities, middle)
        if count == wanted:
            return float(middle)
        low, high = (middle, high) if count > wanted else (low, middle)
        middle = low / 2 + high / 2
    return float(high if count_at_least(priorities, high) >= wanted else low)


@helper
def keep_best(arcs: Candidates, start: int, end: int, wanted: int) -> float:
    """Move the `wanted` best of the arcs from `start` to `end` to the front of those. The earlier wins a tie.

    Returns:
        A floor: no later arc with at most this priority can be among the best.
    """
    priorities, tails, options = arcs.priorities[start:end], arcs.tails[start:end], arcs.options[start:end]
    floor, ties, kept = _cutoff(priorities, wanted), wanted, 0
    for arc in range(len(priorities)):
        ties -= priorities[arc] > floor
    for arc in range(len(priorities)):
        priority = priorities[arc]
        priorities[kept], tails[kept], options[kept] = priority, tails[arc], options[arc]
        ties -= priority == floor
        kept += (priority > floor) | (priority == floor) & (ties >= 0)
    return floor
