"""A rough pronunciation from spelling, and what it costs to hear one sound for another.

Other scripts are first put into Latin letters, so Chinese characters of one sound come out alike. The rules
are English ones, in the manner of Metaphone, but they keep the vowels. In other languages they do little
harm, since both sides of a comparison go through them.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import numpy as np
from anyascii import anyascii

VOWELS = "aeiou"
_CACHED_WORDS = 1 << 16

# C, S and T stand for the first sounds of "chip", "ship" and "thin". The rules apply in order.
_RULES = [
    (re.compile(pattern, re.MULTILINE), sound)
    for pattern, sound in [
        (r"[^a-z0-9\n]", ""),
        (r"^[kgp]n|gn$", "n"),
        (r"^wr", "r"),
        (r"^ps|^x|s?c(?=[eiy])|z", "s"),
        (r"mb$", "m"),
        (r"gh(?![aeiou])", ""),
        (r"ph", "f"),
        (r"ch(?=[rl])|(?<=s)ch|ck|c(?!h)", "k"),
        (r"t?ch", "C"),
        (r"sh|(?<=.)[st]i(?=[ao])", "S"),
        (r"th", "T"),
        (r"que$", "k"),
        (r"qu", "kw"),
        (r"q", "k"),
        (r"x", "ks"),
        (r"d?g(?=[eiy])", "j"),
        (r"(?<=.)h(?![aeiouy])|(?<=[wgkr])h", ""),
        (r"y", "i"),
        (r"(?<=[aeiou][^aeiou\n])e(?=s?$)|(?<=[aeiou][^aeiou\n]{2})e$", ""),
        (r"e[ea]|ie", "i"),
        (r"o[ou]|e[uw]|ue", "u"),
        (r"[ae]i", "e"),
        (r"a[uw]|o[awe]", "o"),
        (r"([a-z])\1+", r"\1"),
    ]
]

# The sounds of a class are easily confused. Those of no class are easily lost.
CONSONANT_CLASSES = ("pb", "fv", "tdT", "kg", "sSCj", "mn", "l", "r")
_OTHER_PAIRS = ("Ck", "jg", "Tf", "Ts", "bv", "vw", "uw", "lr", "tC", "ij")
_WEAK = VOWELS + "hw"
WEAK_GAP, CONSONANT_GAP = 2, 3


def in_latin(text: str) -> str:
    """The text in lower-case ASCII."""
    return (text if text.isascii() else anyascii(text)).lower()


def sounds_of(words: Sequence[str]) -> list[str]:
    """Each word's sounds, an ASCII character for each."""
    text = "\n".join(map(in_latin, words))
    for pattern, sound in _RULES:
        text = pattern.sub(sound, text)
    return text.split("\n") if words else []


@lru_cache(_CACHED_WORDS)
def sounds_of_word(word: str) -> str:
    return sounds_of([word])[0]


def _costs() -> tuple[np.ndarray, np.ndarray]:
    substitutions, gaps = np.full((128, 128), 4, np.int32), np.full(128, CONSONANT_GAP, np.int32)
    for groups, cost in ((*CONSONANT_CLASSES, *_OTHER_PAIRS), 2), ([VOWELS], 1):
        for group in groups:
            for one, other in product(group.encode(), repeat=2):
                substitutions[one, other] = cost
    np.fill_diagonal(substitutions, 0)
    gaps[list(_WEAK.encode())] = WEAK_GAP
    return substitutions, gaps


# By character: the cost of one sound in the place of another, and of a sound that one side lacks.
SUBSTITUTION_COSTS, GAP_COSTS = _costs()
# By character: the number of its class of consonants, from 1, or else 0.
CLASS_NUMBERS = np.array(
    [sum(n for n, own in enumerate(CONSONANT_CLASSES, 1) if chr(code) in own) for code in range(128)]
)
