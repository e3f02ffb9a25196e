"""How text becomes the words that a model knows. Only scoring sees the result."""

import re
from collections.abc import Callable, Container, Iterable
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import chain
from typing import Self

import numpy as np

from cslm.arrays.ragged import ranges
from cslm.arrays.spans import offsets_of
from cslm.errors import InputError
from cslm.text.sentences import Text
from cslm.text.spelling import characters_of, marks_apart, unescaped, without_marks
from cslm.text.vocabulary import MARKERS, Vocabulary

CONTINUES, STARTS_WORD = "@@", "\N{LOWER ONE EIGHTH BLOCK}"  # the marks of BPE and of SentencePiece
WORD_PIECE = re.compile(r" ##(?=\w)")  # BERT's mark, with the space before it
WORD_BY_WORD = ("lowercase", "uppercase", "unescape")  # the switches that leave each word one word
SWITCHES = (*WORD_BY_WORD, "join_subwords", "characters", "split_punctuation", "strip_punctuation")


@dataclass(frozen=True)
class Units:
    """A switch is on, off, or None. None does nothing, but leaves the switch open to `cslm.text.matching`."""

    lowercase: bool | None = None
    uppercase: bool | None = None
    join_subwords: bool | None = None
    unescape: bool | None = None
    characters: bool | None = None
    split_punctuation: bool | None = None
    strip_punctuation: bool | None = None
    allow_unknown: bool = False  # score a text even if the model knows almost none of its words

    def __post_init__(self) -> None:
        for one, other in ("lowercase", "uppercase"), ("split_punctuation", "strip_punctuation"):
            if getattr(self, one) and getattr(self, other):
                raise InputError(f"{one} and {other} are both set, by keys or by a model; choose one")

    @property
    def switches_on(self) -> list[str]:
        return [name for name in SWITCHES if getattr(self, name)]

    @property
    def keys(self) -> list[str]:
        """The switches that are on, as users type them."""
        return [f"{name}=true" for name in self.switches_on]

    @classmethod
    def of(cls, switches_on: Container[str]) -> Self:
        return cls(**{name: True for name in SWITCHES if name in switches_on})

    def __or__(self, other: Self) -> Self:
        """A switch is on if either has it on, and otherwise off if either has it off."""
        merged = asdict(other)
        for name, own in asdict(self).items():
            if own is not None:
                merged[name] = own or bool(merged[name])
        return type(self)(**merged)

    def word_by_word(self) -> Self:
        """For a search, which cannot have a word become several, or none."""
        return replace(self, **{name: False for name in SWITCHES if name not in WORD_BY_WORD})

    def applied(self, text: Text, known: Container[str] | None = None) -> Text:
        """Given the words that a model knows, punctuation stays on those that it knows with it, as "a.m."."""
        if self.join_subwords and has_subwords(text.vocabulary.words):
            joined = Text.of(map(joined_subwords, text))
            text = Text(joined.vocabulary, joined.tokens, joined.offsets, text.sources)
        if self.lowercase or self.uppercase or self.unescape:
            text = text.respelled(self.spelling)
        if self.characters:
            text = with_words_split(text, characters_of)
        if self.split_punctuation or self.strip_punctuation:
            split = without_marks if self.strip_punctuation else marks_apart
            text = with_words_split(text, partial(split, known=known or ()))
        return text

    def spelling(self, word: str) -> str:
        if word in MARKERS:
            return word
        if self.unescape:
            word = unescaped(word)
        return word.lower() if self.lowercase else word.upper() if self.uppercase else word


AS_WRITTEN = Units()


def has_subwords(words: Iterable[str]) -> bool:
    return any(
        word.endswith(CONTINUES) or word.startswith(STARTS_WORD) or WORD_PIECE.match(f" {word}")
        for word in words
    )


def joined_subwords(sentence: str) -> str:
    """A sentence without marks is whole already."""
    if STARTS_WORD in sentence:
        return sentence.replace(" ", "").replace(STARTS_WORD, " ").strip(" ")
    return WORD_PIECE.sub("", sentence.replace(f"{CONTINUES} ", "").removesuffix(CONTINUES))


def with_words_split(text: Text, split: Callable[[str], list[str]]) -> Text:
    """Each word becomes any number of words, at the cost of one call for each distinct word."""
    parts = [[word] if word in MARKERS else split(word) for word in text.vocabulary.words]
    words = list(chain.from_iterable(parts))
    vocabulary, counts = Vocabulary(words), np.array(list(map(len, parts)), np.int64)
    lengths = counts[text.tokens]
    tokens = vocabulary.ids(words)[ranges(offsets_of(counts)[text.tokens], lengths)]
    return Text(vocabulary, tokens, offsets_of(lengths)[text.offsets], text.sources)
