"""A text of any length, encoded once on disk. Memory holds its vocabulary, and one block at a time."""

import hashlib
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.spans import cut_by_budget, offsets_of
from cslm.disk.files import FilePath, Files
from cslm.text.bitexts import read_texts, text_paths
from cslm.text.files.streaming import StreamedSentences
from cslm.text.matching import sampling_step
from cslm.text.selections import sentences_of
from cslm.text.sentences import Sources, Text
from cslm.text.spelling import MARKERS
from cslm.text.token_file import TokenFile
from cslm.text.units import Units
from cslm.text.vocabulary import END, Vocabulary

BLOCK_TOKENS = 1 << 20


class _Part(NamedTuple):
    file: TokenFile
    ids: np.ndarray  # in the corpus's vocabulary, of each id in the file


@dataclass(frozen=True, eq=False)
class Corpus:
    """Like a `Text`, but read in blocks or pieces. Other ids or another direction cost no new file.

    It can be sent to a process, and lasts as long as the folder that it was written to.
    """

    vocabulary: Vocabulary
    parts: tuple[_Part, ...]
    sources: Sources | None = None  # which are held in memory
    is_reversed: bool = False

    @classmethod
    def read(cls, path: FilePath, folder: Path, has_ids: bool | None = None) -> Self:
        """The sentences that `Text.read` finds in the file `path`, stored in `folder`."""
        with ExitStack() as cleanup:
            parts = StreamedSentences(path, has_ids, cleanup, folder).parts()
            corpus = cls._written((Text.of(lines).without_blanks() for lines in parts), folder)
        if not len(corpus):
            Text.of([]).checked(path)  # which refuses it
        return corpus

    @classmethod
    def of(cls, text: Text) -> Self:
        """A text that is in memory, and stays there."""
        return cls._written([text], None)

    @classmethod
    def join(cls, corpora: Sequence[Self]) -> Self:
        """The corpora end to end, in one vocabulary. They keep their sources only if all have some."""
        assert not any(corpus.is_reversed for corpus in corpora)
        if len(corpora) == 1:
            return corpora[0]
        vocabulary = Vocabulary(word for corpus in corpora for word in corpus.vocabulary.words)
        parts = tuple(part for corpus in corpora for part in corpus.encoded(vocabulary).parts)
        sources = [corpus.sources for corpus in corpora if corpus.sources]
        return cls(vocabulary, parts, Sources.join(sources) if len(sources) == len(corpora) else None)

    @classmethod
    def _written(cls, blocks: Iterable[Text], folder: Path | None) -> Self:
        file, vocabulary, sources = TokenFile.write(blocks, folder)
        return cls(vocabulary, (_Part(file, np.arange(len(vocabulary), dtype=np.int32)),), sources)

    def __len__(self) -> int:
        """How many sentences there are."""
        return sum(int(file.counts[END]) for file, _ in self.parts)

    @property
    def words(self) -> int:
        """How many running words there are, without </s>."""
        return sum(int(file.bounds[-1]) for file, _ in self.parts) - len(self)

    def counts(self) -> np.ndarray:
        """How often each word of the vocabulary occurs. As in a `Text`, <s> and </s> never do."""
        counts = np.zeros(len(self.vocabulary), np.int64)
        for file, ids in self.parts:
            np.add.at(counts, ids, file.counts)
        counts[END] = 0
        return counts

    def digest(self) -> str:
        """A checksum of the vocabulary, the sentences and any sources."""
        digest = hashlib.sha256("\n".join(self.vocabulary.words).encode() + bytes([self.is_reversed]))
        for file, ids in self.parts:
            digest.update(file.digest + ids.tobytes())
        if self.sources:
            digest.update(self.of(self.sources.text).digest().encode() + self.sources.numbers.tobytes())
        return digest.hexdigest()

    def encoded(self, vocabulary: Vocabulary) -> Self:
        """The same sentences in another vocabulary's ids, with <unk> for the words that it lacks."""
        if vocabulary is self.vocabulary:
            return self
        new_ids = vocabulary.ids(self.vocabulary.words)
        parts = tuple(_Part(file, new_ids[ids]) for file, ids in self.parts)
        return replace(self, vocabulary=vocabulary, parts=parts)

    def by_frequency(self, size: int | None = None, kept: Container[str] = ()) -> Self:
        """With the commonest words first. Those beyond any `size` become <unk>, unless they are `kept`."""
        order = len(MARKERS) + np.argsort(-self.counts()[len(MARKERS) :], kind="stable")
        words = list(map(self.vocabulary.words.__getitem__, order.tolist()))
        if size is not None:
            words[size:] = filter(kept.__contains__, words[size:])
        return self.encoded(Vocabulary(words))

    def right_to_left(self) -> Self:
        """With each sentence's words in reverse order."""
        return replace(self, is_reversed=not self.is_reversed)

    def in_units(self, units: Units, known: Vocabulary | None = None) -> Self:
        """The corpus under these switches. The arguments are those of `Units.applied`."""
        return self.rewritten(partial(units.applied, known=known)) if units.switches_on else self

    def rewritten(self, change: Callable[[Text], Text]) -> Self:
        """A new corpus beside this one, of what `change` makes of each block in turn."""
        folders = (file.content.parent for file, _ in self.parts if isinstance(file.content, Path))
        return self._written((change(block.compacted()) for block in self.blocks()), next(folders, None))

    def blocks(self, tokens: int = BLOCK_TOKENS) -> Iterator[Text]:
        """The sentences in their order, in texts of up to about so many `tokens`, counting each </s>."""
        done = 0
        for file, ids in self.parts:
            for pieces in cut_by_budget(file.bounds, tokens):
                block = self._text_of(ids[file.read(file.bounds[[pieces.start]], file.bounds[[pieces.stop]])])
                yield replace(
                    block, sources=self.sources and self.sources.take(slice(done, done + len(block)))
                )
                done += len(block)

    def piece_sizes(self) -> np.ndarray:
        """The tokens of each piece, counting each </s>. A piece is a few consecutive sentences."""
        return np.concatenate([np.diff(file.bounds) for file, _ in self.parts])

    def pieces(self, numbers: np.ndarray) -> Text:
        """The sentences of the pieces with these ascending `numbers`, without their sources."""
        tokens = []
        for file, ids in self.parts:
            own = numbers[(numbers >= 0) & (numbers < len(file.bounds) - 1)]
            tokens.append(ids[file.read(file.bounds[own], file.bounds[own + 1])])
            numbers = numbers - (len(file.bounds) - 1)
        return self._text_of(np.concatenate(tokens))

    def whole(self) -> Text:
        """All of it, in memory."""
        return replace(self.pieces(np.arange(len(self.piece_sizes()))), sources=self.sources)

    def sample(self) -> Text:
        """The sentences that `sample_of` would take from the whole text, without their sources."""
        step, done, samples = sampling_step(len(self)), 0, []
        if step == 1:
            return replace(self.whole(), sources=None)
        for block in self.blocks():
            samples.append(sentences_of(block, np.arange(-done % step, len(block), step)))
            done += len(block)
        tokens = np.concatenate([each.tokens for each in samples])
        offsets = offsets_of(np.concatenate([each.lengths for each in samples]))
        return Text(self.vocabulary, tokens, offsets).compacted()

    def _text_of(self, tokens: np.ndarray) -> Text:
        """The text of `tokens` that have </s> after each sentence."""
        is_end = tokens == END
        ends = np.flatnonzero(is_end)
        text = Text(self.vocabulary, tokens[~is_end], np.concatenate([[0], ends - np.arange(len(ends))]))
        return text.right_to_left() if self.is_reversed else text


def read_corpora(
    paths: Files, folder: Path, sources: Files | None = None, has_ids: bool | None = None
) -> list[Corpus]:
    """Like `read_texts`, into `folder`. Sentences with sources are paired in memory, and stay there."""
    if sources:
        return list(map(Corpus.of, read_texts(paths, sources, has_ids)))
    return [Corpus.read(path, folder, has_ids) for path in text_paths(paths)]
