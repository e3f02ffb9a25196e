"""A back-off table's score for a phrase after any state.

Each phrase is first scored alone. After a state, it then costs a few steps: once the table has backed off
as far as it would without that state, the other words score as they did alone.
"""

from typing import NamedTuple, Self

import numpy as np
from numba import int32

from cslm.arrays.jit import helper, lean_kernel
from cslm.backoff.trie import ROOT, Trie, advance, step
from cslm.text.sentences import Text
from cslm.text.vocabulary import END


class ScoredPhrases(NamedTuple):
    """Phrases as a table scores them alone. Phrase i has the tokens from `offsets[i]` to the next."""

    trie: Trie
    tokens: np.ndarray
    offsets: np.ndarray
    states: np.ndarray  # int32: before each token
    rests: np.ndarray  # the log probability of each token and those after it in its phrase
    last_states: np.ndarray  # int32: after each phrase

    @classmethod
    def of(cls, trie: Trie, phrases: Text) -> Self:
        tokens, last_states = phrases.tokens, np.empty(len(phrases), np.int32)
        scored = cls(trie, tokens, phrases.offsets, np.empty_like(tokens), np.empty(len(tokens)), last_states)
        _score_alone(scored)
        return scored

    def continuation(
        self, contexts: np.ndarray, rows: np.ndarray, is_last: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Continue each of the `contexts` by the phrase of its row, and by </s> where it `is_last`.

        Returns:
            The log probabilities, and the new contexts.
        """
        log_probs, states = np.empty(len(rows)), contexts.copy()
        _continue_all(self, states, rows, is_last, log_probs)
        return log_probs, states


@lean_kernel
def _score_alone(phrases: ScoredPhrases) -> None:
    for phrase in range(len(phrases.offsets) - 1):
        start, end, state = phrases.offsets[phrase], phrases.offsets[phrase + 1], int32(ROOT)
        for place in range(start, end):
            phrases.states[place] = state
            phrases.rests[place], state = advance(phrases.trie, state, phrases.tokens[place])
        phrases.last_states[phrase] = state
        for place in range(end - 1, start, -1):
            phrases.rests[place - 1] += phrases.rests[place]


@helper
def continued(
    phrases: ScoredPhrases, phrase: int, place: int, state: int, is_last: bool
) -> tuple[float, int]:
    """The log probability of a phrase's tokens from `place` on, and the state after them.

    `state` is the one before `place`. With `is_last`, </s> follows.
    """
    trie, total, at, end = phrases.trie, 0.0, np.uint64(place), np.uint64(phrases.offsets[phrase + 1])
    while at < end:
        if state == phrases.states[at]:
            total, state = total + phrases.rests[at], phrases.last_states[phrase]
            break
        value, state, is_listed = step(trie, state, phrases.tokens[at])
        total += value
        at += np.uint64(is_listed)
    if is_last:
        log_prob, state = advance(trie, state, int32(END))
        total += log_prob
    return total, state


@lean_kernel
def _continue_all(
    phrases: ScoredPhrases, states: np.ndarray, rows: np.ndarray, is_last: np.ndarray, log_probs: np.ndarray
) -> None:
    for arc, row in enumerate(rows):
        start, state = phrases.offsets[row], states[arc, 0]
        log_probs[arc], states[arc, 0] = continued(phrases, row, start, state, is_last[arc])
