"""The arrays in which one search keeps its prefixes and works on a frame."""

from functools import cache
from typing import NamedTuple, Self

import numpy as np

from rescoring.recognition.ctc.hashing import empty_slots
from rescoring.recognition.ctc.letters import ROOT
from rescoring.recognition.ctc.records import record_type

# All the paths so far that write one text, and whose last label but for blanks is the same. Its indices are
# unsigned, which saves numba's test for a negative one.
PREFIX = record_type(
    text=np.uint64,  # the key of its letters
    key=np.uint64,  # by which candidates are merged, or compared
    # The summed probabilities of its paths that end in a blank, and of those that end in its label. They are
    # all scaled alike, so that they never underflow.
    ending_in_blank=np.float64,
    ending_in_label=np.float64,
    bonus=np.float64,  # all the weighted features but the acoustic one, with their look-ahead
    score=np.float64,  # for pruning: roughly the log of both probabilities, plus the bonus
    model_log_prob=np.float64,  # of its whole words
    unknown_words=np.int32,
    unknown_letters=np.int32,  # the characters of those
    word_length=np.int32,  # the characters since
    letters=np.int32,  # at least as many as its text has
    label=np.uint32,
    start=np.int32,  # the label's first frame on the likeliest paths, and the one after its last
    end=np.int32,
    history=np.int32,  # the step with the label before
    ngram=np.uint32,  # that of its last whole word, in the memo
    lexicon_node=np.uint32,  # that of its letters since
    hot_node=np.uint32,
    slot=np.uint32,  # a candidate's, in the hash table
    is_in_word=np.bool_,
)

_PROGRESS = record_type(
    frame=np.int64,  # how many are done
    prefixes=np.int64,  # how many items of each array are in use
    candidates=np.int64,
    steps=np.int64,
    log_scale=np.float64,  # makes a prefix's scaled probabilities the true ones
    width=np.float64,  # in nats: a candidate that is further below the best is not even made
    reach=np.float64,  # in nats: a label that is further below a frame's likeliest is not tried
    best=np.float64,  # the highest score among this frame's candidates so far
)


class Beam(NamedTuple):
    size: int  # how many prefixes are kept for their scores alone
    progress: np.ndarray  # one `_PROGRESS`
    prefixes: np.ndarray  # of `PREFIX`, in no order but that one of the best is first
    candidates: np.ndarray  # the same, for after this frame
    slots: np.ndarray  # of the candidates, and all free between frames
    scores: np.ndarray  # float64 [candidates]
    is_kept: np.ndarray  # bool [candidates]

    @classmethod
    def at_start(cls, size: int, room: int, blank: int) -> Self:
        """A beam with the empty text, and `room` for so many candidates."""
        progress, empty = _start(blank)
        beam = cls._of(size, np.frombuffer(bytearray(progress), _PROGRESS), room)
        beam.prefixes.view(np.uint8).data[: len(empty)] = empty
        return beam

    @classmethod
    def _of(cls, size: int, progress: np.ndarray, room: int) -> Self:
        records = np.empty(room, PREFIX), np.empty(room, PREFIX)
        return cls(size, progress, *records, empty_slots(room), np.empty(room), np.empty(room, bool))

    @property
    def kept(self) -> np.ndarray:
        """The prefixes that are in use."""
        return self.prefixes[: self.progress["prefixes"][0]]

    @property
    def is_full(self) -> bool:
        """Whether the frame's candidates have filled their room."""
        return self.progress["candidates"][0] == len(self.candidates)

    def enlarged(self) -> Self:
        larger = self._of(self.size, self.progress, 2 * len(self.candidates))
        larger.kept[:] = self.kept
        return larger


@cache
def _start(blank: int) -> tuple[bytes, bytes]:
    """The first progress and the empty prefix, as bytes: numpy is slow to fill in or copy a record."""
    progress, empty = np.zeros(1, _PROGRESS), np.zeros(1, PREFIX)
    progress["prefixes"] = progress["steps"] = 1
    progress["width"] = progress["reach"] = np.inf
    empty["ending_in_blank"], empty["label"] = 1.0, blank
    empty["lexicon_node"] = empty["hot_node"] = ROOT
    return progress.tobytes(), empty.tobytes()
