"""The checks on an array of CTC scores. They go a block of frames at a time, so they take little memory."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from cslm.errors import InputError
from rescoring.recognition.ctc.labels import Alphabet, Guess, Labels

_VALUES_A_BLOCK = 1 << 18
_PADDING = -100  # the value of every score in the frames with which transformers' Trainer fills a batch
_ROUNDING = 0.005  # of a frame's summed probabilities, in bfloat16
_LEAST_MASS, _MOST_MASS = 0.5, 1.05  # of a frame's probabilities, once they are pruned or rounded
# A guess of the blank is wrong if, in so many frames, another column wins this share, and far more than it.
_TELLING_FRAMES, _SHARE_OF_A_BLANK, _FAR_MORE = 20, 0.4, 20
_WANTED = "give one recording's logits or log-probabilities, as [frames, labels]"


class ScoreChecker:
    """Checks the scores of one recording, whole or in chunks. Refusals start with its `name`."""

    def __init__(self, labels: Labels, name: str) -> None:
        self._labels, self._name = labels, name
        self._frames, self._are_probabilities = 0, False
        self._has_scores = False  # whether any frame so far is not all zeros
        self._held_zeros = 0  # the frames of zeros that ended the last chunk, and count if others follow
        self.alphabet: Alphabet | None = None  # as the first frames have settled it

    def checked(self, scores: Any) -> np.ndarray:
        """The next frames as [frames, labels] logits. A frame need not be normalised, and may hold -inf."""
        array = self._as_matrix(scores)
        if not len(array):
            return array
        alphabet = self._alphabet_of(array)
        if array.size <= _VALUES_A_BLOCK:  # converted just once, since float16 is slow to read
            (array,) = blocks_of(array)
        lowest = self._checked_lowest(array)
        if not len(array := self._without_padding(array)):
            return array
        if self.alphabet is None:
            if alphabet.guess:
                self._check_guess(array, alphabet.guess)
            self.alphabet, self._are_probabilities = alphabet, lowest >= 0 and _are_probabilities(array)
        elif self._are_probabilities and not (lowest >= 0 and _are_probabilities(array)):
            raise self._error("the first chunk held probabilities, and this does not; give all in one form")
        self._frames += len(array)
        if not self._are_probabilities:
            return array
        with np.errstate(divide="ignore"):
            return np.log(array, dtype=np.result_type(array.dtype, np.float32))

    def _as_matrix(self, scores: Any) -> np.ndarray:
        if hasattr(scores, "detach"):  # a tensor, whose bfloat16 numpy lacks
            scores = scores.detach().cpu()
            scores = (scores.float() if scores.element_size() < 4 else scores).numpy()
        try:
            array = np.asarray(scores)
        except (ValueError, TypeError, RuntimeError):
            raise self._error(f"is no array of numbers with rows of one length; {_WANTED}") from None
        if array.dtype.kind not in "fiu":
            held = f"an array of {array.dtype}" if array is scores else f"a {type(scores).__name__}"
            raise self._error(f"is {held}, and no array of scores; {_WANTED}")
        if array.ndim == 3 and 1 in array.shape[:2]:  # a batch of one
            array = array.squeeze(array.shape.index(1))
        if array.shape == (0,):
            return array.reshape(0, len(self._labels.usual_alphabet))
        if array.ndim != 2:
            raise self._error(f"has the shape {list(array.shape)}; {_WANTED}")
        return array

    def _alphabet_of(self, array: np.ndarray) -> Alphabet:
        frames, width = array.shape
        if self.alphabet is not None:
            if width != len(self.alphabet):
                raise self._error(
                    f"has {width} scores a frame, but earlier chunks had {len(self.alphabet)}; {_WANTED}"
                )
            return self.alphabet
        labels = self._labels
        if labels.could_fit(frames) and (not labels.could_fit(width) or _is_normalised_down(array)):
            raise self._error(
                f"has the shape [{frames}, {width}], with the labels first, so it is transposed; {_WANTED}"
            )
        return labels.alphabet(width, self._name)

    def _checked_lowest(self, array: np.ndarray) -> float:
        """The lowest score, once every frame is known to be usable."""
        first, lowest = self._frames, math.inf
        for block in blocks_of(array):
            low, high = float(block.min()), float(block.max())
            if not math.isfinite(high - low) and len(bad := np.flatnonzero(~np.isfinite(block.max(axis=1)))):
                fault = {"nan": "has NaN", "inf": "has +inf", "-inf": "is all -inf"}[str(block[bad[0]].max())]
                raise self._error(
                    f"frame {first + bad[0]} {fault}; compute the scores again, in float32 if they overflowed"
                )
            first, lowest = first + len(block), min(lowest, low)
        return lowest

    def _without_padding(self, array: np.ndarray) -> np.ndarray:
        """Zeros at a recording's end fill a batch too. Elsewhere, or alone, they are uniform logits."""
        if (array[:, 0] == _PADDING).any():
            array = array[(array != _PADDING).any(axis=1)]
        if not len(array) or not (self._has_scores or array.any()):
            return array
        self._has_scores = True
        end = len(array) if array[-1].any() else np.flatnonzero(array.any(axis=1)).max(initial=-1) + 1
        if not end:
            self._held_zeros += len(array)
            return array[:0]
        held, self._held_zeros = self._held_zeros, len(array) - end
        return np.pad(array[:end], [(held, 0), (0, 0)]) if held else array[:end]

    def _check_guess(self, array: np.ndarray, guess: Guess) -> None:
        """Most frames of a CTC model are blank, which shows a guess to be wrong."""
        wins = np.bincount(array.argmax(axis=1), minlength=array.shape[1])
        if len(array) >= _TELLING_FRAMES and wins.max() > max(
            _SHARE_OF_A_BLANK * len(array), _FAR_MORE * wins[guess.column]
        ):
            raise self._error(
                f"the blank cannot be told: the labels suggest column {guess.column}, but column "
                f"{wins.argmax()} wins {wins.max()} of {len(array)} frames; give the blank's column as blank="
            )
        self._labels.announce_guess(guess)

    def _error(self, message: str) -> InputError:
        return InputError(f"{self._name}: {message}")


def blocks_of(scores: np.ndarray) -> Iterator[np.ndarray]:
    """The frames as the kernels take them. Any other type or layout would make numba compile again."""
    frames = max(_VALUES_A_BLOCK // scores.shape[1], 1)
    for start in range(0, len(scores), frames):
        block = np.ascontiguousarray(scores[start : start + frames], np.float64)
        yield block if block.flags.carray else block.copy()


def _are_probabilities(array: np.ndarray) -> bool:
    def holds_probabilities(block: np.ndarray) -> bool:
        masses = block.sum(axis=1)
        return masses.min() >= _LEAST_MASS and masses.max() <= _MOST_MASS

    return all(map(holds_probabilities, blocks_of(array)))


def _is_normalised_down(array: np.ndarray) -> bool:
    """Whether its columns are distributions and its rows are not. Only that tells a square array's axes."""
    with np.errstate(all="ignore"):
        probs = array if array.min() >= 0 else np.exp(array, dtype=float)
        return _sum_to_one(probs.T) and not _sum_to_one(probs)


def _sum_to_one(rows: np.ndarray) -> bool:
    return bool((abs(rows.sum(axis=1, dtype=float) - 1) < _ROUNDING).all())
