"""Hypotheses and references as the ids of their words, tokenised as sacrebleu does it, or characters.

Python sees each distinct word once and says which units it stands for. A kernel does the running text, a
block of sentences at a time, so the characters of a whole text are never held as ids.
"""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from cslm.arrays.jit import kernel
from cslm.arrays.scanning import numbered_words
from cslm.arrays.spans import cut_by_budget, offsets_of
from cslm.arrays.strings import Strings
from cslm.text.scripts import characters_of
from cslm.text.spelling import unescaped
from cslm.text.vocabulary import composed
from rescoring.metrics.conventions import Conventions, tokenizer_named, without_punctuation
from rescoring.metrics.normalizing import normalizer_named
from rescoring.metrics.spelling import (
    case_folded,
    detokenized,
    spoken_words,
    whole_at_end_marks,
    whole_from_bytes,
    whole_words,
    without_noise,
)
from rescoring.metrics.styles import Style

_WORDWISE_TOKENIZERS = ("13a", "char")  # the others may split a word differently at the end of a text
_NO_SEPARATOR = -1
_BLOCK = 1 << 16  # words and texts, of both sides together

# What is known of each text in use, by how it was found, since several metrics read a text in the same way.
_KNOWN: WeakKeyDictionary[Strings, dict[object, Any]] = WeakKeyDictionary()
_Found = TypeVar("_Found")


class CountedUnit(Enum):
    """What a metric counts."""

    WORD = auto()  # any Unicode space ends it, as in sacrebleu
    ASCII_SPACED_WORD = auto()  # a no-break space is part of it, as in jiwer and sclite
    CHARACTER = auto()
    CHARACTER_OR_SPACE = auto()  # one space between words


class Words(NamedTuple):
    """Text i is `ids[offsets[i]:offsets[i + 1]]`. Sentence s has the texts from `groups[s]` to the next."""

    ids: np.ndarray  # int32
    offsets: np.ndarray  # int64
    groups: np.ndarray  # int64

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def for_each_text(self, values: np.ndarray) -> np.ndarray:
        """Each sentence's value, repeated for its texts."""
        return np.repeat(values, np.diff(self.groups), axis=0)

    def mean_lengths(self) -> np.ndarray:
        """The mean length of each sentence's texts."""
        return np.diff(self.offsets[self.groups]) / np.diff(self.groups)

    def reference_sets(self) -> list["Words"]:
        """Every sentence's first text, then its second, and so on. One that runs out repeats its last."""
        return [self.of_rank(rank) for rank in range(np.diff(self.groups).max())]

    def of_rank(self, ranks: int | np.ndarray) -> "Words":
        """One text of each sentence: that of the given rank, or its last."""
        if len(self.groups) == len(self.offsets):  # there is no choice
            return self
        texts = np.minimum(self.groups[:-1] + ranks, self.groups[1:] - 1).astype(np.int32)
        sentences = np.arange(len(self.groups))
        return Words(*_spell_out(texts, sentences, self.ids, self.offsets, _NO_SEPARATOR), sentences)


class _Written(NamedTuple):
    """Text i has the words `numbers[offsets[i]:offsets[i + 1]]`, as white space parts them."""

    spellings: list[str]  # of each number
    numbers: np.ndarray  # in the smallest type that holds them
    offsets: np.ndarray

    @classmethod
    def of(cls, texts: Strings) -> "_Written":
        spellings, numbers, offsets = numbered_words(texts)
        return cls(list(spellings), numbers.astype(np.min_scalar_type(len(spellings))), offsets)


class PackedWords(NamedTuple):
    """`Words` that are spelled out on demand. Word w stands for the `units` from `unit_offsets[w]` on."""

    written: _Written
    groups: np.ndarray
    units: np.ndarray
    unit_offsets: np.ndarray
    separator: int  # the id that stands between words, if any does

    def unpacked(self, sentences: slice | None = None) -> Words:
        """These consecutive sentences, or all the texts."""
        groups, (_, numbers, offsets) = self.groups, self.written
        if sentences is not None:
            groups = groups[sentences.start : sentences.stop + 1]
            offsets, groups = offsets[groups[0] : groups[-1] + 1], groups - groups[0]
        words = numbers[offsets[0] : offsets[-1]].astype(np.int32)
        spelled = _spell_out(words, offsets - offsets[0], self.units, self.unit_offsets, self.separator)
        return Words(*spelled, groups)


def in_blocks(*sides: PackedWords) -> Iterator[tuple[Words, ...]]:
    """The same sentences of each side, a block at a time."""
    costs = np.sum([side.written.offsets[side.groups] + side.groups for side in sides], axis=0)
    return (tuple(side.unpacked(block) for side in sides) for block in cut_by_budget(costs, _BLOCK))


class Splitter:
    """Turns texts into units. Unlike a language model's words, these have no markers: <s> is just a word."""

    def __init__(self, conventions: Conventions, unit: CountedUnit) -> None:
        # BLEU, NIST and chrF must be lower-cased as sacrebleu does it.
        fold_case = (
            case_folded
            if unit in (CountedUnit.ASCII_SPACED_WORD, CountedUnit.CHARACTER_OR_SPACE)
            else str.lower
        )
        if unit is CountedUnit.CHARACTER_OR_SPACE and conventions.ignore_spaces:
            unit = CountedUnit.CHARACTER
        self._conventions, self._unit = conventions, unit
        self._into_characters = unit in (CountedUnit.CHARACTER, CountedUnit.CHARACTER_OR_SPACE)
        name = conventions.tokenize or "none"
        tokenizer = None if name == "none" else tokenizer_named(name)
        if self._into_characters:  # a tokeniser would add spaces and undo escapes
            tokenizer = None
        self._word_tokenizer = tokenizer if name in _WORDWISE_TOKENIZERS else None
        self._text_tokenizer = None if name in _WORDWISE_TOKENIZERS else tokenizer

        steps: list[tuple[object, Callable[[str], str]]] = [
            (conventions.join_subwords, whole_at_end_marks),
            (conventions.join_subwords, whole_words),
            (True, composed),
            (conventions.unescape, unescaped),
            (conventions.ignore_noise, without_noise),
            (conventions.detokenize, detokenized),
            (conventions.normalizes, normalizer_named(conventions.normalize)),
            (conventions.ignore_case, fold_case),
        ]
        self._steps = [step for applies, step in steps if applies]
        # Unless a step looks beyond one word, they all run once for each distinct word.
        spans_words = conventions.join_subwords or conventions.ignore_noise or conventions.detokenize
        self._respells_texts = bool(spans_words or conventions.normalizes or self._text_tokenizer)

    def split(self, texts: Strings, groups: np.ndarray, ids: dict[str, int]) -> Words:
        """Split texts into the ids of their units.

        Args:
            texts: The hypotheses or references.
            groups: Where each sentence's texts start, and where the last one's end.
            ids: The id of each unit so far. It gains the new ones, so that two calls can share it.
        """
        return self.packed(texts, groups, ids).unpacked()

    def packed(self, texts: Strings, groups: np.ndarray, ids: dict[str, int]) -> PackedWords:
        """Like `split`, but the texts are not yet spelled out."""
        written = self._written(texts)
        way = self._conventions, self._unit, *self._steps
        units, places, unit_offsets = _once(texts, way, lambda: self._lexicon(written.spellings))
        unit_ids = np.array([ids.setdefault(unit, len(ids)) for unit in units], np.int32)[places]
        separator = (
            ids.setdefault(" ", len(ids)) if self._unit is CountedUnit.CHARACTER_OR_SPACE else _NO_SEPARATOR
        )
        return PackedWords(written, groups, unit_ids, unit_offsets, separator)

    def units(self, texts: Iterable[str]) -> list[list[str]]:
        """Each text's units, as strings."""
        ids: dict[str, int] = {}
        split = self.split(Strings.of(texts), np.zeros(1, np.int64), ids)
        units = np.array(list(ids), object)[split.ids].tolist()
        return [units[start:end] for start, end in pairwise(split.offsets.tolist())]

    def _written(self, texts: Strings) -> _Written:
        if not self._respells_texts:
            return _as_written(texts)
        way = self._text_tokenizer and self._conventions.tokenize, *self._steps
        return _once(texts, way, lambda: _Written.of(self._all_respelled(texts)))

    def _all_respelled(self, texts: Strings) -> Strings:
        is_in_bytes = self._conventions.join_subwords and Style.of(texts).is_in_byte_pieces
        lines = map(whole_from_bytes, texts) if is_in_bytes else texts
        return Strings.of_bytes([self._respelled(line).encode() for line in lines])

    def _lexicon(self, words: list[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The words' distinct units, the numbers of each word's among those, and where each word's start."""
        units, numbers = list(map(self._units, words)), dict[str, int]()
        places = np.array([numbers.setdefault(unit, len(numbers)) for unit in chain(*units)], np.int32)
        return list(numbers), places, offsets_of(np.fromiter(map(len, units), np.int64))

    def _respelled(self, text: str) -> str:
        for step in self._steps:
            text = step(text)
        return self._text_tokenizer(text.rstrip()) if self._text_tokenizer else text

    def _units(self, word: str) -> list[str]:
        if not self._respells_texts:
            word = self._respelled(word)
        if self._word_tokenizer:
            pieces = self._word_tokenizer(word).split()
        else:
            pieces = word.split() if self._unit in (CountedUnit.WORD, CountedUnit.CHARACTER) else [word]
        if self._conventions.keeps_word_punctuation:
            pieces = [spoken for piece in pieces for spoken in spoken_words(piece)]
        elif self._conventions.ignore_punctuation:
            pieces = [piece for piece in map(without_punctuation, pieces) if piece]
        if self._conventions.characters and self._unit is CountedUnit.ASCII_SPACED_WORD:
            return [character for piece in pieces for character in characters_of(piece)]
        if self._unit is CountedUnit.CHARACTER_OR_SPACE:
            return list(" ".join(pieces))
        return list("".join(pieces)) if self._into_characters else pieces


def distinct_words(texts: Strings) -> list[str]:
    """Each word of the texts once, in order of appearance."""
    return _as_written(texts).spellings


def _as_written(texts: Strings) -> _Written:
    return _once(texts, None, lambda: _Written.of(texts))


def _once(texts: Strings, way: object, find: Callable[[], _Found]) -> _Found:
    """What `find` returns. It is kept under the key `way`, for as long as the texts live."""
    known = _KNOWN.setdefault(texts, {})
    if way not in known:
        known[way] = find()
    return known[way]


@kernel
def _spell_out(
    words: np.ndarray, offsets: np.ndarray, units: np.ndarray, unit_offsets: np.ndarray, separator: int
) -> tuple[np.ndarray, np.ndarray]:
    """Replace word w by the units from `unit_offsets[w]` to the next: the new ids and offsets."""
    most = len(words)
    for word in words:
        most += unit_offsets[word + 1] - unit_offsets[word]
    ids, new_offsets = np.empty(most, np.int32), np.zeros(len(offsets), np.int64)
    count = 0
    for text in range(len(offsets) - 1):
        for position in range(offsets[text], offsets[text + 1]):
            start, end = unit_offsets[words[position]], unit_offsets[words[position] + 1]
            if separator != _NO_SEPARATOR and start < end and count > new_offsets[text]:
                ids[count] = separator
                count += 1
            for unit in range(start, end):
                ids[count] = units[unit]
                count += 1
        new_offsets[text + 1] = count
    return ids[:count], new_offsets
