"""What a decoder returns."""

from collections.abc import Sequence
from typing import NamedTuple


class Word(NamedTuple):
    """A word of a transcript or, in Chinese and Japanese, a character."""

    word: str
    start: int  # its first frame
    end: int  # the frame after its last


class Transcript(NamedTuple):
    """One hypothesis."""

    text: str
    score: float  # the weighted sum of the features
    features: dict[str, float]
    words: Sequence[Word]
