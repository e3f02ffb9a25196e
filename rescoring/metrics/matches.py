"""The n-grams that hypotheses share with their references. The cost is linear in the text."""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, lean_kernel
from rescoring.metrics.words import Words

_FREE = 0
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class _Trie(NamedTuple):
    """One sentence's reference n-grams in a hash table, keyed by the slot of the prefix and the last word."""

    keys: np.ndarray
    most: np.ndarray  # the highest count in any one reference
    seen: np.ndarray  # the count in the text at hand
    weights: np.ndarray


def ngram_totals(lengths: np.ndarray, order: int) -> np.ndarray:
    """How many n-grams texts of these lengths have: a column for each n up to `order`."""
    return np.maximum(lengths[:, None] - np.arange(order), 0)


def clipped_matches(
    hypotheses: Words, references: Words, order: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """How many n-grams each hypothesis shares with its references: a column for each n up to `order`.

    An n-gram counts at most as often as any one reference has it.
    `weights[i, n - 1]` weighs the n-gram that starts at `references.ids[i]`; by default all weigh 1.
    """
    matches = np.zeros((len(hypotheses.offsets) - 1, order))
    size = slots_for(order * int(np.diff(references.offsets[references.groups]).max(initial=0)))
    room = _Trie(np.empty(size, np.int64), np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size))
    _match_all(hypotheses, references, np.empty((0, order)) if weights is None else weights, room, matches)
    return matches


@helper
def slots_for(ngrams: int) -> int:
    """The size of a hash table for so many n-grams."""
    slots = 2
    while slots < 2 * ngrams:
        slots *= 2
    return slots


@helper
def find_ngram(keys: np.ndarray, prefix: int, word: int) -> tuple[int, int]:
    """An n-gram's slot, which is free if it holds 0, and its key. `prefix` is a slot, or -1 for none."""
    key, mask = ((prefix + 2) << 31) | word, np.uint64(len(keys) - 1)
    slot = (np.uint64(key) * _MULTIPLIER >> np.uint64(36)) & mask
    while (keys[slot] != _FREE) & (keys[slot] != key):
        slot = (slot + np.uint64(1)) & mask
    return int(np.int64(slot)), key


@helper
def _emptied(room: _Trie, ngrams: int) -> _Trie:
    size = slots_for(ngrams)
    trie = _Trie(room.keys[:size], room.most[:size], room.seen[:size], room.weights[:size])
    trie.keys[:], trie.most[:] = _FREE, 0
    return trie


@helper
def _add_reference(trie: _Trie, words: np.ndarray, weights: np.ndarray) -> None:
    trie.seen[:] = 0
    for start in range(len(words)):
        slot = -1
        for order in range(min(weights.shape[1], len(words) - start)):
            slot, key = find_ngram(trie.keys, slot, words[start + order])
            trie.keys[slot], trie.weights[slot] = key, weights[start, order] if len(weights) else 1.0
            trie.seen[slot] += 1
            trie.most[slot] = max(trie.most[slot], trie.seen[slot])


@helper
def _match(trie: _Trie, words: np.ndarray, matches: np.ndarray) -> None:
    keys, most, seen, weights = trie
    seen[:] = 0
    for start in range(len(words)):
        slot = -1
        for order in range(min(len(matches), len(words) - start)):
            slot, _ = find_ngram(keys, slot, words[start + order])
            if keys[slot] == _FREE:
                break
            seen[slot] += 1
            matches[order] += weights[slot] * (seen[slot] <= most[slot])


@helper
def _shared_start(one: np.ndarray, other: np.ndarray) -> int:
    length, most = 0, min(len(one), len(other))
    while length < most and one[length] == other[length]:
        length += 1
    return length


@helper
def _match_pair(
    room: _Trie, words: np.ndarray, reference: np.ndarray, no_weights: np.ndarray, matches: np.ndarray
) -> None:
    """All n-grams that start in a shared beginning match, as do those that end in a shared ending."""
    order = len(matches)
    head = max(0, _shared_start(words, reference) - order + 1)
    tail = max(0, _shared_start(words[head:][::-1], reference[head:][::-1]) - order + 1)
    matches[:] = head + tail
    trie = _emptied(room, order * (len(reference) - head - tail))
    _add_reference(trie, reference[head : len(reference) - tail], no_weights)
    _match(trie, words[head : len(words) - tail], matches)


@lean_kernel
def _match_all(
    hypotheses: Words, references: Words, weights: np.ndarray, room: _Trie, matches: np.ndarray
) -> None:
    for sentence in range(len(references.groups) - 1):
        offsets = references.offsets[references.groups[sentence] : references.groups[sentence + 1] + 1]
        first, last = hypotheses.groups[sentence], hypotheses.groups[sentence + 1]
        if last - first == 1 and len(offsets) == 2 and not len(weights):
            words = hypotheses.ids[hypotheses.offsets[first] : hypotheses.offsets[last]]
            _match_pair(room, words, references.ids[offsets[0] : offsets[1]], weights, matches[first])
            continue
        trie = _emptied(room, weights.shape[1] * (offsets[-1] - offsets[0]))
        for reference in range(len(offsets) - 1):
            start, end = offsets[reference], offsets[reference + 1]
            _add_reference(trie, references.ids[start:end], weights[start:end])
        for text in range(first, last):
            start, end = hypotheses.offsets[text], hypotheses.offsets[text + 1]
            _match(trie, hypotheses.ids[start:end], matches[text])
