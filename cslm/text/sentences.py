"""Sentences as flat arrays of word ids."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, pairwise
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.ragged import ranges
from cslm.arrays.scanning import numbered_words
from cslm.arrays.spans import offsets_of
from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.text.files import read_sentences
from cslm.text.spelling import MARKERS
from cslm.text.vocabulary import END, START, UNKNOWN, Vocabulary, composed

_FEW_SENTENCES = 30


class Sources(NamedTuple):
    """Item i, a sentence or a context, belongs to a translation of sentence `numbers[i]` of `text`."""

    text: "Text"
    numbers: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Sources":
        return Sources(self.text, self.numbers[rows])

    def encoded(self, vocabulary: Vocabulary) -> "Sources":
        return Sources(self.text.encoded(vocabulary), self.numbers)

    @staticmethod
    def join(parts: Sequence["Sources"]) -> "Sources":
        """The sources of several texts that are joined end to end."""
        firsts = offsets_of(np.array([len(part.text) for part in parts]))
        numbers = [part.numbers + first for part, first in zip(parts, firsts, strict=False)]
        return Sources(Text.join([part.text for part in parts]), np.concatenate(numbers))


@dataclass(frozen=True, eq=False)
class Text:
    """Sentence i is `tokens[offsets[i]:offsets[i + 1]]`, without <s> and </s>."""

    vocabulary: Vocabulary
    tokens: np.ndarray  # int32
    offsets: np.ndarray  # int64
    sources: Sources | None = None  # for models that read them

    @classmethod
    def of(cls, sentences: Strings | Iterable[str]) -> Self:
        """Split sentences into words, in Unicode's NFC. The vocabulary is theirs, in order of appearance."""
        if isinstance(sentences, list) and len(sentences) <= _FEW_SENTENCES and _is_printable(sentences):
            return cls._of_few(sentences)
        lines = sentences if isinstance(sentences, Strings) else Strings.of(sentences)
        distinct, numbers, offsets = numbered_words(lines)
        words = list(map(composed, distinct))
        vocabulary = Vocabulary(words)
        text = cls(vocabulary, vocabulary.ids(words)[numbers], offsets)
        return text._unmarked() if MARKERS[START] in words or MARKERS[END] in words else text

    @classmethod
    def _of_few(cls, sentences: list[str]) -> Self:
        """For one request, Python splits the lines sooner than the kernels could be given them."""
        split = [composed(sentence).split() for sentence in sentences]
        words = list(chain.from_iterable(split))
        vocabulary, offsets = Vocabulary(words), np.array([0, *accumulate(map(len, split))], np.int64)
        text = cls(vocabulary, vocabulary.ids(words), offsets)
        return text._unmarked() if MARKERS[START] in words or MARKERS[END] in words else text

    @classmethod
    def read(cls, *paths: FilePath, has_ids: bool | None = None) -> Self:
        """The sentences of these files, without any ids. Blank lines are no sentences."""
        return cls.join([cls.of(read_sentences(path, has_ids=has_ids).texts).checked(path) for path in paths])

    @classmethod
    def join(cls, texts: Sequence[Self]) -> Self:
        """The texts end to end, in one vocabulary. They keep their sources only if all have some."""
        vocabulary = Vocabulary(word for text in texts for word in text.vocabulary.words)
        tokens = np.concatenate([text.encoded(vocabulary).tokens for text in texts])
        offsets = offsets_of(np.concatenate([text.lengths for text in texts]))
        sources = [text.sources for text in texts if text.sources]
        return cls(vocabulary, tokens, offsets, Sources.join(sources) if len(sources) == len(texts) else None)

    def __iter__(self) -> Iterator[str]:
        words = [self.vocabulary.words[token] for token in self.tokens.tolist()]
        return (" ".join(words[start:end]) for start, end in pairwise(self.offsets.tolist()))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def filled(self) -> int:
        """How many lines there are without the blank ones that editors add at the end."""
        return len(np.trim_zeros(self.lengths, "b"))

    def counts(self) -> np.ndarray:
        """How often each word of the vocabulary occurs."""
        return np.bincount(self.tokens, minlength=len(self.vocabulary))

    def vocabulary_by_frequency(self) -> Vocabulary:
        return Vocabulary(self.vocabulary.words[i] for i in np.argsort(-self.counts(), kind="stable"))

    def translating(self, source: "Text", numbers: np.ndarray | None = None) -> Self:
        """This text with sources: sentence i translates sentence `numbers[i]` of `source`, by default i."""
        if numbers is None and len(source) != len(self):
            raise InputError(f"there are {len(source)} sources for {len(self)} sentences; give one for each")
        return replace(self, sources=Sources(source, np.arange(len(self)) if numbers is None else numbers))

    def checked(self, path: FilePath) -> Self:
        """This text without its blank lines. If that leaves nothing, its file, `path`, is refused."""
        if not len(self.tokens):
            raise InputError(f"{path}: has no words; give a text with one sentence a line")
        return self.without_blanks()

    def without_blanks(self) -> Self:
        sources = self.sources and self.sources.take(self.lengths > 0)
        return type(self)(self.vocabulary, self.tokens, np.unique(self.offsets), sources)

    def part(self, sentences: slice) -> Self:
        """The consecutive sentences of a slice, which must have a start and a stop."""
        offsets = self.offsets[sentences.start : sentences.stop + 1]
        tokens, sources = self.tokens[offsets[0] : offsets[-1]], self.sources and self.sources.take(sentences)
        return type(self)(self.vocabulary, tokens, offsets - offsets[0], sources)

    def right_to_left(self) -> Self:
        """This text with each sentence's words in reverse order."""
        mirrors = np.repeat(self.offsets[:-1] + self.offsets[1:] - 1, self.lengths)
        return replace(self, tokens=self.tokens[mirrors - np.arange(len(self.tokens))])

    def compacted(self) -> Self:
        """This text with a vocabulary of only the words that occur, so that others cost nothing later."""
        used = np.flatnonzero(self.counts())
        words = [self.vocabulary.words[token] for token in used.tolist()]
        vocabulary, ids = Vocabulary(words), np.zeros(len(self.vocabulary), np.int32)
        ids[used] = vocabulary.ids(words)
        return self._renumbered(vocabulary, ids)

    def encoded(self, vocabulary: Vocabulary) -> Self:
        """The same sentences in another vocabulary's ids."""
        return self._renumbered(vocabulary, vocabulary.ids(self.vocabulary.words))

    def respelled(self, respell: Callable[[str], str]) -> Self:
        """Apply `respell` to every word, at the cost of one call for each distinct word."""
        words = [composed(respell(word)) for word in self.vocabulary.words]
        vocabulary = Vocabulary(words)
        return self._renumbered(vocabulary, vocabulary.ids(words))._unmarked()

    def with_words_split(self, split: Callable[[str], list[str]]) -> Self:
        """Each word becomes any number of words, at the cost of one call for each distinct word."""
        parts = [[word] if word in MARKERS else split(word) for word in self.vocabulary.words]
        words = list(chain.from_iterable(parts))
        vocabulary, counts = Vocabulary(words), np.array(list(map(len, parts)), np.int64)
        lengths = counts[self.tokens]
        tokens = vocabulary.ids(words)[ranges(offsets_of(counts)[self.tokens], lengths)]
        return type(self)(vocabulary, tokens, offsets_of(lengths)[self.offsets], self.sources)

    def _renumbered(self, vocabulary: Vocabulary, ids: np.ndarray) -> Self:
        return type(self)(vocabulary, ids[self.tokens], self.offsets, self.sources)

    def _unmarked(self) -> Self:
        """Drop <s> and </s> from the ends of sentences. Anywhere else they are unknown words."""
        filled = self.lengths > 0
        firsts, lasts = self.offsets[:-1][filled], self.offsets[1:][filled] - 1
        kept = np.ones(len(self.tokens), bool)
        kept[firsts[self.tokens[firsts] == START]] = False
        kept[lasts[self.tokens[lasts] == END]] = False
        tokens = self.tokens[kept]
        tokens[tokens <= END] = UNKNOWN
        return replace(self, tokens=tokens, offsets=offsets_of(kept)[self.offsets])


def _is_printable(sentences: list[str]) -> bool:
    """Whether they are strings whose only white space is the blank, so that Python splits them as we do."""
    return all(isinstance(sentence, str) and sentence.isprintable() for sentence in sentences)


def as_text(sentences: Text | Iterable[str], sources: Iterable[str] | None = None) -> Text:
    """A `Text` from one string, from several, or from a `Text`, with a source for each if given."""
    if not isinstance(sentences, Text):
        sentences = Text.of([sentences] if isinstance(sentences, str) else sentences)
    return sentences if sources is None else sentences.translating(as_text(sources))
