"""A mock CTC model: it wavers between words that sound alike, and always misspells a few others."""

from itertools import zip_longest
from random import Random
from string import ascii_lowercase

import numpy as np

from rescoring.sample.recogniser import SOUND_ALIKES

_BLANK, _SPACE = "<pad>", "|"  # as in wav2vec 2.0
LABELS = {label: index for index, label in enumerate([_BLANK, _SPACE, "'", *ascii_lowercase])}

_HABITS = {
    "pharmacy": "farmacy",
    "suitcase": "suit case",
    "o'clock": "a clock",
    "seoul": "soul",
    "lisbon": "lizbon",
    "marrakesh": "mara kesh",
    "reykjavik": "rekyavik",
}
_WAVERING = 0.25  # the share of words with a sound-alike that are partly heard as it
_OTHER_LABELS = 1e-5  # the probability of each label that is not heard


def log_probabilities(said: str, random: Random) -> np.ndarray:
    """What the model gives for the sentence: [frames, labels], with a blank frame after each letter's."""
    frames = [frame for word in said.split() for frame in _frames(_HABITS.get(word, word), random)]
    probabilities = np.full((2 * len(frames), len(LABELS)), _OTHER_LABELS, np.float32)
    probabilities[1::2, LABELS[_BLANK]] = 1
    for row, frame in zip(probabilities[::2], frames, strict=True):
        for label, probability in frame:
            row[LABELS[label]] += probability
    return np.log(probabilities / probabilities.sum(axis=1, keepdims=True))


def _frames(word: str, random: Random) -> list[list[tuple[str, float]]]:
    """For each letter of the word and for the space after it, the labels heard and their probabilities."""
    wavers = word in SOUND_ALIKES and random.random() < _WAVERING
    rival, doubt = random.choice(SOUND_ALIKES[word]) if wavers else word, random.uniform(0.2, 0.8)
    letters = zip_longest(word.replace(" ", _SPACE), rival.replace(" ", _SPACE), fillvalue=_BLANK)
    return [[(own, 1 - doubt), (other, doubt)] for own, other in letters] + [[(_SPACE, 1.0)]]
