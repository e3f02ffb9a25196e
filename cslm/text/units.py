"""The switches that turn a text into the words that a model knows. Only scoring sees the result.

A new switch is an option below, and a step of `Units.spelling` or `Units.applied`. It is guessed only if
`strays.fitting_switches` is also given a test for it.
"""

import re
from collections.abc import Container, Iterable
from dataclasses import fields, replace
from functools import cache, partial
from itertools import compress
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self

from cslm.errors import InputError
from cslm.runtime.options import Options, option
from cslm.text.scripts import characters_of
from cslm.text.spelling import MARKERS, marks_apart, unescaped, without_marks

if TYPE_CHECKING:
    from cslm.text.sentences import Text

CONTINUES, STARTS_WORD = "@@", "\N{LOWER ONE EIGHTH BLOCK}"  # the marks of BPE and of SentencePiece
WORD_PIECE = re.compile(r" ##(?=\w)")  # BERT's mark, with the space before it


class SpellingOptions(Options):
    """The switches that leave each word one word. None leaves a switch open to `cslm.text.matching`."""

    lowercase: bool | None = option(
        "show a model the words in lower case; by default, each such switch is on if it makes them known",
        default=None,
    )
    uppercase: bool | None = option("show a model the words in upper case", default=None)
    unescape: bool | None = option("for a model, undo Moses's escapes, such as &apos;", default=None)
    allow_unknown: bool = option(
        "score a text even if the model knows almost none of its words", default=False
    )


class UnitOptions(SpellingOptions):
    """All the switches, with those that join, split or drop words."""

    join_subwords: bool | None = option(
        "for a model, undo the @@ of BPE and the ▁ of SentencePiece", default=None
    )
    characters: bool | None = option(
        "for a model, split Chinese and other scripts without spaces into characters", default=None
    )
    split_punctuation: bool | None = option(
        "for a model, make the marks at a word's ends words of their own", default=None
    )
    strip_punctuation: bool | None = option("for a model, leave out the marks at a word's ends", default=None)


WORD_BY_WORD, SWITCHES = (
    tuple(each.name for each in fields(group) if each.default is None)
    for group in (SpellingOptions, UnitOptions)
)
_switches_of, _keys_of = attrgetter(*SWITCHES), attrgetter(*SWITCHES, "allow_unknown")
# Of each pair only one can be on. Where both fit a model, the first is preferred.
EXCLUSIVE_SWITCHES = (("lowercase", "uppercase"), ("split_punctuation", "strip_punctuation"))


class Units(UnitOptions):
    """The switches, and what they do to a text. One that is None does nothing."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for one, other in EXCLUSIVE_SWITCHES:
            if getattr(self, one) and getattr(self, other):
                raise InputError(f"{one} and {other} are both set, by keys or by a model; choose one")

    @property
    def switches_on(self) -> list[str]:
        return list(compress(SWITCHES, _switches_of(self)))

    @property
    def open_switches(self) -> list[str]:
        """The switches that a guess may turn on: those that are None, and that no other switch rules out."""
        return list(_open_switches(_switches_of(self)))

    @property
    def keys(self) -> list[str]:
        """The switches that are on, as users type them."""
        return [f"{name}=true" for name in self.switches_on]

    @classmethod
    def of(cls, switches_on: Container[str]) -> Self:
        """Units with the switches of these names on, and the others open."""
        return cls(**{name: True for name in SWITCHES if name in switches_on})

    @classmethod
    def from_options(cls, options: Options, **changes: Any) -> "Units":
        """Most requests set no switch, and those share one object."""
        is_plain = (
            not changes and isinstance(options, UnitOptions) and _keys_of(options) == _keys_of(AS_WRITTEN)
        )
        return AS_WRITTEN if is_plain else super().from_options(options, **changes)

    def __or__(self, other: Self) -> Self:
        """A switch is on if either has it on, and otherwise off if either has it off."""
        if other is AS_WRITTEN:
            return self
        merged = dict(vars(other))
        for name, own in vars(self).items():
            if own is not None:
                merged[name] = own or bool(merged[name])
        return type(self)(**merged)

    def word_by_word(self) -> Self:
        """These units with only the switches that a decoder can apply, as they leave each word one word."""
        return replace(self, **{name: False for name in SWITCHES if name not in WORD_BY_WORD})

    def applied(self, text: "Text", known: Container[str] | None = None) -> "Text":
        """The text under these switches. A word that is `known` with its punctuation, as "a.m.", keeps it."""
        if not any(_switches_of(self)):
            return text
        if self.join_subwords and has_subwords(text.vocabulary.words):
            text = replace(text.of(map(joined_subwords, text)), sources=text.sources)
        if any(getattr(self, name) for name in WORD_BY_WORD):
            text = text.respelled(self.spelling)
        if self.characters:
            text = text.with_words_split(characters_of)
        if self.split_punctuation or self.strip_punctuation:
            split = without_marks if self.strip_punctuation else marks_apart
            text = text.with_words_split(partial(split, known=known or ()))
        return text

    def spelling(self, word: str) -> str:
        """The word under the switches that leave it one word."""
        if word in MARKERS:
            return word
        if self.unescape:
            word = unescaped(word)
        return word.lower() if self.lowercase else word.upper() if self.uppercase else word


AS_WRITTEN = Units()


@cache
def _open_switches(values: tuple[bool | None, ...]) -> tuple[str, ...]:
    switches = dict(zip(SWITCHES, values, strict=True))
    closed = {name for pair in EXCLUSIVE_SWITCHES for name in pair if any(map(switches.get, pair))}
    if switches["strip_punctuation"] is False:  # which means that marks stay as they are written
        closed.add("split_punctuation")
    return tuple(name for name, value in switches.items() if value is None and name not in closed)


def has_subwords(words: Iterable[str]) -> bool:
    """Whether any of the words has the mark of BPE, SentencePiece or WordPiece."""
    return any(
        word.endswith(CONTINUES) or word.startswith(STARTS_WORD) or WORD_PIECE.match(f" {word}")
        for word in words
    )


def joined_subwords(sentence: str) -> str:
    """The sentence with its pieces joined into words. One without subword marks stays as it is."""
    if STARTS_WORD in sentence:
        return sentence.replace(" ", "").replace(STARTS_WORD, " ").strip(" ")
    return WORD_PIECE.sub("", sentence.replace(f"{CONTINUES} ", "").removesuffix(CONTINUES))
