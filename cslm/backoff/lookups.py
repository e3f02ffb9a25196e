"""Many look-ups in a trie at once.

In a large table, nearly every step of a binary search waits for memory. So the searches of many lanes take
turns: each asks for its next word to be fetched, and the others step while that arrives.
"""

import threading
from typing import NamedTuple

import numpy as np

from cslm.arrays.instructions import prefetch
from cslm.arrays.jit import helper, lean_kernel
from cslm.backoff.trie import ROOT, Trie, backoff_of, log_prob_of, shorter_state, state_of
from cslm.text.vocabulary import END, START, UNKNOWN

ABSENT = -1
_LANES = 128


class _Lanes(NamedTuple):
    """Room for the look-ups that are under way. All but `backoffs` are uint32."""

    backoffs: np.ndarray  # the sum of the weights that each lane has backed off through
    states: np.ndarray
    words: np.ndarray
    nodes: np.ndarray  # the first of those that may have the word
    sizes: np.ndarray  # how many may
    waiting: np.ndarray  # the lanes that have not found their word
    searching: np.ndarray  # those of them with more than one node left
    sentences: np.ndarray  # the one that each lane scores
    places: np.ndarray  # of its word in that


class _Room(threading.local):
    """Each thread keeps its lanes, since making them takes as long as scoring a short list."""

    def __init__(self) -> None:
        self.lanes = _Lanes(np.empty(_LANES), *np.empty((len(_Lanes._fields) - 1, _LANES), np.uint32))


_room = _Room()


@helper
def _search(children: np.ndarray, words: np.ndarray, lanes: _Lanes, waiting: int) -> None:
    """Narrow each waiting lane to the only child of its state that may have its word."""
    searching = 0
    for lane in lanes.waiting[:waiting]:
        low = np.int64(children[lanes.states[lane]])
        size = children[np.int64(lanes.states[lane]) + 1] - low
        lanes.nodes[lane], lanes.sizes[lane], lanes.searching[searching] = low, size, lane
        prefetch(words, low + (size >> 1))
        searching += int(size > 1)
    while searching:
        unfinished, searching = lanes.searching[:searching], 0
        for lane in unfinished:
            low, size = np.int64(lanes.nodes[lane]), np.int64(lanes.sizes[lane])
            half = size >> 1
            # A shift by 32 or by 0. LLVM turns any plainer choice into a branch, which cannot be predicted.
            low += half >> (np.uint32(np.int64(lanes.words[lane]) - words[low + half]) >> 26 & 32)
            size -= half
            lanes.nodes[lane], lanes.sizes[lane], lanes.searching[np.uint64(searching)] = low, size, lane
            prefetch(words, int(low + (size >> 1)))
            searching += int(size > 1)


@helper
def _has_found(words: np.ndarray, lanes: _Lanes, lane: int) -> bool:
    return bool(lanes.sizes[lane] != 0 and words[lanes.nodes[lane]] == lanes.words[lane])


@helper
def _wait_in(trie: Trie, lanes: _Lanes, lane: int, state: int, waiting: int) -> int:
    """Have the lane search in `state`, unless that is the root. Returns how many lanes wait then."""
    lanes.states[lane], lanes.nodes[lane], lanes.waiting[waiting] = state, 1 + lanes.words[lane], lane
    prefetch(trie.children, state)
    return waiting + (state != ROOT)


@helper
def _match(trie: Trie, lanes: _Lanes, count: int) -> None:
    """Find the longest listed n-gram of each lane's state and word, and the weights on the way there."""
    waiting = 0
    for lane in range(count):
        lanes.backoffs[lane] = 0
        waiting = _wait_in(trie, lanes, lane, lanes.states[lane], waiting)
    while waiting:
        _search(trie.children, trie.words, lanes, waiting)
        searched, waiting = lanes.waiting[:waiting], 0
        for lane in searched:
            if not _has_found(trie.words, lanes, lane):
                lanes.backoffs[lane] += backoff_of(trie, lanes.states[lane])
                waiting = _wait_in(trie, lanes, lane, shorter_state(trie, lanes.states[lane]), waiting)


def find_children(
    children: np.ndarray, words: np.ndarray, parents: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """The place among `words` of each parent's child with the `wanted` word, or `ABSENT`. All are int32."""
    _fill_children(children, words, _room.lanes, parents, wanted, found := np.empty(len(parents), np.int32))
    return found


@lean_kernel
def _fill_children(
    children: np.ndarray,
    words: np.ndarray,
    lanes: _Lanes,
    parents: np.ndarray,
    wanted: np.ndarray,
    found: np.ndarray,
) -> None:
    for first in range(0, len(found), _LANES):
        count, waiting = min(_LANES, len(found) - first), 0
        for lane in range(count):
            lanes.states[lane], lanes.words[lane] = parents[first + lane], wanted[first + lane]
            lanes.waiting[waiting], lanes.sizes[lane] = lane, 0
            waiting += parents[first + lane] != ABSENT
        _search(children, words, lanes, waiting)
        for lane in range(count):
            found[first + lane] = np.int64(lanes.nodes[lane]) if _has_found(words, lanes, lane) else ABSENT


def context_states(trie: Trie, contexts: np.ndarray) -> np.ndarray:
    """The state after each row of words. Nothing before an <s> counts."""
    _fill_states(trie, _room.lanes, contexts, states := np.zeros(len(contexts), np.int32))
    return states


@lean_kernel
def _fill_states(trie: Trie, lanes: _Lanes, contexts: np.ndarray, states: np.ndarray) -> None:
    for first in range(0, len(states), _LANES):
        count = min(_LANES, len(states) - first)
        for column in range(contexts.shape[1]):
            for lane in range(count):
                lanes.words[lane] = word = contexts[first + lane, column]
                lanes.states[lane] = ROOT if word == START else states[first + lane]
            _match(trie, lanes, count)
            for lane in range(count):
                states[first + lane] = state_of(trie, lanes.nodes[lane])


def word_log_probs(trie: Trie, states: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The log probability of each `words[i]` in `states[i]`."""
    _fill_matches(trie, _room.lanes, states, words, log_probs := np.empty(len(words)), np.empty(0, np.int32))
    return log_probs


def next_states(trie: Trie, states: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The state after each `words[i]` in `states[i]`."""
    _fill_matches(trie, _room.lanes, states, words, np.empty(0), after := np.empty(len(words), np.int32))
    return after


@lean_kernel
def _fill_matches(
    trie: Trie, lanes: _Lanes, states: np.ndarray, words: np.ndarray, log_probs: np.ndarray, after: np.ndarray
) -> None:
    """Fill whichever of `log_probs` and `after` is not empty."""
    for first in range(0, len(words), _LANES):
        count = min(_LANES, len(words) - first)
        for lane in range(count):
            lanes.states[lane], lanes.words[lane] = states[first + lane], words[first + lane]
        _match(trie, lanes, count)
        for lane in range(count):
            if len(after):
                after[first + lane] = state_of(trie, lanes.nodes[lane])
            else:
                log_probs[first + lane] = lanes.backoffs[lane] + log_prob_of(trie, lanes.nodes[lane])


def sentence_log_probs(trie: Trie, tokens: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sentence's log probability with its end, as [1, sentences], and its count of unknown words."""
    log_probs, unknown = np.zeros((1, len(offsets) - 1)), np.zeros(len(offsets) - 1, np.int64)
    _add_sentences(trie, _room.lanes, tokens, offsets, log_probs[0], unknown)
    return log_probs, unknown


@lean_kernel
def _add_sentences(
    trie: Trie, lanes: _Lanes, tokens: np.ndarray, offsets: np.ndarray, sums: np.ndarray, unknown: np.ndarray
) -> None:
    """Each lane scores a sentence, and takes the next one when that ends."""
    begun = busy = 0
    while busy or begun < len(sums):
        while busy < _LANES and begun < len(sums):
            lanes.sentences[busy], lanes.places[busy] = begun, 0
            lanes.states[busy] = state_of(trie, 1 + START)
            begun, busy = begun + 1, busy + 1
        for lane in range(busy):
            sentence = np.int64(lanes.sentences[lane])
            token = offsets[sentence] + lanes.places[lane]
            lanes.words[lane] = tokens[token] if token < offsets[sentence + 1] else END
        _match(trie, lanes, busy)
        matched, busy = busy, 0
        for lane in range(matched):
            sentence, place = np.int64(lanes.sentences[lane]), np.int64(lanes.places[lane])
            sums[sentence] += lanes.backoffs[lane] + log_prob_of(trie, lanes.nodes[lane])
            unknown[sentence] += lanes.words[lane] == UNKNOWN
            lanes.sentences[busy], lanes.places[busy] = sentence, place + 1
            lanes.states[busy] = state_of(trie, lanes.nodes[lane])
            busy += offsets[sentence] + place < offsets[sentence + 1]
