"""One frame of scores, as the search reads it."""

from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.jit import helper
from rescoring.recognition.ctc.elementary import exponential


class Frame(NamedTuple):
    """Probabilities are given as shares of the likeliest label's."""

    probs: np.ndarray  # float64 [labels + 1]; the last label ends the recording
    log_probs: np.ndarray  # the same
    likely: np.ndarray  # uint32: the labels that are worth trying, the likeliest first; none is a blank

    @classmethod
    def empty(cls, labels: int, most_tried: int) -> Self:
        return cls(np.zeros(labels + 1), np.zeros(labels + 1), np.empty(min(labels, most_tried), np.uint32))


@helper
def read_frame(frame: Frame, logits: np.ndarray, is_blank: np.ndarray) -> tuple[float, float]:
    """Fill in the probabilities, and return the sum of the blanks' and that of all."""
    highest = -np.inf
    for logit in logits:
        highest = max(highest, logit)
    for label in range(len(logits)):
        frame.log_probs[label] = log_prob = logits[label] - highest
        frame.probs[label] = exponential(log_prob)
    blanks = total = 0.0
    for label in range(len(logits)):
        blanks += frame.probs[label] * is_blank[label]
        total += frame.probs[label]
    return blanks, total


@helper
def find_likely(frame: Frame, is_blank: np.ndarray, reach: float) -> int:
    """Fill in the likeliest labels within `reach` nats of the best, and return how many they are."""
    likely, log_probs, count = frame.likely, frame.log_probs, 0
    for label in range(len(log_probs)):
        if log_probs[label] < -reach or is_blank[label] or frame.probs[label] == 0:
            continue
        if count == len(likely) and log_probs[label] <= log_probs[likely[count - 1]]:
            continue
        count = min(count + 1, len(likely))
        place = count - 1
        while place and log_probs[likely[place - 1]] < log_probs[label]:
            likely[place] = likely[place - 1]
            place -= 1
        likely[place] = label
    return count
