"""Phrase pairs and their probabilities, in arrays that can stay on disk.

The source phrases form a trie in one sorted array: node n + 1 has the key `keys[n]`, which is its parent
times the vocabulary's size, plus its last word. Node 0 is the empty phrase. A lookup is a binary search.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.ragged import distinct_rows, ranges, row_numbers
from cslm.arrays.spans import offsets_of
from cslm.text.selections import distinct_sentences, sentences_of
from cslm.text.sentences import Text
from cslm.text.vocabulary import Vocabulary
from rescoring.speech.formats.fields import LEAST_LOG

_ARRAYS = ("keys", "offsets", "target_tokens", "target_offsets", "probs")
_OPTIONAL_ARRAYS = ("links", "counts")


class Pairs(NamedTuple):
    """The phrase pairs that a table has for some source phrases, in the order of those phrases."""

    phrases: np.ndarray  # which of them each pair translates
    targets: Text
    scores: np.ndarray  # [pairs, scores], natural logs

    def take(self, rows: np.ndarray) -> "Pairs":
        return Pairs(self.phrases[rows], sentences_of(self.targets, rows), self.scores[rows])

    @staticmethod
    def join(parts: Sequence["Pairs"]) -> "Pairs":
        phrases, targets, scores = zip(*parts, strict=True)
        return Pairs(np.concatenate(phrases), Text.join(targets), np.concatenate(scores))

    def compacted(self) -> "Pairs":
        return self._replace(targets=self.targets.compacted())

    def shared_with(self, other: "Pairs") -> tuple[np.ndarray, np.ndarray]:
        """The rows here whose phrase and target `other` has too, and the first such row there."""
        _, targets = distinct_sentences(Text.join([self.targets, other.targets]))
        _, numbers = distinct_rows(np.column_stack([np.append(self.phrases, other.phrases), targets]))
        own, others = np.split(numbers, [len(self.phrases)])
        places = np.full(len(numbers), -1)
        places[others[::-1]] = np.arange(len(others))[::-1]
        rows = np.flatnonzero(places[own] >= 0)
        return rows, places[own[rows]]


@dataclass(frozen=True, eq=False)
class PairTable:
    """A phrase table or a reordering table. Node n has the pairs from `offsets[n]` to the next."""

    source_words: Vocabulary
    keys: np.ndarray  # int64
    offsets: np.ndarray  # int64
    targets: Text
    probs: np.ndarray  # float32 [pairs, scores]
    # Kept only to be written in Moses's form:
    links: np.ndarray | None = None  # uint8 [pairs, 8]: bit i of item j links source word i to target word j
    counts: np.ndarray | None = None  # int32 [pairs, 3]: of the target, the source and the pair

    @classmethod
    def of(cls, sources: Text, targets: Text, probs: np.ndarray, **extras: np.ndarray) -> Self:
        """Build a table of each pair's two phrases and probabilities. `extras` are `links` and `counts`."""
        nodes, lengths, levels, size = np.zeros(len(sources), np.int64), sources.lengths, [], 1
        for position in range(lengths.max(initial=1)):
            longer = np.flatnonzero(lengths > position)
            words = sources.tokens[sources.offsets[longer] + position]
            keys = nodes[longer] * len(sources.vocabulary) + words
            level, places = np.unique(keys, return_inverse=True)
            nodes[longer] = size + places
            levels.append(level)
            size += len(level)
        order = np.argsort(nodes, kind="stable")
        return cls(
            sources.vocabulary,
            np.concatenate(levels),
            offsets_of(np.bincount(nodes, minlength=size)),
            sentences_of(targets, order),
            probs[order].astype(np.float32),
            **{name: array[order] for name, array in extras.items()},
        )

    def __len__(self) -> int:
        return len(self.probs)

    @property
    def width(self) -> int:
        """How many scores each pair has."""
        return self.probs.shape[1]

    def lookup(self, phrases: Text) -> Pairs:
        """Every translation of each of these source phrases."""
        found, nodes = self._nodes(phrases.encoded(self.source_words))
        counts = self.offsets[nodes + 1] - self.offsets[nodes]
        entries = ranges(self.offsets[nodes], counts)
        targets = sentences_of(self.targets, entries)
        with np.errstate(divide="ignore"):
            scores = np.log(self.probs[entries], dtype=np.float64).clip(LEAST_LOG)
        return Pairs(np.repeat(found, counts), targets, scores).compacted()

    def beginnings(self, phrases: Text) -> np.ndarray:
        """The numbers of those phrases with which some source phrase of the table starts."""
        return self._nodes(phrases.encoded(self.source_words))[0]

    def sources(self) -> Text:
        """Each pair's source phrase."""
        parents, words = np.divmod(np.append(0, self.keys), len(self.source_words))
        nodes, columns = row_numbers(self.offsets), []
        while nodes.any():
            columns.append(np.where(nodes > 0, words[nodes], -1).astype(np.int32))
            nodes = parents[nodes]
        matrix = np.array(columns[::-1], np.int32).reshape(len(columns), len(self)).T
        return Text(self.source_words, matrix[matrix >= 0], offsets_of((matrix >= 0).sum(axis=1)))

    def _nodes(self, phrases: Text) -> tuple[np.ndarray, np.ndarray]:
        """The phrases that the trie has, and their nodes."""
        nodes, lengths = np.zeros(len(phrases), np.int64), phrases.lengths
        alive = np.arange(len(phrases) if len(self.keys) else 0)
        for position in range(lengths.max(initial=0)):
            alive = alive[(lengths[alive] > position) & (nodes[alive] >= 0)]
            keys = nodes[alive] * len(self.source_words) + phrases.tokens[phrases.offsets[alive] + position]
            places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
            nodes[alive] = np.where(self.keys[places] == keys, places + 1, -1)
        found = np.flatnonzero(nodes > 0)
        return found, nodes[found]


def write_table(table: PairTable, folder: Path, stem: str) -> None:
    """Write the table's vocabularies and arrays, as files whose names start with `stem`."""
    table.source_words.write(folder / f"{stem}.source.txt")
    table.targets.vocabulary.write(folder / f"{stem}.target.txt")
    arrays = (table.keys, table.offsets, table.targets.tokens, table.targets.offsets, table.probs)
    for name, array in zip(_ARRAYS + _OPTIONAL_ARRAYS, (*arrays, table.links, table.counts), strict=True):
        if array is not None:
            np.save(folder / f"{stem}.{name}.npy", array)


def read_table(folder: Path, stem: str) -> PairTable:
    """Open what `write_table` wrote. The arrays are mapped into memory, not read."""

    def mapped(name: str) -> np.ndarray:
        return np.asarray(np.load(folder / f"{stem}.{name}.npy", mmap_mode="r"))

    keys, offsets, tokens, target_offsets, probs = map(mapped, _ARRAYS)
    extras = {name: mapped(name) for name in _OPTIONAL_ARRAYS if (folder / f"{stem}.{name}.npy").exists()}
    targets = Text(Vocabulary.read(folder / f"{stem}.target.txt"), tokens, target_offsets)
    return PairTable(Vocabulary.read(folder / f"{stem}.source.txt"), keys, offsets, targets, probs, **extras)
