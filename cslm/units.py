"""How text becomes the words that a model knows. Only scoring sees the result."""

import re
from dataclasses import asdict, dataclass
from typing import Self

from cslm.errors import InputError
from cslm.text import Text
from cslm.vocabulary import MARKERS

CONTINUES, STARTS_WORD = "@@", "\N{LOWER ONE EIGHTH BLOCK}"  # the marks of BPE and of SentencePiece

_ESCAPES = {"amp": "&", "#124": "|", "lt": "<", "gt": ">", "apos": "'", "quot": '"', "#91": "[", "#93": "]"}
ESCAPE = re.compile(f"&({'|'.join(_ESCAPES)});")


@dataclass(frozen=True)
class Units:
    lowercase: bool = False
    uppercase: bool = False
    join_subwords: bool = False
    unescape: bool = False

    def __post_init__(self) -> None:
        if self.lowercase and self.uppercase:
            raise InputError("lowercase and uppercase are both set, by keys or by a model; choose one")

    @property
    def keys(self) -> list[str]:
        """As users type them."""
        return [f"{key}=true" for key, is_set in asdict(self).items() if is_set]

    def __or__(self, other: Self) -> Self:
        return type(self)(**{key: is_set or getattr(other, key) for key, is_set in asdict(self).items()})

    def __sub__(self, other: Self) -> Self:
        return type(self)(**{key: is_set and not getattr(other, key) for key, is_set in asdict(self).items()})

    def applied(self, text: Text) -> Text:
        if self.join_subwords and has_subwords(text.vocabulary.words):
            joined = Text.of(map(joined_subwords, text))
            text = Text(joined.vocabulary, joined.tokens, joined.offsets, text.sources)
        return text.respelled(self.spelling) if self.lowercase or self.uppercase or self.unescape else text

    def spelling(self, word: str) -> str:
        if word in MARKERS:
            return word
        if self.unescape:
            word = ESCAPE.sub(lambda match: _ESCAPES[match[1]], word)
        return word.lower() if self.lowercase else word.upper() if self.uppercase else word


AS_WRITTEN = Units()


def has_subwords(words: list[str]) -> bool:
    return any(word.endswith(CONTINUES) or word.startswith(STARTS_WORD) for word in words)


def joined_subwords(sentence: str) -> str:
    """A sentence without marks is whole already."""
    if STARTS_WORD in sentence:
        return sentence.replace(" ", "").replace(STARTS_WORD, " ").strip(" ")
    return sentence.replace(f"{CONTINUES} ", "").removesuffix(CONTINUES)
