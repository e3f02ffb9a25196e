"""Cutting long audio at quiet places, and telling silence. Both go by the power of the samples alone."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

# A recording may be this much longer than a segment and stay whole, as LibriSpeech's longest then do.
UNCUT_FACTOR = 1.2

_STEPS_A_SECOND = 50  # cuts fall between the frames of wav2vec2 and of Whisper
_PAUSE_STEPS = 20  # longer than the gap in a stop consonant, so that the quietest place lies between words
_SHORTEST_SPEECH = 0.1  # seconds
_INAUDIBLE, _FAINT = 1e-8, 1e-4  # powers, of 80 and 40 dB below full scale
_STEADY_RATIO = 2.0  # of the loudest tenth of a second's power to the median's


class Segment(NamedTuple):
    start: int  # the number of its first sample
    samples: np.ndarray
    is_last: bool


def segments_of(blocks: Iterable[np.ndarray], rate: int, seconds: float) -> Iterator[Segment]:
    """The audio in `blocks`, without gaps, as segments of at most `seconds`. There is at least one.

    Audio of up to UNCUT_FACTOR times that length stays whole. No more than that is held at a time.
    """
    longest, most_held = round(seconds * rate), round(UNCUT_FACTOR * seconds * rate)
    start, held, count = 0, [np.zeros(0, np.float32)], 0
    for block in blocks:
        held.append(block)
        count += len(block)
        while count > most_held:
            samples = np.concatenate(held)
            cut = quietest_place(samples, longest // 3, longest, rate)
            yield Segment(start, samples[:cut], False)
            start, held, count = start + cut, [samples[cut:]], count - cut
    samples = np.concatenate(held)
    if start and len(samples) > longest:
        first, samples = halves(samples, rate)
        yield Segment(start, first, False)
        start += len(first)
    yield Segment(start, samples, True)


def halves(samples: np.ndarray, rate: int) -> tuple[np.ndarray, np.ndarray]:
    """The samples, cut at the quietest place in their middle half."""
    cut = quietest_place(samples, len(samples) // 4, 3 * len(samples) // 4, rate)
    return samples[:cut], samples[cut:]


def quietest_place(samples: np.ndarray, earliest: int, latest: int, rate: int) -> int:
    """The middle of the quietest pause between two samples. Of equal ones, the last is taken."""
    step = rate // _STEPS_A_SECOND
    pauses = np.convolve(powers_of(samples, step), np.hanning(_PAUSE_STEPS), "same")
    first, last = earliest // step + 1, latest // step
    return (last - int(pauses[first : last + 1][::-1].argmin())) * step


def is_silent(samples: np.ndarray, rate: int) -> bool:
    """Whether the audio is too short or too quiet for a word, or is a faint noise that never changes.

    Acoustic models scale their input up, and then hear words in next to nothing.
    """
    if len(samples) < _SHORTEST_SPEECH * rate:
        return True
    powers = powers_of(samples, rate // 10)
    if powers.max() < _INAUDIBLE:
        return True
    if powers.max() > _FAINT or len(samples) < rate:
        return False
    # A hum can hide speech from the plain power, but not from that of the differences.
    changes = powers_of(np.diff(samples), rate // 10)
    return all(each.max() < _STEADY_RATIO * np.median(each) for each in (powers, changes))


def powers_of(samples: np.ndarray, step: int) -> np.ndarray:
    """Of each whole `step` of samples, without any constant offset."""
    return samples[: len(samples) // step * step].reshape(-1, step).var(axis=1, dtype=np.float64)
