"""The n-grams of a back-off model as one sorted trie, and the kernels that walk it.

A node is an n-gram. Node 0 is the empty one and node `1 + w` is the word w; then come the 2-grams,
the 3-grams and so on, each order sorted by context and then by word.

A state is the node of the longest end of a history that can still change a probability. Histories
with the same state are alike to the model, so a search may recombine them.
"""

from typing import NamedTuple

import numpy as np

from cslm.jit import kernel
from cslm.vocabulary import START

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


@kernel
def _child(trie: Trie, node: int, word: int) -> int:
    low, size = trie.children[node], trie.children[node + 1] - trie.children[node]
    if size == 0:
        return _ABSENT
    while size > 1:  # a binary search whose steps compile without a branch
        half = size >> 1
        low += half if trie.words[low + half] <= word else 0
        size -= half
    return low if trie.words[low] == word else _ABSENT


@kernel
def advance(trie: Trie, state: int, word: int) -> tuple[float, int]:
    """The log probability of `word` in `state`, and the state after it. Both arguments are int32."""
    backoff = 0.0
    while state != ROOT:
        node = _child(trie, state, word)
        if node != _ABSENT:
            return backoff + trie.log_probs[node], trie.states[node]
        backoff += trie.backoffs[state]
        state = trie.shorter[state]
    return backoff + trie.log_probs[1 + word], trie.states[1 + word]


@kernel
def link(trie: Trie) -> None:
    """Fill `shorter` and `states`, which start as ROOT, and give each NaN its backed-off log probability."""
    for context in range(len(trie.words)):
        for node in range(trie.children[context], trie.children[context + 1]):
            if context != ROOT:
                log_prob, trie.shorter[node] = advance(trie, trie.shorter[context], trie.words[node])
                if np.isnan(trie.log_probs[node]):
                    trie.log_probs[node] = trie.backoffs[context] + log_prob
            matters = trie.children[node] < trie.children[node + 1] or trie.backoffs[node] != 0
            trie.states[node] = node if matters else trie.shorter[node]


@kernel
def context_states(trie: Trie, contexts: np.ndarray) -> np.ndarray:
    """The state after each row of words. Nothing before an <s> counts."""
    states = np.full(len(contexts), ROOT, np.int32)
    for row in range(len(contexts)):
        for word in contexts[row]:
            states[row] = trie.states[1 + START] if word == START else advance(trie, states[row], word)[1]
    return states


@kernel
def word_log_probs(trie: Trie, states: np.ndarray, words: np.ndarray) -> np.ndarray:
    log_probs = np.empty(len(words))
    for row in range(len(words)):
        log_probs[row] = advance(trie, states[row], words[row])[0]
    return log_probs


@kernel
def distributions(trie: Trie, states: np.ndarray) -> np.ndarray:
    """[states, vocabulary]: the log probability of every word."""
    log_probs = np.full((len(states), trie.children[ROOT + 1] - 1), np.nan)
    for row in range(len(states)):
        state, backoff = states[row], 0.0
        while True:
            for node in range(trie.children[state], trie.children[state + 1]):
                if np.isnan(log_probs[row, trie.words[node]]):  # no longer context lists the word
                    log_probs[row, trie.words[node]] = backoff + trie.log_probs[node]
            if state == ROOT:
                break
            backoff += trie.backoffs[state]
            state = trie.shorter[state]
    return log_probs
