"""Sentences as flat arrays of word ids."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from cslm.errors import InputError
from cslm.files import FilePath
from cslm.spans import offsets_of, word_spans
from cslm.strings import Strings
from cslm.vocabulary import END, MARKERS, START, UNKNOWN, Vocabulary


@dataclass(frozen=True, eq=False)
class Text:
    """Sentence i is `tokens[offsets[i]:offsets[i + 1]]`, without <s> and </s>."""

    vocabulary: Vocabulary
    tokens: np.ndarray  # int32
    offsets: np.ndarray  # int64

    @classmethod
    def of(cls, sentences: Strings | Iterable[str]) -> Self:
        """Split sentences into words. The vocabulary is their own, in order of appearance."""
        lines = sentences if isinstance(sentences, Strings) else Strings.of(sentences)
        starts, ends, offsets = word_spans(lines.data, lines.starts, lines.ends)
        distinct, numbers = Strings(lines.data, starts, ends).distinct()
        words = list(distinct)
        vocabulary = Vocabulary(words)
        text = cls(vocabulary, vocabulary.ids(words)[numbers], offsets)
        return text._unmarked() if MARKERS[START] in words or MARKERS[END] in words else text

    @classmethod
    def read(cls, *paths: FilePath) -> Self:
        """The sentences of these files, one a line. Blank lines are no sentences."""
        texts = []
        for path in paths:
            text = cls.of(Strings.read(path))
            if not len(text.tokens):
                raise InputError(f"{path}: has no words; give a text with one sentence a line")
            texts.append(text.without_blanks())
        return cls.join(texts)

    @classmethod
    def join(cls, texts: Sequence[Self]) -> Self:
        vocabulary = Vocabulary(word for text in texts for word in text.vocabulary.words)
        tokens = np.concatenate([text.encoded(vocabulary).tokens for text in texts])
        return cls(vocabulary, tokens, offsets_of(np.concatenate([text.lengths for text in texts])))

    def __iter__(self) -> Iterator[str]:
        words = [self.vocabulary.words[token] for token in self.tokens.tolist()]
        return (" ".join(words[start:end]) for start, end in pairwise(self.offsets.tolist()))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def counts(self) -> np.ndarray:
        """How often each word of the vocabulary occurs."""
        return np.bincount(self.tokens, minlength=len(self.vocabulary))

    def vocabulary_by_frequency(self) -> Vocabulary:
        return Vocabulary(self.vocabulary.words[i] for i in np.argsort(-self.counts(), kind="stable"))

    def without_blanks(self) -> Self:
        return type(self)(self.vocabulary, self.tokens, np.unique(self.offsets))

    def without_last_blanks(self) -> Self:
        """Editors add blank lines at the end."""
        return self.part(slice(0, len(np.trim_zeros(self.lengths, "b")) or len(self)))

    def part(self, sentences: slice) -> Self:
        offsets = self.offsets[sentences.start : sentences.stop + 1]
        return type(self)(self.vocabulary, self.tokens[offsets[0] : offsets[-1]], offsets - offsets[0])

    def compacted(self) -> Self:
        """With only the words in use, so that later work costs nothing for the others."""
        used = np.flatnonzero(self.counts())
        words = [self.vocabulary.words[token] for token in used.tolist()]
        vocabulary, ids = Vocabulary(words), np.zeros(len(self.vocabulary), np.int32)
        ids[used] = vocabulary.ids(words)
        return type(self)(vocabulary, ids[self.tokens], self.offsets)

    def encoded(self, vocabulary: Vocabulary) -> Self:
        """The same sentences in another vocabulary's ids."""
        return type(self)(vocabulary, vocabulary.ids(self.vocabulary.words)[self.tokens], self.offsets)

    def respelled(self, respell: Callable[[str], str]) -> Self:
        """Apply `respell` to every word, at the cost of one call for each distinct word."""
        words = [respell(word) for word in self.vocabulary.words]
        vocabulary = Vocabulary(words)
        return type(self)(vocabulary, vocabulary.ids(words)[self.tokens], self.offsets)._unmarked()

    def _unmarked(self) -> Self:
        """Drop <s> and </s> from the ends of sentences. Anywhere else they are unknown words."""
        filled = self.lengths > 0
        firsts, lasts = self.offsets[:-1][filled], self.offsets[1:][filled] - 1
        kept = np.ones(len(self.tokens), bool)
        kept[firsts[self.tokens[firsts] == START]] = False
        kept[lasts[self.tokens[lasts] == END]] = False
        tokens = self.tokens[kept]
        tokens[tokens <= END] = UNKNOWN
        return type(self)(self.vocabulary, tokens, offsets_of(kept)[self.offsets])
