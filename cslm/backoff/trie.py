"""The n-grams of a back-off model as one sorted trie, and single steps through it, for kernels.

A node is an n-gram. Node 0 is the empty one and node `1 + w` is the word w; then come the 2-grams,
the 3-grams and so on, each order sorted by context and then by word. Nodes below the highest order are inner.

A state is the node of the longest suffix of a history that can still change a probability. Histories
with the same state are alike to the model, so a search may recombine them.

A step costs a binary search for each order that it backs off through.
Indices are unsigned, which saves numba's test for a negative one.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from cslm.arrays.jit import helper

ROOT = 0
NODE_BITS = 2**31 - 1  # of a link; its sign says that its own node is a state
_BLOCK_NODES = 1 << 18


class Trie(NamedTuple):
    """Every array is read-only, whether it is mapped or not, so that a kernel is compiled once for both."""

    words: np.ndarray  # int32 [nodes]: the n-gram's last word
    links: np.ndarray  # int32 [nodes]: the state of the n-gram without its first word, and a sign
    children: np.ndarray  # int32 [inner nodes + 1]: n's are those from `children[n]` up to `children[n + 1]`
    values: np.ndarray  # float32: what each code stands for; empty unless the next two are quantised
    log_probs: np.ndarray  # float32 or codes [nodes]: of the last word after the others
    backoffs: np.ndarray  # the same [inner nodes]: added for a word that is not listed after this n-gram


def decoded(stored: Any, values: np.ndarray) -> Any:
    """Some of a trie's `log_probs` or `backoffs` as numbers, given its `values`."""
    return values[stored] if len(values) else stored


@overload(decoded, strict=False)
def _decoded(stored: Any, values: Any) -> Any:
    if isinstance(stored, types.Float):
        return lambda stored, values: stored
    return lambda stored, values: values[stored]


@helper
def log_prob_of(trie: Trie, node: int) -> float:
    return decoded(trie.log_probs[np.uint32(node)], trie.values)


@helper
def backoff_of(trie: Trie, state: int) -> float:
    return decoded(trie.backoffs[np.uint32(state)], trie.values)


@helper
def shorter_state(trie: Trie, node: int) -> Any:
    """The int32 state of the n-gram `node` without its first word."""
    return np.int32(trie.links[np.uint32(node)] & NODE_BITS)


@helper
def state_of(trie: Trie, node: int) -> Any:
    """The int32 state of the n-gram `node`."""
    link = trie.links[np.uint32(node)]
    return np.int32(node) if link < 0 else link


@helper
def step(trie: Trie, state: int, word: int) -> tuple[float, int, bool]:
    """The listed log probability of `word` in `state`, the state after it, and True.

    If it is not listed there: the back-off weight, the shorter state, and False.
    """
    context = np.uint32(state)
    low = np.uint64(trie.children[context])
    size = np.uint64(trie.children[context + np.uint32(1)]) - low
    while size > 1:  # a binary search whose steps compile without a branch
        half = size >> np.uint64(1)
        low = low + half if trie.words[low + half] <= word else low
        size -= half
    if size and trie.words[low] == word:
        return log_prob_of(trie, low), state_of(trie, low), True  # type: ignore[arg-type]
    return backoff_of(trie, state), shorter_state(trie, state), False


@helper
def advance(trie: Trie, state: int, word: int) -> tuple[float, int]:
    """The log probability of `word` in `state`, and the state after it. Both arguments are int32."""
    total = 0.0
    while state != ROOT:
        value, state, is_listed = step(trie, state, word)
        total += value
        if is_listed:
            return total, state
    return total + log_prob_of(trie, 1 + word), state_of(trie, 1 + word)


def blocks_of(start: int, end: int) -> Iterator[slice]:
    """The nodes from `start` up to `end`, so few at a time that arrays over them take little memory."""
    return (slice(first, min(first + _BLOCK_NODES, end)) for first in range(start, end, _BLOCK_NODES))


def contexts_of(trie: Trie, nodes: slice) -> np.ndarray:
    """The int32 node of each n-gram without its last word. `nodes` are not empty, and leave out the root."""
    ends = np.array([nodes.start, nodes.stop - 1], np.int32)  # any other type would convert all `children`
    first, last = np.searchsorted(trie.children, ends, "right") - 1
    sizes = np.diff(trie.children[first : last + 2].clip(nodes.start, nodes.stop))
    return np.repeat(np.arange(first, last + 1, dtype=np.int32), sizes)
