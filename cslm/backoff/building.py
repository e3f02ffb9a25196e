"""A trie from the n-grams of each order, a block at a time. The cost is one look-up for each n-gram."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from cslm.backoff.lookups import next_states, word_log_probs
from cslm.backoff.trie import NODE_BITS, ROOT, Trie, blocks_of, contexts_of
from cslm.disk.mapped import Layout
from cslm.errors import InputError
from cslm.text.vocabulary import START

_IS_STATE = np.int32(~NODE_BITS)
_LEAST_MEMORY = 1 << 24  # bytes; each further pass would save little


class Level(NamedTuple):
    """The n-grams of one order, sorted by context and then by word. The 1-grams are the whole vocabulary."""

    contexts: np.ndarray  # where each n-gram without its last word is in the level below; 0 for 1-grams
    words: np.ndarray
    log_probs: np.ndarray  # NaN stands for what backing off gives: the n-gram is listed only as a context
    backoffs: np.ndarray


def order_bounds(counts: Sequence[int]) -> list[int]:
    """The first node of each order from 0, and then the number of nodes."""
    return [0, *accumulate(counts, initial=1)]


def layout_of(counts: Sequence[int], bits: int | None = None) -> Layout:
    """The arrays of a trie with these `counts` of each order, whose values may be codes of so many `bits`."""
    *_, inner, nodes = order_bounds(counts)
    if nodes > NODE_BITS:
        raise InputError(f"a back-off table holds 2 billion n-grams, not {nodes - 1:,}; prune the model")
    stored = f"uint{bits}" if bits else "float32"
    return {
        "words": ("int32", nodes),
        "links": ("int32", nodes),
        "children": ("int32", inner + 1),
        "values": ("float32", 2**bits if bits else 0),
        "log_probs": (stored, nodes),
        "backoffs": (stored, inner),
    }


def trie_over(arrays: Mapping[str, np.ndarray]) -> Trie:
    """The trie whose fields are read-only views of `arrays`."""
    trie = Trie(*(arrays[name].view() for name in Trie._fields))
    for array in trie:
        array.flags.writeable = False
    return trie


def build(
    arrays: Mapping[str, np.ndarray],
    levels: list[Level],
    memory: int | None = None,
    after_block: Callable[[], None] = lambda: None,
) -> None:
    """Fill the arrays of a trie.

    Args:
        arrays: Zeros, as `layout_of` describes them.
        levels: Their columns need only a length and slices. The list is emptied, to free them one by one.
        memory: The most bytes of `arrays` to search at a time. Less takes more passes.
        after_block: Where pages of `arrays` that are mapped may be released.
    """
    bounds, trie = order_bounds([len(level.words) for level in levels]), trie_over(arrays)
    arrays["words"][ROOT], arrays["links"][ROOT], arrays["children"][ROOT] = START, _IS_STATE, 1
    for below, start, end in zip(bounds, bounds[1:], bounds[2:], strict=False):
        _copy_level(arrays, levels.pop(0), below, start, after_block)
        for contexts in blocks_of(below + 1, start + 1):  # from counts of children to where they end
            ends = arrays["children"][contexts.start - 1 : contexts.stop]
            np.cumsum(ends, dtype=np.int32, out=ends)
            after_block()
        assert arrays["children"][start] == end
    for nodes in blocks_of(1, bounds[-2]):
        has_children = np.diff(trie.children[nodes.start : nodes.stop + 1]) > 0
        arrays["links"][nodes] = (has_children | (trie.backoffs[nodes] != 0)) * _IS_STATE
        after_block()
    for below, start, end in zip(bounds[1:], bounds[2:], bounds[3:], strict=False):
        for states in _state_ranges(trie, below, memory):
            for nodes in blocks_of(start, end):
                _link(arrays, trie, nodes, states)
                after_block()


def _copy_level(
    arrays: Mapping[str, np.ndarray], level: Level, below: int, start: int, after_block: Callable[[], None]
) -> None:
    """Copy the `level` to the nodes from `start` on, and count the children of the nodes from `below` on."""
    for rows in blocks_of(0, len(level.words)):
        nodes, contexts = slice(start + rows.start, start + rows.stop), level.contexts[rows]
        arrays["words"][nodes] = words = level.words[rows]
        # Files give <s> 0, -99 or a real share, but it is never predicted.
        arrays["log_probs"][nodes] = np.where(words == START, -np.inf, level.log_probs[rows])
        if start < len(arrays["backoffs"]):
            arrays["backoffs"][nodes] = level.backoffs[rows]
        sizes = np.bincount(contexts - contexts[0])
        arrays["children"][below + 1 + contexts[0] :][: len(sizes)] += sizes
        after_block()


def _state_ranges(trie: Trie, end: int, memory: int | None) -> Iterator[tuple[int, int]]:
    """Cut the nodes before `end` into runs, so that searching among a run's children takes `memory`."""

    def bytes_before(node: int) -> int:
        return 4 * node + 8 * int(trie.children[node])  # its place in `children`; their words and links

    if memory is None:
        return pairwise([0, end])
    limits = range(0, bytes_before(end), max(memory, _LEAST_MEMORY))
    return pairwise([*(bisect_left(range(end), limit, key=bytes_before) for limit in limits), end])


def _link(arrays: Mapping[str, np.ndarray], trie: Trie, nodes: slice, states: tuple[int, int]) -> None:
    """Link those of the `nodes` whose context's shorter state is in the range `states`, and fill any NaN."""
    contexts = contexts_of(trie, nodes)
    shorter = trie.links[contexts] & NODE_BITS
    is_due = (shorter >= states[0]) & (shorter < states[1])
    due = slice(None) if is_due.all() else np.flatnonzero(is_due)
    arrays["links"][nodes][due] |= next_states(trie, shorter[due], trie.words[nodes][due].copy())
    if len(unlisted := np.flatnonzero(np.isnan(trie.log_probs[nodes]) & is_due)):
        backed_off = word_log_probs(trie, shorter[unlisted], trie.words[nodes][unlisted])
        arrays["log_probs"][nodes][unlisted] = trie.backoffs[contexts[unlisted]] + backed_off
