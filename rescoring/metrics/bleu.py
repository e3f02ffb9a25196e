"""BLEU (Papineni et al., 2002), equal to sacrebleu's corpus score. The cost is linear in the words."""

from typing import NamedTuple

import numpy as np

from cslm.jit import kernel
from rescoring.metrics.metric import Metric
from rescoring.metrics.words import Unit, Words

ORDER = 4
# The columns, as sacrebleu has them: two lengths, then the matches and the n-grams of each order.
LENGTH, REFERENCE_LENGTH, MATCHES, NGRAMS, WIDTH = 0, 1, 2, 2 + ORDER, 2 + 2 * ORDER

_FREE = 0


class Bleu(Metric):
    name = "bleu"
    higher_is_better = True
    unit = Unit.WORD

    def count(self, hypotheses: Words, references: Words) -> np.ndarray:
        statistics = np.zeros((len(hypotheses.offsets) - 1, WIDTH))
        _count(hypotheses, references, statistics)
        return statistics

    def scores(self, sums: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(sums.T, np.float64)
        matches, ngrams = columns[MATCHES:NGRAMS], columns[NGRAMS:]
        is_defined = (matches[0] > 0) & (ngrams[-1] > 0)
        if not matches.all():  # "exp" smoothing: orders without a match count 1/2, 1/4, ... of one
            matches = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=0))
        precision = (matches.prod(axis=0) / np.maximum(ngrams.prod(axis=0), 1)) ** (1 / ORDER)
        brevity = np.exp(np.minimum(0, 1 - columns[REFERENCE_LENGTH] / np.maximum(columns[LENGTH], 1)))
        return 100 * brevity * precision * is_defined


class _Trie(NamedTuple):
    """One sentence's reference n-grams in a hash table, keyed by the slot of the prefix and the last word."""

    keys: np.ndarray
    most: np.ndarray  # the highest count in any one reference
    seen: np.ndarray  # the count in the text at hand


@kernel
def _find(keys: np.ndarray, prefix: int, word: int) -> tuple[int, int]:
    """An n-gram's slot, which may be free, and its key. The empty prefix is -1."""
    key = ((prefix + 2) << 31) | word
    slot = (prefix * 40503 + word * 2654435761) & (len(keys) - 1)
    while keys[slot] != _FREE and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot, key


@kernel
def _empty_trie(words: int) -> _Trie:
    slots = 2
    while slots < 2 * ORDER * words:
        slots *= 2
    return _Trie(np.zeros(slots, np.int64), np.zeros(slots, np.int64), np.zeros(slots, np.int64))


@kernel
def _add_reference(trie: _Trie, words: np.ndarray) -> None:
    trie.seen.fill(0)
    for start in range(len(words)):
        slot = -1
        for position in range(start, min(start + ORDER, len(words))):
            slot, key = _find(trie.keys, slot, words[position])
            trie.keys[slot] = key
            trie.seen[slot] += 1
            trie.most[slot] = max(trie.most[slot], trie.seen[slot])


@kernel
def _count_matches(trie: _Trie, words: np.ndarray, row: np.ndarray) -> None:
    trie.seen.fill(0)
    for start in range(len(words)):
        slot = -1
        for order in range(min(ORDER, len(words) - start)):
            slot, _ = _find(trie.keys, slot, words[start + order])
            if trie.keys[slot] == _FREE:
                break
            trie.seen[slot] += 1
            row[MATCHES + order] += trie.seen[slot] <= trie.most[slot]


@kernel
def _closest_length(offsets: np.ndarray, length: int) -> int:
    """Ties go to the shorter reference."""
    closest = offsets[1] - offsets[0]
    for reference in range(1, len(offsets) - 1):
        other = offsets[reference + 1] - offsets[reference]
        if (abs(other - length), other) < (abs(closest - length), closest):
            closest = other
    return closest


@kernel
def _count(hypotheses: Words, references: Words, statistics: np.ndarray) -> None:
    for sentence in range(len(references.groups) - 1):
        offsets = references.offsets[references.groups[sentence] : references.groups[sentence + 1] + 1]
        trie = _empty_trie(offsets[-1] - offsets[0])
        for reference in range(len(offsets) - 1):
            _add_reference(trie, references.ids[offsets[reference] : offsets[reference + 1]])
        for text in range(hypotheses.groups[sentence], hypotheses.groups[sentence + 1]):
            words = hypotheses.ids[hypotheses.offsets[text] : hypotheses.offsets[text + 1]]
            row = statistics[text]
            row[LENGTH], row[REFERENCE_LENGTH] = len(words), _closest_length(offsets, len(words))
            for order in range(ORDER):
                row[NGRAMS + order] = max(0, len(words) - order)
            _count_matches(trie, words, row)
