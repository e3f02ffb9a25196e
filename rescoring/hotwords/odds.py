"""The odds that a near miss was really the hot word, by logistic regression.

`scripts/benchmarks/hotwords.py --fit` gives the coefficients, from LibriSpeech's speakers with odd numbers.

Nothing in the evidence tells which words are common, so a listed everyday word can replace a right one.
"""

import math
from operator import mul
from typing import NamedTuple

# A shorter list does not make its words likelier, since it usually serves many utterances.
USUAL_LIST = 100
BONUS = 8.0  # the nats by which a word of such a list is likelier than a recogniser thinks
_LEAST_SHARE = 0.25


class Evidence(NamedTuple):
    """What is known of one near miss. Words that it shares with a listed phrase are left out."""

    constant: float
    crowding: float  # see `crowding`
    sound_cost: float  # of aligning the two
    log_sounds: float  # how long the hot word is
    share_of_letters: float  # that differ
    same_letters: float  # 1 if only spaces differ
    log_letters: float  # how long the heard words are together
    log_longest_word: float  # among those
    short_words: float  # among those; they are common ones, and so are usually right
    log_agreeing: float  # how many hypotheses have the heard words
    log_differing: float  # and how many, plus one, do not
    nearer_elsewhere: float  # by how much cost for each sound another hypothesis is nearer to the hot word


COEFFICIENTS = Evidence(
    constant=-5.42,
    crowding=-0.87,
    sound_cost=-0.79,
    log_sounds=3.34,
    share_of_letters=-3.71,
    same_letters=2.33,
    log_letters=2.0,
    log_longest_word=-0.5,
    short_words=-0.48,
    log_agreeing=-0.31,
    log_differing=0.91,
    nearer_elsewhere=2.78,
)


def crowding(listed: int) -> float:
    """By how many nats each of so many `listed` words is less likely than one of a usual list."""
    return math.log(max(listed / USUAL_LIST, 1.0))


def share_of_bonus(listed: int) -> float:
    """How much of the `BONUS` is left to each of so many `listed` words."""
    return max(1 - crowding(listed) / BONUS, _LEAST_SHARE)


def log_odds(evidence: Evidence) -> float:
    return sum(map(mul, evidence, COEFFICIENTS))
