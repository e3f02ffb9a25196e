"""Word times, from where the decoder's alignment heads attend, by dynamic time warping as in Whisper itself.

The cost is the tokens times the frames.
"""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.ndimage import median_filter

from cslm.text.scripts import characters_of
from rescoring.recognition.transcripts import Word

_SMOOTHED_FRAMES = 7
_QUIET = 1e-3  # of the loudest frame's power
_BROKEN_CHARACTER = "\N{REPLACEMENT CHARACTER}"
_LAST_MARKS = re.compile(r"(?<=\w)\W+$")  # their tokens take up the pause after a word


def token_starts(attention: np.ndarray) -> np.ndarray:
    """The first frame of each token, from the `attention` that predicted it, [heads, tokens, frames]."""
    spread = attention.std(axis=1, keepdims=True) + 1e-12
    scores = ((attention - attention.mean(axis=1, keepdims=True)) / spread).mean(axis=0)
    return best_path(median_filter(scores, (1, _SMOOTHED_FRAMES), mode="mirror"))


def best_path(scores: np.ndarray) -> np.ndarray:
    """Where each row starts, on the best path through [tokens, frames] that only steps right or down."""
    sums = scores.cumsum(axis=1, dtype=float)
    best, entries = sums[0], []
    for row, row_sums in zip(scores[1:], sums[1:], strict=True):
        entries.append(best - row_sums + row)  # for each frame: entering there, less the row's sum before it
        best = np.maximum.accumulate(entries[-1]) + row_sums
    starts = [scores.shape[1] - 1]
    for gains in reversed(entries):
        starts.append(int(gains[: starts[-1] + 1].argmax()))
    return np.array([0, *reversed(starts[1:])])


def timed_words(
    tokens: Sequence[int], starts: np.ndarray, spelling: Callable[[Sequence[int]], str]
) -> list[Word]:
    """The words of the `tokens`. `starts` has a frame for each of those, and one for the end token."""
    text, spans = (
        "",
        list[tuple[int, int]](),
    )  # for each character, its first token and the one after its last
    for first, stop, letters in _whole_characters(tokens, spelling):
        text += letters
        spans += [(first, stop)] * len(letters)
    words, end = [], 0
    for word in (each for spaced in text.split() for each in characters_of(spaced)):
        start = text.index(word, end)
        end, last = start + len(word), start + len(_LAST_MARKS.sub("", word)) - 1
        words.append(Word(word, int(starts[spans[start][0]]), int(starts[spans[last][1]])))
    return words


def without_pauses(words: Sequence[Word], powers: np.ndarray) -> list[Word]:
    """The path gives each pause to a word. This takes quiet frames off its ends, by the `powers` of all."""
    loud = np.flatnonzero(powers > _QUIET * powers.max())
    trimmed = []
    for word in words:
        own = loud[loud.searchsorted(word.start) : loud.searchsorted(word.end)]
        trimmed.append(word._replace(start=int(own[0]), end=int(own[-1]) + 1) if len(own) else word)
    return trimmed


def _whole_characters(
    tokens: Sequence[int], spelling: Callable[[Sequence[int]], str]
) -> Iterator[tuple[int, int, str]]:
    """The shortest runs of tokens that end with a character. A token may hold only some of its bytes."""
    first = 0
    for stop in range(1, len(tokens) + 1):
        letters = spelling(tokens[first:stop])
        if stop == len(tokens) or not letters.endswith(_BROKEN_CHARACTER):
            yield first, stop, letters
            first = stop
