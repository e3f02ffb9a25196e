"""Scripts that are written without spaces, such as Japanese and Thai, and whether a text is segmented."""

import re
import unicodedata
from collections.abc import Iterable

from cslm.text.spelling import HAN, UNSPACED

RUN = re.compile(f"{UNSPACED.pattern}+")

_HAN = re.compile(f"[{HAN}]")
_LEAST_SHARE = 0.2  # of a text's letters
_LEAST_BESIDE_HAN = 0.1  # of those letters; Chinese may quote a few kana
_MOST_GAPS = 0.15  # for each letter: spaces between words are commoner, and those between phrases rarer


def characters(run: str) -> list[str]:
    """Each with its combining marks, such as Thai's vowels and tones."""
    found: list[str] = []
    for character in run:
        if found and unicodedata.category(character)[0] == "M":
            found[-1] += character
        else:
            found.append(character)
    return found


def is_unspaced(lines: Iterable[str]) -> bool:
    """Whether the text is in such a script, and has not been split into words."""
    text = "\n".join(lines)
    letters, gaps = len(_own_letters(text)), 0
    for gap in re.finditer(f"({UNSPACED.pattern})[ \t]+(?=({UNSPACED.pattern}))", text):
        gaps += gap[2].isalpha() and unicodedata.category(gap[1])[0] in "LM"
    return gaps < _MOST_GAPS * letters


def is_beyond_han(lines: Iterable[str]) -> bool:
    """Whether the text is in such a script, and is not Chinese."""
    letters = _own_letters("\n".join(lines))
    return len(_HAN.sub("", letters)) > _LEAST_BESIDE_HAN * len(letters)


def _own_letters(text: str) -> str:
    """Those of such scripts, unless they are few among the text's."""
    letters = "".join(filter(str.isalpha, text))
    own = "".join(RUN.findall(letters))
    return own if len(own) >= _LEAST_SHARE * len(letters) else ""
