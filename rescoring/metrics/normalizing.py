"""Whisper's text normalisers (Radford et al., 2023, appendix C), from the package whisper-normalizer.

The English one makes some 70 passes over a text. The hypotheses of a list share most of their words, so a
text is cut where no rule can reach across, and each distinct piece is normalised once.

The English and the basic one give the same words as transformers' `WhisperTokenizer.normalize` and
`basic_normalize`. So <unk> is dropped, and only a straight apostrophe makes a contraction.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

from rescoring.metrics.conventions import WHISPER_BASIC, WHISPER_ENGLISH, WHISPER_MARKS

_CACHED = 1 << 18  # texts, pieces or words
_OPENING_BRACKET = re.compile(r"[<\[(]")
# The package has added these rules to Whisper's. With them, scores would differ from published ones.
_ADDED_RULES = (r"\bkinda\b", r"\bsorta\b", r"\bdunno\b", r"\bcause\b")

_COMMON_IN_ENGLISH = re.compile(
    "the|and|of|to|that|it|you|i|he|she|we|they|this|is|are|be|have|has|had|not|for|with|from|what|my|your"
    "|his|her|at|on|by|but|or|will|would|can|please|yes|one|two|three|four|five|six|seven|eight|nine|ten"
)
# In the most spoken languages that are written in Latin letters. A letter beyond ASCII counts as well.
_COMMON_ELSEWHERE = re.compile(
    "de|la|le|les|des|du|et|est|je|pas|une|un|que|el|los|las|y|en|es|una|por|con|del|se|di|che|il|non|da|uma"
    "|em|der|das|und|ist|ich|nicht|ein|eine|zu|sie|het|een|ik|niet|och|og|att|det|jag|jeg|nie|na|ja|ei|az|bir"
    r"|bu|yang|dan|ini|ya|wa|kwa|ang|ng|sa|\w*[^\x00-\x7f]\w*"
)
_LEAST_FOREIGN_SHARE = 0.1  # of the words; English has "Las Vegas" and "café" too
_LEAST_MARKED_SHARE = 0.05


def normalizer_named(name: str) -> Callable[[str], str]:
    """The normaliser of that name, as a function of a text. Its words come back with single spaces."""
    if name == "none":
        return str
    return {WHISPER_BASIC: _basic, WHISPER_MARKS: _basic_with_marks}.get(name, _english)


def fitting_normalizer(sentences: Sequence[str]) -> str:
    """The name of the normaliser for the language of these sentences. It is English unless they show not."""
    text = unicodedata.normalize("NFKC", " ".join(sentences)).lower()
    words = re.findall(r"[^\W\d_]+", text)
    english, foreign = (
        sum(1 for word in words if common.fullmatch(word))
        for common in (_COMMON_IN_ENGLISH, _COMMON_ELSEWHERE)
    )
    if foreign <= max(english, _LEAST_FOREIGN_SHARE * len(words)):
        return WHISPER_ENGLISH
    marks = sum(unicodedata.category(character)[0] == "M" for character in text)
    return WHISPER_MARKS if marks > _LEAST_MARKED_SHARE * len(words) else WHISPER_BASIC


def _english(text: str) -> str:
    if _OPENING_BRACKET.search(text):  # all up to the closing one goes
        return _english_piece(text)
    pieces: list[str] = []
    piece: list[str] = []
    follows_plain = False
    for word in text.split():
        is_plain = _is_plain(word)
        if is_plain and follows_plain:
            pieces.append(" ".join(piece))
            piece.clear()
        piece.append(word)
        follows_plain = is_plain
    return " ".join(filter(None, map(_english_piece, [*pieces, " ".join(piece)])))


@lru_cache(_CACHED)
def _is_plain(word: str) -> bool:
    """Whether the word stays as it is, and is no part of a number. No rule spans two such words."""
    lower, numbers = word.lower(), _english_normalizer().standardize_numbers.words
    is_numeric = lower in numbers or lower == "half"
    return word.isascii() and word.isalpha() and not is_numeric and _english_piece(word) == lower


@lru_cache(_CACHED)
def _english_piece(text: str) -> str:
    try:
        return " ".join(_english_normalizer()(text).split())
    except (AssertionError, ValueError):  # a decoder in a loop can write a number too long for Python
        return _basic(text)


@lru_cache(_CACHED)
def _basic(text: str) -> str:
    return " ".join(_basic_normalizer(preserve_marks=False)(text).split())


@lru_cache(_CACHED)
def _basic_with_marks(text: str) -> str:
    return " ".join(_basic_normalizer(preserve_marks=True)(text).split())


@cache
def _english_normalizer() -> Any:
    from whisper_normalizer.english import EnglishTextNormalizer

    normalizer = EnglishTextNormalizer()
    for rule in _ADDED_RULES:
        normalizer.replacers.pop(rule, None)
    return normalizer


@cache
def _basic_normalizer(preserve_marks: bool) -> Callable[[str], str]:
    from whisper_normalizer.basic import BasicTextNormalizer

    return BasicTextNormalizer(preserve_marks=preserve_marks)
