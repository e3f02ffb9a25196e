"""The units in which hot words and hypotheses are compared, and how a hot word is written into a hypothesis.

A unit is a word, a part of a hyphenated word, a possessive 's, or a character of a script without spaces.
Case, punctuation at a word's ends, subword marks and Moses's escapes make no difference.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from cslm.text.scripts import UNSPACED, characters_of
from cslm.text.spelling import ESCAPE, is_mark, unescaped
from cslm.text.units import STARTS_WORD, joined_subwords
from rescoring.metrics.spelling import NOISE_TAG, case_folded

Keys = tuple[str, ...]  # the units of a text, as they are compared

POSSESSIVE = "'s"

_APOSTROPHE = "(?:['\u2019]|&apos;)"
_SEPARATOR = re.compile(rf"@-@|[-\u2010-\u2015\u2026\uff01\uff0c\uff1a\uff1b\uff1f]|(?={_APOSTROPHE}[sS]\b)")
_LITERAL = "*/\\_"  # Unicode calls them punctuation, but no sentence puts them around a word
_PLAIN = re.compile(
    r"(?:[A-Za-z0-9]++(?:'[A-Za-z]++)?(?: |\Z))*+"
)  # most texts, whose units are quickly found
_PLAIN_UNIT = re.compile(r"\w+(?:'(?!s\b)\w+)?|'s")
_WORD = re.compile(r"\S+")
_WORD_OF_PIECES = re.compile(r"(?:\S+@@ )*\S+(?: ##\w\S*)*")
_WORD_OF_SENTENCEPIECES = re.compile(rf"[^\s{STARTS_WORD}]+(?: [^\s{STARTS_WORD}]+)*")
_CACHED_WORDS = 1 << 16


class Unit(NamedTuple):
    """A unit as it is compared, and the characters of its text that it stands for."""

    key: str
    start: int
    end: int


def units_of(text: str) -> list[Unit]:
    """The units of a hypothesis or a hot word, with their places in it."""
    if _PLAIN.fullmatch(text):
        return [Unit(word[0], *word.span()) for word in _PLAIN_UNIT.finditer(text.lower())]
    return [
        Unit(key, word.start() + start, word.start() + end)
        for word in _word_pattern(text).finditer(text)
        for key, start, end in _units_of_word(word[0])
    ]


def keys_of(text: str) -> Keys:
    """The keys of `units_of(text)`, found faster."""
    if _PLAIN.fullmatch(text):
        return tuple(f"{text.lower()} ".replace("'s ", " 's ").split())
    return tuple(unit.key for word in _word_pattern(text).findall(text) for unit in _units_of_word(word))


def _word_pattern(text: str) -> re.Pattern[str]:
    if STARTS_WORD in text:
        return _WORD_OF_SENTENCEPIECES
    return _WORD_OF_PIECES if "@@ " in text or " ##" in text else _WORD


@lru_cache(_CACHED_WORDS)
def _units_of_word(word: str) -> tuple[Unit, ...]:
    """The `word` may be several subword pieces, with their spaces and marks."""
    if NOISE_TAG.fullmatch(word) or word.lower() == "<unk>":
        return ()
    letters, places = _without_markup(word)
    units, cuts = [], [0, *(at for cut in _SEPARATOR.finditer(letters) for at in cut.span()), len(letters)]
    for position, end in zip(cuts[::2], cuts[1::2], strict=True):
        for piece in characters_of(letters[position:end], attach_marks=True):
            first, last = _without_end_marks(piece)
            if first < last:
                key = unicodedata.normalize("NFKC", case_folded(piece[first:last])).replace("\u2019", "'")
                units.append(Unit(key, places[position + first][0], places[position + last - 1][1]))
            position += len(piece)
    return tuple(units)


def _without_markup(word: str) -> tuple[str, list[tuple[int, int]]]:
    """The word without the joints of its pieces and without escapes, and where each character was."""
    found = [each for each in re.finditer(f"@@ | ##| |({ESCAPE.pattern}|.)", word) if each[1]]
    return "".join(unescaped(each[1]) for each in found), [each.span() for each in found]


def _without_end_marks(piece: str) -> tuple[int, int]:
    kept = [at for at, character in enumerate(piece) if not is_mark(character) or character in _LITERAL]
    if not kept:
        return 0, 0
    keeps_first = re.match(r"\.\w|['\u2019][sS]\b", piece)  # as in .NET
    return 0 if keeps_first else kept[0], kept[-1] + 1


class Writing(NamedTuple):
    """How the hypotheses of one list are written."""

    is_upper: bool
    is_lower: bool
    has_punctuation: bool  # other than apostrophes
    has_spaced_characters: bool  # each Chinese character is a word
    has_sentencepieces: bool
    has_escapes: bool

    @classmethod
    def of(cls, hypotheses: Sequence[str]) -> Self:
        text = NOISE_TAG.sub("", "\n".join(hypotheses)).replace("<unk>", "")
        plain = unescaped(text).replace("##", "")
        return cls(
            plain.isupper(),
            plain.islower(),
            any(map(is_mark, set(plain) - set("'\u2019"))),
            not re.search(f"{UNSPACED.pattern}{{2}}", plain),
            STARTS_WORD in text,
            bool(ESCAPE.search(text)),
        )

    def written(self, phrase: str, heard: str) -> str:
        """The hot word `phrase` as this list would have it, in the place of the words `heard`."""
        phrase = joined_subwords(phrase)
        units = units_of(phrase)
        phrase = phrase[units[0].start : units[-1].end]  # the hypothesis keeps its own punctuation
        if (self.is_upper or self.is_lower) and not self.has_punctuation:
            phrase = " ".join(re.sub(r"[-\u2010-\u2015,]|\. ", " ", phrase).split())
        if self.is_upper or self.is_lower:
            phrase = phrase.upper() if self.is_upper else phrase.lower()
        elif phrase.islower() and heard[0].isupper():
            phrase = phrase.title() if heard.istitle() and " " in heard else phrase[0].upper() + phrase[1:]
        if UNSPACED.search(phrase):
            pieces = [piece for word in phrase.split() for piece in characters_of(word, attach_marks=True)]
            if self.has_spaced_characters:
                phrase = " ".join(pieces)
            elif " " not in heard:
                phrase = re.sub(f"(?<={UNSPACED.pattern}) | (?={UNSPACED.pattern})", "", phrase)
        if self.has_escapes:
            phrase = unescaped(phrase).replace("&", "&amp;").replace("'", " &apos;")
        return phrase.replace(" ", f" {STARTS_WORD}") if self.has_sentencepieces else phrase
