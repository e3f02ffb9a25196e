"""The n-grams that one search has met, with their scores. This is where any word model joins it.

A kernel looks a back-off table up by itself. For any other model it only lists the new n-grams. The search
then stops, the model scores them as one batch, and the frame is done again.
"""

from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.jit import helper
from cslm.backoff.trie import Trie, advance
from cslm.interfaces import WordModel
from cslm.text.ngrams import NGrams
from cslm.text.vocabulary import START
from rescoring.recognition.ctc.hashing import FREE, empty_slots, mixed, slot_of
from rescoring.recognition.ctc.records import record_type

IMPOSSIBLE = -1000.0  # stands for -inf, which cannot be weighted, and for a score that is not known yet

_NGRAM = record_type(
    key=np.uint64,
    context=np.uint64,  # for the next word: a table's state, or else the key of the words that matter
    log_prob=np.float64,
)
_COUNTS = record_type(listed=np.int64, scored=np.int64)


class NGramMemo(NamedTuple):
    ngrams: np.ndarray  # of `_NGRAM`
    words: np.ndarray  # int32 [n-grams, order], without any columns for a table
    slots: np.ndarray
    counts: np.ndarray  # one `_COUNTS`

    @classmethod
    def at_start(cls, size: int, order: int, state: int) -> Self:
        """Its n-gram 0 is the start of a sentence. A table has the `order` 0, and starts in this `state`."""
        memo = cls._of(size, order, listed=1)
        memo.ngrams["context"][0], memo.words[0] = state, START
        return memo

    @classmethod
    def _of(cls, size: int, order: int, listed: int) -> Self:
        counts = np.array([(listed, listed)], _COUNTS)
        return cls(np.empty(size, _NGRAM), np.empty((size, order), np.int32), empty_slots(size), counts)

    @property
    def spare(self) -> int:
        """How many more n-grams it can hold."""
        return len(self.ngrams) - int(self.counts["listed"][0])

    def only(self, kept: np.ndarray, size: int) -> Self:
        """A memo of this `size`, which has forgotten all but the `kept` n-grams. They are numbered from 0."""
        memo = self._of(size, self.words.shape[1], len(kept))
        memo.ngrams[: len(kept)], memo.words[: len(kept)] = self.ngrams[kept], self.words[kept]
        return memo

    def score_new(self, model: WordModel) -> None:
        """Ask the model for all the scores that the search awaits."""
        listed, scored = self.counts[0].item()
        if scored < listed:
            asked, places = NGrams.of_rows(self.words[scored:listed])
            self.ngrams["log_prob"][scored:listed] = np.maximum(model.log_probs(asked)[places], IMPOSSIBLE)
            self.counts["scored"] = listed


@helper
def awaits_scores(memo: NGramMemo) -> bool:
    return memo.counts[0].scored < memo.counts[0].listed


@helper
def has_room(memo: NGramMemo, ngrams: int) -> bool:
    return memo.counts[0].listed + ngrams <= len(memo.ngrams)


@helper
def continued(memo: NGramMemo, table: Trie, previous: int, word: int) -> int:
    """The number of the n-gram in which `word` follows the n-gram `previous`."""
    context, counts = memo.ngrams[previous].context, memo.counts[0]
    key = mixed(mixed(context, 0), word)
    slot = slot_of(memo.slots, memo.ngrams, key)
    if memo.slots[slot] == FREE:
        memo.slots[slot], ngram = counts.listed, memo.ngrams[counts.listed]
        if memo.words.shape[1]:
            log_prob, following = IMPOSSIBLE, _list_words(memo.words, previous, word, counts.listed)
        else:
            log_prob, state = advance(table, np.int32(context), np.int32(word))  # type: ignore[arg-type]
            following = np.uint64(state)
            counts.scored += 1
        ngram.key, ngram.context, ngram.log_prob = key, following, max(log_prob, IMPOSSIBLE)
        counts.listed += 1
    return memo.slots[slot]


@helper
def _list_words(words: np.ndarray, previous: int, word: int, row: int) -> np.uint64:
    """Write a new n-gram's words in this `row`, and return the key of all but the first."""
    last, key = words.shape[1] - 1, np.uint64(0)
    words[row, last] = word
    for place in range(last - 1, -1, -1):
        words[row, place] = words[previous, place + 1]
        key = mixed(key, words[row, place + 1])
    return key
