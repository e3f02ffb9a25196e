"""All that a search reads and never changes, prepared once for a decoder and shared by its threads."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from cslm.text.scripts import SOUTHEAST_ASIAN, UNSPACED
from rescoring.hotwords.matching import HotWords
from rescoring.recognition import features
from rescoring.recognition.ctc.hotwords import (
    NO_HOT_WORDS,
    Automaton,
    automaton_of,
    hot_spelling,
    most_for_a_letter,
)
from rescoring.recognition.ctc.labels import Alphabet, as_bytes
from rescoring.recognition.ctc.language_model import NO_LEXICON, MatchedModel
from rescoring.recognition.ctc.letters import Spellings
from rescoring.recognition.ctc.lexicon import Lexicon

_TIMED_ALONE = re.compile(f"(?![{SOUTHEAST_ASIAN}]){UNSPACED.pattern}")  # a letter of Thai is no syllable


class Guide(NamedTuple):
    """Each `Spellings` has a string for each label, and one more for the end of the recording."""

    is_blank: np.ndarray  # bool [labels + 1]
    blank: int  # one of those
    in_text: Spellings
    in_words: Spellings  # the same, but each character of Chinese or Japanese is a word, to be timed
    word_bonus: float
    character_bonus: float
    for_model: Spellings  # all empty, if there is none
    most_words: int  # no label ends more of the model's words
    lexicon: Lexicon
    for_hot_words: Spellings  # likewise
    hot_words: Automaton
    hot_weight: float
    most_hot_gain: float  # what hot words can add with one label, which is then worth trying though unlikely


class Guides:
    """The guides of a decoder with this `model`, if any, and these `weights` by feature."""

    def __init__(self, model: MatchedModel | None, weights: dict[str, float]) -> None:
        self._model, self._weights, self._lexicon = model, weights, NO_LEXICON
        if model:
            names = features.LANGUAGE_MODEL, features.UNKNOWN_WORDS, features.UNKNOWN_LETTERS
            self._lexicon = model.lexicon(*(weights[name] for name in names))
        self._plain = cache(self._without_hot_words)
        self._hot_spellings = cache(lambda alphabet: _spellings(alphabet, hot_spelling, " \n"))

    def guide(self, alphabet: Alphabet, hotwords: HotWords | None) -> Guide:
        guide = self._plain(alphabet)
        if not hotwords:
            return guide
        automaton, spellings = automaton_of(hotwords), self._hot_spellings(alphabet)
        longest_label = np.diff(spellings.offsets[:-1]).max()
        most = min(most_for_a_letter(automaton) * longest_label, automaton.credits.max())
        most_hot_gain = max(float(guide.hot_weight * most), 0.0)
        return guide._replace(for_hot_words=spellings, hot_words=automaton, most_hot_gain=most_hot_gain)

    def _without_hot_words(self, alphabet: Alphabet) -> Guide:
        in_text, unread = _spellings(alphabet, str, " "), _spellings(alphabet, lambda _: "", "")
        for_model = _spellings(alphabet, self._model.spelling, " \n") if self._model else unread
        has_unspaced = any(map(_TIMED_ALONE.match, alphabet.characters))
        return Guide(
            is_blank=np.diff(in_text.offsets) == 0,
            blank=alphabet.spellings.index(""),
            in_text=in_text,
            in_words=_spellings(alphabet, _with_characters_apart, " ") if has_unspaced else in_text,
            word_bonus=0.0 - self._weights[features.WORD_PENALTY],
            character_bonus=0.0 - self._weights.get(features.CHARACTER_PENALTY, 0.0),
            for_model=for_model,
            most_words=int(np.diff(for_model.offsets).max()),
            lexicon=self._lexicon,
            for_hot_words=unread,
            hot_words=NO_HOT_WORDS,
            hot_weight=self._weights[features.HOT_WORDS],
            most_hot_gain=0.0,
        )


def _spellings(alphabet: Alphabet, respell: Callable[[str], str], at_end: str) -> Spellings:
    return Spellings.of([*map(as_bytes, map(respell, alphabet.spellings)), as_bytes(at_end)])


def _with_characters_apart(written: str) -> str:
    return _TIMED_ALONE.sub(r" \g<0> ", written)
