"""A system's training text: read, tokenised, cleaned and aligned."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.spans import offsets_of
from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath, Files, paths_of
from cslm.errors import InputError
from cslm.text.bitexts import paired_files, paired_lines, read_pairs
from cslm.text.selections import sentences_of
from cslm.text.sentences import Text
from rescoring.lexicon import Bitext, Lexicon, train_model1
from rescoring.lexicon.bitext import LONGEST, usable_pairs
from rescoring.translation.alignment import Links, align, read_links, symmetrized
from rescoring.translation.tokens import Tokenizer
from rescoring.translation.word_maps import WordMap


class CorpusFiles(NamedTuple):
    source: FilePath
    target: FilePath
    alignment: FilePath | None = None
    tags: FilePath | None = None
    corpus: int = 0  # for a table of each corpus


def corpus_files(source: Files, target: Files, alignment: Files, tags: Files) -> list[CorpusFiles]:
    pairs, extras = paired_files(source, target), {"alignment": paths_of(alignment), "tags": paths_of(tags)}
    for key, paths in extras.items():
        if len(paths) not in (0, len(pairs)):
            raise InputError(
                f"train.{key}= has {len(paths)} files, for {len(pairs)} targets; give one for each"
            )
    links, labels = (dict(enumerate(paths)) for paths in extras.values())
    corpora = len(paths_of(source))
    return [CorpusFiles(*pair, links.get(at), labels.get(at), at % corpora) for at, pair in enumerate(pairs)]


class Part(NamedTuple):
    """The usable pairs of two files."""

    bitext: Bitext
    links: Links | None  # the user's
    tags: Text  # one for each target word: the user's, or the words themselves
    corpus: int
    skipped: int

    @classmethod
    def read(
        cls, files: CorpusFiles, source: Tokenizer, target: Tokenizer, has_ids: bool | None = None
    ) -> Self:
        if (files.alignment or files.tags) and source.scheme != "none":
            raise InputError(
                f"{files.alignment or files.tags}: refers to words that tokenising would change; "
                "give tokenised text, and tokenize=none"
            )
        sources, targets = read_pairs(files.source, files.target, has_ids)
        whole = Bitext(source.text(sources), target.text(targets))
        sides, paths = (whole.source, whole.target), (files.source, files.target)
        kept, pairs = usable_pairs(sides, paths, LONGEST), paired_lines(sides, paths)
        links = (
            read_links(files.alignment, whole.part(slice(0, pairs))).of_pairs(kept)
            if files.alignment
            else None
        )
        bitext = whole.take(kept)
        tags = _read_tags(files.tags, bitext.target, kept) if files.tags else bitext.target
        return cls(bitext, links, tags, files.corpus, pairs - len(kept))


def _read_tags(path: FilePath, target: Text, kept: np.ndarray) -> Text:
    tags = Tokenizer().text(Strings.read(path))
    lengths = np.pad(tags.lengths, (0, kept[-1] + 1))[kept]
    for row in np.flatnonzero(lengths != target.lengths)[:1]:
        raise InputError(
            f"{path}:{kept[row] + 1}: has {lengths[row]} tags, for {target.lengths[row]} target words; "
            "give one for each word"
        )
    return sentences_of(tags, kept)


@dataclass(frozen=True, eq=False)
class AlignedText:
    bitext: Bitext
    direct: Links  # a user's own alignment stands for both directions
    inverse: Links
    tags: Text
    corpora: np.ndarray  # each pair's

    @classmethod
    def of(cls, parts: Sequence[Part], lowercase: bool, threads: int | None) -> Self:
        bitext, sizes = Bitext.join([part.bitext for part in parts]), [len(part.bitext) for part in parts]
        found: tuple[Links, ...] = ()
        if any(part.links is None for part in parts):
            folded = Bitext(*map(WordMap(lowercase).applied, (bitext.source, bitext.target)))
            found = align(folded, train_model1(folded), threads)
        pairs = np.split(np.arange(len(bitext)), offsets_of(np.array(sizes))[1:-1])
        direct, inverse = (
            Links.join(
                [part.links or found[side].of_pairs(own) for part, own in zip(parts, pairs, strict=True)]
            )
            for side in range(2)
        )
        tags, corpora = Text.join([part.tags for part in parts]), [part.corpus for part in parts]
        return cls(bitext, direct, inverse, tags, np.repeat(corpora, sizes))

    @cached_property
    def model1(self) -> Lexicon:
        return train_model1(self.bitext)

    def links(self, heuristic: str) -> Links:
        return symmetrized(self.direct, self.inverse, self.bitext, heuristic)

    def by_corpus(self) -> list[Self]:
        return [self._take(np.flatnonzero(self.corpora == corpus)) for corpus in np.unique(self.corpora)]

    def _take(self, pairs: np.ndarray) -> Self:
        links = self.direct.of_pairs(pairs), self.inverse.of_pairs(pairs)
        return type(self)(
            self.bitext.take(pairs), *links, sentences_of(self.tags, pairs), self.corpora[pairs]
        )
