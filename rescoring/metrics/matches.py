"""The n-grams that hypotheses share with their references. The cost is linear in the text."""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, kernel
from rescoring.metrics.words import Words

_FREE = 0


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
    weights = np.ones((len(references.ids), order)) if weights is None else weights
    _match_all(hypotheses, references, weights, matches)
    return matches


@helper
def _find(keys: np.ndarray, prefix: int, word: int) -> tuple[int, int]:
    """An n-gram's slot, which may be free, and its key. The empty prefix is -1."""
    key = ((prefix + 2) << 31) | word
    slot = (prefix * 40503 + word * 2654435761) & (len(keys) - 1)
    while keys[slot] != _FREE and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot, key


@helper
def _empty_trie(ngrams: int) -> _Trie:
    slots = 2
    while slots < 2 * ngrams:
        slots *= 2
    counts = np.zeros(slots, np.int32)
    return _Trie(np.zeros(slots, np.int64), counts, counts.copy(), np.zeros(slots))


@helper
def _add_reference(trie: _Trie, words: np.ndarray, weights: np.ndarray) -> None:
    trie.seen.fill(0)
    for start in range(len(words)):
        slot = -1
        for order in range(min(weights.shape[1], len(words) - start)):
            slot, key = _find(trie.keys, slot, words[start + order])
            trie.keys[slot], trie.weights[slot] = key, weights[start, order]
            trie.seen[slot] += 1
            trie.most[slot] = max(trie.most[slot], trie.seen[slot])


@helper
def _match(trie: _Trie, words: np.ndarray, matches: np.ndarray) -> None:
    keys, most, seen, weights = trie
    seen.fill(0)
    for start in range(len(words)):
        slot = -1
        for order in range(min(len(matches), len(words) - start)):
            slot, _ = _find(keys, slot, words[start + order])
            if keys[slot] == _FREE:
                break
            seen[slot] += 1
            if seen[slot] <= most[slot]:
                matches[order] += weights[slot]


@kernel
def _match_all(hypotheses: Words, references: Words, weights: np.ndarray, matches: np.ndarray) -> None:
    for sentence in range(len(references.groups) - 1):
        offsets = references.offsets[references.groups[sentence] : references.groups[sentence + 1] + 1]
        trie = _empty_trie(weights.shape[1] * (offsets[-1] - offsets[0]))
        for reference in range(len(offsets) - 1):
            start, end = offsets[reference], offsets[reference + 1]
            _add_reference(trie, references.ids[start:end], weights[start:end])
        for text in range(hypotheses.groups[sentence], hypotheses.groups[sentence + 1]):
            start, end = hypotheses.offsets[text], hypotheses.offsets[text + 1]
            _match(trie, hypotheses.ids[start:end], matches[text])
