"""The features of a recogniser's lists. Those that `rescore` and `run` add have other names."""

from rescoring.nbest.lists import CHARACTER_PENALTY, WORD_PENALTY

__all__ = [
    "ACOUSTIC",
    "CHARACTER_PENALTY",
    "HOT_WORDS",
    "LANGUAGE_MODEL",
    "UNKNOWN_LETTERS",
    "UNKNOWN_WORDS",
    "WORD_PENALTY",
]

ACOUSTIC = "Acoustic0"  # the log probability of the text, given the audio
LANGUAGE_MODEL = "LM0"  # what `cslm score` gives the text
UNKNOWN_WORDS = "LMOOV0"  # how many of its words that model lacks
UNKNOWN_LETTERS = "LMOOVLetters0"  # and how long those are; or else one would swallow its neighbours for free
HOT_WORDS = "SearchHotWords0"  # the summed weights of its hot words, as in HotWords0
