"""A mock recogniser: it confuses words that sound alike, drops and adds short ones, and knows unigrams."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from random import Random
from typing import NamedTuple

_GROUPS_OF_ALIKES = (
    "to two too, for four, eight ate wait, right write, buy by, see sea, here hear, our are hour, know no,"
    " meet meat, week weak, way weigh, where wear we, would wood could, fare fair ferry, weather whether,"
    " son sun some, night nights knight, plane plain train, suite sweet seat, piece peace please,"
    " rome room home, tokyo kyoto, nice rice, pier beer near, steak take cake, a the, in on, is this, at and,"
    " ticket tickets, boat coat, bank bag, cold could, three tea, my me, wife five wine, leave left, i eye,"
    " one won want"
)
SOUND_ALIKES = {word: group.split() for group in _GROUPS_OF_ALIKES.split(",") for word in group.split()}
_SHORT_WORDS = ("a", "the", "to", "in", "is", "of", "i", "at")
_HYPOTHESES = 50
_LM_WEIGHT, _WORD_BONUS = 0.3, 1.2
# How much worse than the spoken word each kind of error sounds on average, and the noise on that.
_CONFUSION, _DELETION, _INSERTION, _NOISE = 1.2, 2.0, 5.0, 1.3


class _Guess(NamedTuple):
    words: tuple[str, ...] = ()
    acoustic: float = 0.0


class Recogniser:
    """Makes n-best lists, with the unigrams of a `text` as its language model."""

    def __init__(self, text: Iterable[str], random: Random) -> None:
        self._random = random
        self._counts = Counter(word for line in text for word in line.split())
        self._words = self._counts.total()

    def nbest(self, number: int, said: str) -> Iterator[str]:
        """The lines of list `number`, in Moses's format, from a beam search over what was `said`."""
        beam = [_Guess()]
        for word in said.split():
            heard = list(self._heard(word))
            longer = (_Guess(a.words + b.words, a.acoustic + b.acoustic) for a in beam for b in heard)
            beam = sorted(longer, key=self._total, reverse=True)[:_HYPOTHESES]
        for guess in beam:
            features = (
                f"Acoustic0= {guess.acoustic:.4f} LM0= {self._unigrams(guess):.4f} Words0= {len(guess.words)}"
            )
            yield f"{number} ||| {' '.join(guess.words)} ||| {features} ||| {self._total(guess):.4f}\n"

    def _heard(self, word: str) -> Iterator[_Guess]:
        costs: dict[tuple[str, ...], float] = {(alike,): _CONFUSION for alike in SOUND_ALIKES.get(word, ())}
        costs[(word,)] = 0
        costs[(self._random.choice(_SHORT_WORDS), word)] = _INSERTION
        if word in _SHORT_WORDS:
            costs[()] = _DELETION
        return (_Guess(words, self._random.gauss(-3 - cost, _NOISE)) for words, cost in costs.items())

    def _unigrams(self, guess: _Guess) -> float:
        return sum(math.log((self._counts[word] + 1) / self._words) for word in guess.words)

    def _total(self, guess: _Guess) -> float:
        return guess.acoustic + _LM_WEIGHT * self._unigrams(guess) + _WORD_BONUS * len(guess.words)
