"""The n-grams of a back-off model as one sorted trie, and the kernels that walk it.

A node is an n-gram. Node 0 is the empty one and node `1 + w` is the word w; then come the 2-grams,
the 3-grams and so on, each order sorted by context and then by word.

A state is the node of the longest suffix of a history that can still change a probability. Histories
with the same state are alike to the model, so a search may recombine them.

Most n-grams that a search asks for are not listed, and a Bloom filter rules out most of those at once.
The others cost a binary search for each order that they back off through.
Indices are unsigned, which saves numba's test for a negative one.
"""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, lean_kernel
from cslm.text.vocabulary import END, START, UNKNOWN

ROOT = 0
_ABSENT = -1


class Trie(NamedTuple):
    """One entry for each node."""

    words: np.ndarray  # int32: the n-gram's last word
    log_probs: np.ndarray  # float32: of that word after the others
    backoffs: np.ndarray  # float32: added for a word that is not listed after this n-gram
    children: np.ndarray  # int32, one more: n's are the nodes from `children[n]` up to `children[n + 1]`
    shorter: np.ndarray  # int32: the state of the n-gram without its first word
    states: np.ndarray  # int32: the state of the n-gram
    bloom: np.ndarray  # uint8, a power of two: a bit is set for each node's context and word, by their hash


@helper
def _filter_bit(trie: Trie, node: int, word: int) -> tuple[np.uint64, np.uint64]:
    """A byte of the Bloom filter, and a mask within it."""
    mixed = np.uint64(node * 0x2545F4914F6CDD1D + word * 0x1E3779B97F4A7C15) >> np.uint64(29)
    return mixed >> np.uint64(3) & np.uint64(len(trie.bloom) - 1), np.uint64(1) << (mixed & np.uint64(7))


@helper
def _child(trie: Trie, node: int, word: int) -> int:
    """The node of `word` after the n-gram `node`, or `_ABSENT`."""
    byte, mask = _filter_bit(trie, node, word)
    if not trie.bloom[byte] & mask:
        return _ABSENT
    low, end = np.uint32(trie.children[np.uint32(node)]), np.uint32(trie.children[np.uint32(node + 1)])
    size = end - low
    while size > 1:  # a binary search whose steps compile without a branch
        half = size >> np.uint64(1)
        low = low + half if trie.words[low + half] <= word else low
        size -= half
    return int(np.int64(low)) if size and trie.words[low] == word else _ABSENT


@helper
def advance(trie: Trie, state: int, word: int) -> tuple[float, int]:
    """The log probability of `word` in `state`, and the state after it. Both arguments are int32."""
    backoff = 0.0
    while state != ROOT:
        node = _child(trie, state, word)
        if node != _ABSENT:
            return backoff + trie.log_probs[node], trie.states[node]
        backoff += trie.backoffs[np.uint32(state)]
        state = trie.shorter[np.uint32(state)]
    return backoff + trie.log_probs[np.uint32(1 + word)], trie.states[np.uint32(1 + word)]


@lean_kernel
def link(trie: Trie) -> None:
    """Fill `shorter`, `states` and `bloom`, which start as 0. Each NaN gets its backed-off probability."""
    for context in range(len(trie.words)):
        for node in range(trie.children[context], trie.children[context + 1]):
            byte, mask = _filter_bit(trie, context, trie.words[node])
            trie.bloom[byte] |= mask
            if context != ROOT:
                log_prob, trie.shorter[node] = advance(trie, trie.shorter[context], trie.words[node])
                if np.isnan(trie.log_probs[node]):
                    trie.log_probs[node] = trie.backoffs[context] + log_prob
            matters = trie.children[node] < trie.children[node + 1] or trie.backoffs[node] != 0
            trie.states[node] = node if matters else trie.shorter[node]


def context_states(trie: Trie, contexts: np.ndarray) -> np.ndarray:
    """The state after each row of words. Nothing before an <s> counts."""
    _fill_states(trie, contexts, states := np.empty(len(contexts), np.int32))
    return states


@lean_kernel
def _fill_states(trie: Trie, contexts: np.ndarray, states: np.ndarray) -> None:
    for row in range(len(contexts)):
        states[row] = ROOT
        for word in contexts[row]:
            states[row] = trie.states[1 + START] if word == START else advance(trie, states[row], word)[1]


def word_log_probs(trie: Trie, states: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The log probability of each `words[i]` in `states[i]`."""
    _fill_log_probs(trie, states, words, log_probs := np.empty(len(words)))
    return log_probs


@lean_kernel
def _fill_log_probs(trie: Trie, states: np.ndarray, words: np.ndarray, log_probs: np.ndarray) -> None:
    for row in range(len(words)):
        log_probs[row] = advance(trie, states[row], words[row])[0]


def sentence_log_probs(trie: Trie, tokens: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sentence's log probability with its end, as [1, sentences], and its count of unknown words."""
    log_probs, unknown = np.zeros((1, len(offsets) - 1)), np.zeros(len(offsets) - 1, np.int64)
    _add_sentences(trie, tokens, offsets, log_probs, unknown)
    return log_probs, unknown


@lean_kernel
def _add_sentences(
    trie: Trie, tokens: np.ndarray, offsets: np.ndarray, log_probs: np.ndarray, unknown: np.ndarray
) -> None:
    for sentence in range(len(unknown)):
        state, end = trie.states[1 + START], offsets[sentence + 1]
        for place in range(offsets[sentence], end + 1):
            word = tokens[place] if place < end else END
            log_prob, state = advance(trie, state, word)
            log_probs[0, sentence] += log_prob
            unknown[sentence] += word == UNKNOWN
