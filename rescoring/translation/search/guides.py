"""A back-off model's scores for all the options of a span at once, which guide the choice of arcs.

Most options start with a word that is not listed after a given state. Such an option scores as it does in
the next shorter state, plus the back-off weight. So a state's row of scores is copied from the shorter
state's, and only the other options are scored afresh. Rows are cached, and many states share a shorter one.
"""

from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.jit import helper
from cslm.backoff.trie import ROOT, Trie, backoff_of, log_prob_of, shorter_state, state_of
from cslm.text.sentences import Text
from rescoring.translation.search.continuations import ScoredPhrases, continued
from rescoring.translation.search.models import SearchModel

_CACHED_SCORES = 1 << 18
_FREE = _NO_WORD = -1


class GuideTable(NamedTuple):
    """A back-off model that kernels call while they choose arcs. Only one thread may use it.

    The row of a state and a span has one slot in the cache, and evicts whichever was there.
    """

    weight: float
    states: np.ndarray  # [nodes, 1]
    targets: ScoredPhrases  # of the options
    first_words: np.ndarray  # int32: of those
    keys: np.ndarray  # int64 [slots], a power of two
    rows: np.ndarray  # float32 [slots, the most options of a span]: log probabilities
    found: np.ndarray  # uint32: room for a node of the trie for each option of a span

    @classmethod
    def of(cls, guide: SearchModel, weight: float, targets: Text, nodes: int, most_options: int) -> Self:
        """The table for a search of up to so many `nodes`, among options with these `targets`."""
        assert guide.table
        text, slots = guide.encoded(targets), 1 << (_CACHED_SCORES // most_options).bit_length()
        first_words, has_words = np.full(len(text), _NO_WORD, np.int32), text.lengths > 0
        first_words[has_words] = text.tokens[text.offsets[:-1][has_words]]
        return cls(
            weight=weight,
            states=guide.first_contexts(nodes),
            targets=ScoredPhrases.of(guide.table.trie, text),
            first_words=first_words,
            keys=np.full(slots, _FREE),
            rows=np.empty((slots, most_options), np.float32),
            found=np.empty(most_options, np.uint32),
        )


class SpanOptions(NamedTuple):
    """The consecutive options that translate one span."""

    first: int
    size: int
    is_last: bool  # whether </s> follows them


@helper
def _key_and_slot(table: GuideTable, state: int, span: SpanOptions) -> tuple[int, int]:
    key = state << 32 | 2 * span.first + span.is_last
    mixed = (key ^ key >> 29) * 0x2545F4914F6CDD1D
    return key, mixed >> 36 & len(table.keys) - 1


@helper
def _is_cached(table: GuideTable, state: int, span: SpanOptions) -> bool:
    key, slot = _key_and_slot(table, state, span)
    return bool(table.keys[slot] == key)


@helper
def _search_children(trie: Trie, state: int, words: np.ndarray, found: np.ndarray) -> bool:
    """For each word, find the only child of `state` that may have it. False if there are no children.

    The binary searches run in step, so that none waits for its last comparison.
    """
    low, size = trie.children[state], trie.children[state + 1] - trie.children[state]
    for number in range(len(words)):
        found[number] = low
    while size > 1:
        half = np.uint32(size >> 1)
        for number in range(len(words)):
            found[number] += half * np.uint32(trie.words[found[number] + half] <= words[number])
        size -= size >> 1
    return bool(size > 0)


@helper
def _add_row(table: GuideTable, state: int, span: SpanOptions) -> None:
    """Cache the row of `state`. Unless that is the root, the shorter state's row must be in the cache."""
    trie, offsets = table.targets.trie, table.targets.offsets[span.first :]
    key, slot = _key_and_slot(table, state, span)
    row, shorter_row = table.rows[slot], table.rows[_key_and_slot(table, shorter_state(trie, state), span)[1]]
    words, backoff = table.first_words[span.first : span.first + span.size], backoff_of(trie, state)
    has_children = _search_children(trie, state, words, table.found)
    for number in range(len(words)):
        node = table.found[number]
        if words[number] == _NO_WORD:
            start, log_prob, after = offsets[number], 0.0, state
        elif has_children and trie.words[node] == words[number]:  # as it always is after the root
            start, log_prob, after = offsets[number] + 1, log_prob_of(trie, node), state_of(trie, node)
        else:
            row[number] = shorter_row[number] + backoff
            continue
        row[number] = log_prob + continued(table.targets, span.first + number, start, after, span.is_last)[0]
    table.keys[slot] = key


@helper
def cached_row(table: GuideTable, state: int, span: SpanOptions) -> int:
    """Which of the table's rows has the scores of the span's options after `state`, until the next call."""
    trie = table.targets.trie
    while not _is_cached(table, state, span):
        missing = state
        while missing != ROOT and not _is_cached(table, shorter_state(trie, missing), span):
            missing = shorter_state(trie, missing)
        _add_row(table, missing, span)
    return _key_and_slot(table, state, span)[1]
