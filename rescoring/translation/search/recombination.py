"""From scored arcs to a stack's nodes: arcs with the same state recombine, and the best states survive."""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, kernel

_MULTIPLIER = 0x2545F4914F6CDD1D
_PRUNED = -1


class Survivors(NamedTuple):
    """The nodes of a stack, by sentence and best first, as the arcs that reach them."""

    arcs: np.ndarray  # node by node, each one's best first
    offsets: np.ndarray  # of each node's arcs


@helper
def _counting_sort(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The stable order of `keys`, which are below `count`, and where each key's items start in it."""
    order, offsets = np.empty(len(keys), np.int64), np.zeros(count + 2, np.int64)
    for key in keys:
        offsets[key + 2] += 1
    for key in range(count):
        offsets[key + 2] += offsets[key + 1]
    for item, key in enumerate(keys):
        order[offsets[key + 1]] = item
        offsets[key + 1] += 1
    return order, offsets[:-1]


@helper
def _best_first(priorities: np.ndarray) -> np.ndarray:
    """A stable argsort, from high to low. A beam's priorities are close together, which suits buckets."""
    size, low, high = len(priorities), np.inf, -np.inf
    for priority in priorities:
        low, high = min(low, priority), max(high, priority)
    buckets = np.zeros(size, np.int64)
    if 0 < high - low < np.inf:
        for arc, priority in enumerate(priorities):
            buckets[arc] = (high - priority) / (high - low) * (size - 1)
    order = _counting_sort(buckets, size)[0]
    for rank in range(size):  # an insertion sort, which moves an arc only within its bucket
        arc, place = order[rank], rank
        while place and priorities[order[place - 1]] < priorities[arc]:
            order[place], place = order[place - 1], place - 1
        order[place] = arc
    return order


@helper
def _nodes(states: np.ndarray, order: np.ndarray, most: int) -> np.ndarray:
    """For each arc of `order`, the number of its state by first appearance. Only `most` get a number."""
    capacity = 16
    while capacity < 4 * min(most, len(order)):
        capacity *= 2
    leaders, nodes, count = np.full(capacity, _PRUNED), np.full(len(order), _PRUNED), 0
    for rank in range(len(order)):
        arc, mixed = order[rank], 0
        for field in range(states.shape[1]):
            mixed = (mixed + states[arc, field]) * _MULTIPLIER
        slot = mixed >> 40 & capacity - 1
        while leaders[slot] != _PRUNED:
            differences = 0
            for field in range(states.shape[1]):
                differences |= states[arc, field] ^ states[order[leaders[slot]], field]
            if not differences:
                nodes[rank] = nodes[leaders[slot]]
                break
            slot = slot + 1 & capacity - 1
        if leaders[slot] == _PRUNED and count < most:
            leaders[slot], nodes[rank] = rank, count
            count += 1
    return nodes


@kernel
def recombined(states: np.ndarray, priorities: np.ndarray, bounds: np.ndarray, stack: int) -> Survivors:
    """Keep each sentence's `stack` best states, with all their arcs. The earlier arc wins a tie.

    Args:
        states: For each arc, a row of all that its future depends on.
        priorities: Each arc's score plus its future cost estimate.
        bounds: Sentence i has the arcs from `bounds[i]` to the next.
        stack: The most nodes of one sentence.
    """
    arcs, heads, kept, count = np.empty(len(states), np.int64), np.empty(len(states), np.int64), 0, 0
    for sentence in range(len(bounds) - 1):
        first, end, first_node = bounds[sentence], bounds[sentence + 1], count
        order = _best_first(priorities[first:end])
        for rank, node in enumerate(_nodes(states[first:end], order, stack)):
            arcs[kept], heads[kept] = first + order[rank], first_node + node
            kept, count = kept + (node != _PRUNED), max(count, first_node + node + 1)
    order, offsets = _counting_sort(heads[:kept], count)
    return Survivors(arcs[order], offsets)
