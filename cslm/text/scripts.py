"""Scripts that are written without spaces, such as Chinese and Thai, and whether a text is segmented."""

import re
import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cslm.text.sentences import Text

# The ranges of Chinese characters, for use in a pattern.
HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
# Ranges of characters, for use in a pattern.
SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
_TIBETAN = "\u0f00-\u0fff"
_KANA_AND_MARKS = "\u3001-\u30ff\u31f0-\u31ff\uff61-\uff9f"
_UNSPACED = SOUTHEAST_ASIAN + _TIBETAN + _KANA_AND_MARKS + HAN

UNSPACED = re.compile(f"[{_UNSPACED}]")
UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_CHARACTER = re.compile(f"[{_UNSPACED}]|[^{_UNSPACED}\u3000]+")

_LEAST_SHARE = 0.2  # of a text's letters
_LEAST_BESIDE_HAN = 0.1  # of those letters; Chinese may quote a few kana
_MOST_GAPS = 0.15  # for each letter: spaces between words are commoner, and those between phrases rarer
_LONG_RUN = 5  # characters without a space; nearly all words of segmented Chinese or Japanese are shorter


def continued(texts: Iterable[str]) -> str:
    """The texts one after another, with a space between two unless their script has none."""
    pieces: list[str] = []
    for text in filter(None, texts):
        if pieces and not (UNSPACED.match(text) and UNSPACED.match(pieces[-1][-1])):
            pieces.append(" ")
        pieces.append(text)
    return "".join(pieces)


def characters_of(word: str, *, attach_marks: bool = False) -> list[str]:
    """Split a word into each character of a script that has no spaces, and whole runs of any other.

    With `attach_marks`, a combining mark, such as a Thai vowel or tone, stays with the character before it.
    """
    if not attach_marks:
        return _CHARACTER.findall(word)
    pieces: list[str] = []
    for piece in _CHARACTER.findall(word):
        if pieces and unicodedata.category(piece[0])[0] == "M":
            pieces[-1] += piece
        else:
            pieces.append(piece)
    return pieces


def is_unspaced(lines: Iterable[str]) -> bool:
    """Whether the lines are in such a script, and have too few spaces to have been split into words."""
    text = "\n".join(lines)
    letters, gaps = len(_own_letters(text)), 0
    for gap in re.finditer(f"({UNSPACED.pattern})[ \t]+(?=({UNSPACED.pattern}))", text):
        gaps += gap[2].isalpha() and unicodedata.category(gap[1])[0] in "LM"
    return gaps < _MOST_GAPS * letters


def is_beyond_han(lines: Iterable[str]) -> bool:
    """Whether the lines are in such a script, and are not Chinese."""
    letters = _own_letters("\n".join(lines))
    return len(re.sub(f"[{HAN}]", "", letters)) > _LEAST_BESIDE_HAN * len(letters)


def is_unsegmented(text: "Text") -> bool:
    """Whether most of the text stands in long runs of such a script, which are of no use as words."""
    words, counts = text.vocabulary.words, text.counts()
    runs = [len(UNSPACED.findall(word)) for word in words]
    total = counts @ list(map(len, words))
    if 2 * (counts @ [run if run >= _LONG_RUN else 0 for run in runs]) <= total:
        return False
    # Single words of Thai and its neighbours are that long too, so there the spaces must tell.
    southeast_asian = counts @ [len(re.findall(f"[{SOUTHEAST_ASIAN}]", word)) for word in words]
    return 2 * southeast_asian <= total or is_unspaced(text)


def _own_letters(text: str) -> str:
    """The letters of such scripts, unless they are few among the text's."""
    letters = "".join(filter(str.isalpha, text))
    own = "".join(UNSPACED_RUN.findall(letters))
    return own if len(own) >= _LEAST_SHARE * len(letters) else ""
