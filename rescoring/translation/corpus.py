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
from rescoring.lexicon.bitext import LONGEST_SIDE, usable_pairs
from rescoring.translation.alignment.hmm import align
from rescoring.translation.alignment.links import Links, read_links
from rescoring.translation.alignment.symmetrize import symmetrized
from rescoring.translation.recipe import SystemOptions
from rescoring.translation.tokens import Tokenizer
from rescoring.translation.word_maps import WordMap


class CorpusFiles(NamedTuple):
    """One pair of training files, with the user's links and tags for it."""

    source: FilePath
    target: FilePath
    alignment: FilePath | None = None
    tags: FilePath | None = None
    corpus: int = 0  # for a table of each corpus


def corpus_files(source: Files, target: Files, options: SystemOptions) -> list[CorpusFiles]:
    """Each pair of training files with its alignment and tags, and then the pairs that `options` add."""
    pairs, corpora = paired_files(source, target), len(paths_of(source))

    def one_for_each(key: str) -> Sequence[FilePath | None]:
        if (paths := paths_of(options.value_of(key) or ())) and len(paths) != len(pairs):
            raise InputError(f"{key}= has {len(paths)} files, for {len(pairs)} targets; give one for each")
        return paths or [None] * len(pairs)

    links, tags = one_for_each("train.alignment"), one_for_each("train.tags")
    files = [CorpusFiles(*pair, links[at], tags[at], at % corpora) for at, pair in enumerate(pairs)]
    if options.added_source and options.added_refs:
        files += [CorpusFiles(options.added_source, path) for path in paths_of(options.added_refs)]
    return files


class CorpusPairs(NamedTuple):
    """The usable sentence pairs of two files."""

    bitext: Bitext
    links: Links | None  # the user's
    tags: Text  # one for each target word: the user's, or the words themselves
    corpus: int
    skipped: int

    @classmethod
    def read(
        cls, files: CorpusFiles, source: Tokenizer, target: Tokenizer, has_ids: bool | None = None
    ) -> Self:
        """Read and tokenise the files. Pairs with an empty or overlong side are skipped."""
        if (files.alignment or files.tags) and source.scheme != "none":
            raise InputError(
                f"{files.alignment or files.tags}: refers to words that tokenising would change; "
                "give tokenised text, and tokenize=none"
            )
        sources, targets = read_pairs(files.source, files.target, has_ids)
        whole = Bitext(source.text(sources), target.text(targets))
        sides, paths = (whole.source, whole.target), (files.source, files.target)
        kept, pairs = usable_pairs(sides, paths, LONGEST_SIDE), paired_lines(sides, paths)
        links = None
        if files.alignment:
            links = read_links(files.alignment, whole.part(slice(0, pairs))).of_pairs(kept)
        bitext = whole.take(kept)
        tags = _read_tags(files.tags, bitext.target, kept) if files.tags else bitext.target
        return cls(bitext, links, tags, files.corpus, pairs - len(kept))

    def take(self, pairs: np.ndarray) -> Self:
        """Only the pairs with these numbers."""
        links = None if self.links is None else self.links.of_pairs(pairs)
        return self._replace(bitext=self.bitext.take(pairs), links=links, tags=sentences_of(self.tags, pairs))


def _read_tags(path: FilePath, target: Text, kept: np.ndarray) -> Text:
    tags = Tokenizer().text(Strings.read(path))
    lengths = np.pad(tags.lengths, (0, kept[-1] + 1))[kept]
    if (is_wrong := lengths != target.lengths).any():
        row = is_wrong.argmax()
        raise InputError(
            f"{path}:{kept[row] + 1}: has {lengths[row]} tags, for {target.lengths[row]} target words; "
            "give one for each word"
        )
    return sentences_of(tags, kept)


@dataclass(frozen=True, eq=False)
class AlignedText:
    """All the training pairs, with their word alignment in each direction."""

    bitext: Bitext
    direct: Links  # a user's own alignment stands for both directions
    inverse: Links
    tags: Text
    corpora: np.ndarray  # each pair's

    @classmethod
    def of(cls, parts: Sequence[CorpusPairs], lowercase: bool, threads: int | None) -> Self:
        """Join the parts, and align those that have no links. `lowercase` makes the aligner ignore case."""
        bitext, sizes = Bitext.join([part.bitext for part in parts]), [len(part.bitext) for part in parts]
        found: tuple[Links, ...] = ()
        if any(part.links is None for part in parts):
            folded = Bitext(*map(WordMap(lowercase).applied, (bitext.source, bitext.target)))
            found = align(folded, train_model1(folded), threads)
        pairs = np.split(np.arange(len(bitext)), offsets_of(np.array(sizes))[1:-1])

        def joined(side: int) -> Links:
            owners = zip(parts, pairs, strict=True)
            return Links.join([part.links or found[side].of_pairs(own) for part, own in owners])

        tags, corpora = Text.join([part.tags for part in parts]), [part.corpus for part in parts]
        return cls(bitext, joined(0), joined(1), tags, np.repeat(corpora, sizes))

    @cached_property
    def model1(self) -> Lexicon:
        return train_model1(self.bitext)

    def links(self, heuristic: str) -> Links:
        """The two directions, symmetrised by the heuristic of this name."""
        return symmetrized(self.direct, self.inverse, self.bitext, heuristic)

    def by_corpus(self) -> list[Self]:
        """A text for each source file of the training set."""
        return [self._take(np.flatnonzero(self.corpora == corpus)) for corpus in np.unique(self.corpora)]

    def _take(self, pairs: np.ndarray) -> Self:
        links = self.direct.of_pairs(pairs), self.inverse.of_pairs(pairs)
        tags = sentences_of(self.tags, pairs)
        return type(self)(self.bitext.take(pairs), *links, tags, self.corpora[pairs])
