"""Training n-grams, drawn afresh each epoch from weighted corpora (Schwenk 2006, section 3).

An epoch is a sequence of pools, and only one is in memory. Each is made of small pieces from all over the
text, and its n-grams are shuffled. A short text is one pool, which is kept.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cslm.arrays.ragged import ranges
from cslm.arrays.spans import cut_by_budget, offsets_of
from cslm.neural.source import SourceBatch
from cslm.neural.weights import Shape, ranks_of
from cslm.text.corpus import BLOCK_TOKENS, Corpus
from cslm.text.vocabulary import END
from cslm.training.pool import Pool, Sample

# A token takes about 130 bytes while its pool is shuffled. A short text's networks leave more room for that.
POOL_TOKENS, SHORT_TEXT_TOKENS = 1 << 19, 1 << 20


class Batch(NamedTuple):
    """N-gram i is `words[i]` after `contexts[rows[i]]`, all as ranks."""

    contexts: Tensor  # [contexts, order - 1]
    rows: Tensor  # [n-grams], ascending
    words: Tensor  # [n-grams]
    source: SourceBatch | None = None


class WeightedCorpus(NamedTuple):
    """A training corpus."""

    corpus: Corpus
    weight: float = 1.0  # the share of its n-grams that an epoch uses; above 1 they repeat


class _DrawnPieces(NamedTuple):
    """An epoch's n-grams from `offsets[i]` to the next are the first ones of piece `numbers[i]`."""

    numbers: np.ndarray
    offsets: np.ndarray


class Examples:
    """The n-grams of some corpora, less those whose word is beyond a short-list. Its length is an epoch's.

    Args:
        corpora: In the network's vocabulary.
        shape: Gives the order, the direction of reading, and how many words are predicted.
        device: Where the pools are kept and the batches are made.
    """

    def __init__(self, corpora: Sequence[WeightedCorpus], shape: Shape, device: torch.device) -> None:
        self._corpus, self._shape, self._device = Corpus.join([each for each, _ in corpora]), shape, device
        self._counts = self._corpus.counts()
        # For each corpus: the n-grams of each piece, those of them all, and how many an epoch draws.
        self._piece_sizes = [_ngrams_of_pieces(corpus, shape) for corpus, _ in corpora]
        self._sizes = [int(sizes.sum()) for sizes in self._piece_sizes]
        self._draws = [math.ceil(size * each.weight) for size, each in zip(self._sizes, corpora, strict=True)]
        # With the words beyond a short-list, which take room in a pool too.
        drawn_tokens = sum(math.ceil(weight * (each.words + len(each))) for each, weight in corpora)
        self._is_short = max(drawn_tokens, self._corpus.words + len(self._corpus)) <= SHORT_TEXT_TOKENS
        self._pools = 1 if self._is_short else math.ceil(drawn_tokens / POOL_TOKENS)
        # [outputs]: how often an epoch predicts each rank, on average
        self.word_counts = np.sum([weight * counts_by_rank(each) for each, weight in corpora], 0)[
            : shape.outputs
        ]

    def __len__(self) -> int:
        return sum(self._draws)

    def in_order(self, batch_size: int) -> list[Batch]:
        """The batches of `sample_in_order`."""
        return list(self._batches(self.sample_in_order(batch_size)))

    def sample_in_order(self, batch_size: int) -> Sample:
        """For validation, every n-gram that predicts a known word, in batches of up to `batch_size`."""
        return self._whole.in_order(batch_size)

    def epoch(
        self, batches: int, random: np.random.Generator, bunch_size: int = 1, done: int = 0
    ) -> Iterator[Batch]:
        """The batches of `samples` with these arguments, but for the first `done`."""
        samples = self.samples(batches, random, bunch_size, done)
        for pool in self.pools(batches, done):
            yield from self._batches(next(samples), max(0, done - pool.start))

    def pools(self, batches: int, done: int = 0) -> list[range]:
        """The numbers of each pool's batches in an epoch of so many, without the pools that are `done`."""
        count = min(batches, self._pools)
        bounds = (number * batches // count for number in range(count + 1))
        return [range(first, end) for first, end in pairwise(bounds) if end > done]

    def samples(
        self, batches: int, random: np.random.Generator, bunch_size: int = 1, done: int = 0
    ) -> Iterator[Sample]:
        """A shuffled sample of each corpus by its weight, one of the `pools` at a time.

        Args:
            batches: How many batches to cut it all into. None exceeds its even share by a whole bunch.
            random: Decides the sample, its order, and which rare words <unk> replaces.
            bunch_size: The most n-grams in a bunch.
            done: How many of the batches are not wanted. Their pools are not even read.
        """
        if self._is_short:
            yield self._sample_of_whole(batches, random, bunch_size)
            return
        pieces, seed = self._drawn_pieces(random), int(random.integers(1 << 62))
        batch_with_unknown = int(random.integers(batches))
        for own in self.pools(batches, done):
            pool, drawn = self._pool_of(
                pieces, *(end * len(self) // batches for end in (own.start, own.stop))
            )
            random = np.random.default_rng([seed, own.start])
            ranks = pool.with_rare_words_hidden(self._counts, random, int(batch_with_unknown in own))
            sample = [pool.sample(ranks, drawn, len(own), random, bunch_size)]
            del pool, drawn, ranks  # nothing stays here while the caller trains
            yield sample.pop()

    @cached_property
    def _whole(self) -> Pool:
        return Pool(self._corpus.whole(), self._shape, self._device)

    def _sample_of_whole(self, batches: int, random: np.random.Generator, bunch_size: int) -> Sample:
        """The one sample of a short text, in which the corpora's weights choose n-grams and not pieces."""
        ranks = self._whole.with_rare_words_hidden(self._counts, random, 1)
        drawn = [
            first + np.resize(random.permutation(size), draws)
            for first, size, draws in zip(
                offsets_of(np.array(self._sizes)), self._sizes, self._draws, strict=False
            )
        ]
        return self._whole.sample(ranks, np.concatenate(drawn), batches, random, bunch_size)

    def _drawn_pieces(self, random: np.random.Generator) -> _DrawnPieces:
        """Each corpus's pieces, in random order and repeated until they make its share; and all shuffled."""
        numbers, sizes, first = [], [], 0
        for own_sizes, size, draws in zip(self._piece_sizes, self._sizes, self._draws, strict=True):
            own = np.tile(random.permutation(len(own_sizes)), math.ceil(draws / size))
            taken = np.diff(offsets_of(own_sizes[own]).clip(max=draws))
            numbers.append(first + own[taken > 0])
            sizes.append(taken[taken > 0])
            first += len(own_sizes)
        order = random.permutation(sum(map(len, numbers)))
        return _DrawnPieces(np.concatenate(numbers)[order], offsets_of(np.concatenate(sizes)[order]))

    def _pool_of(self, pieces: _DrawnPieces, first: int, end: int) -> tuple[Pool, np.ndarray]:
        """A pool that has an epoch's n-grams from `first` to `end`, and their places among its own."""
        taken = np.diff(pieces.offsets.clip(first, end))
        used = np.flatnonzero(taken)
        numbers, places = np.unique(pieces.numbers[used], return_inverse=True)
        starts = offsets_of(np.concatenate(self._piece_sizes)[numbers])[places]
        starts[0] += first - pieces.offsets[used[0]]  # the pool before had the rest of this piece
        return Pool(self._corpus.pieces(numbers), self._shape, self._device), ranges(starts, taken[used])

    def _batches(self, sample: Sample, done: int = 0) -> Iterator[Batch]:
        contexts = sample.context_ranks.unfold(0, self._shape.order - 1, 1)  # [starts, order - 1], a view
        bounds = zip(sample.row_bounds[done:], sample.bounds[done:], strict=True)
        for (first_row, first), (end_row, end) in pairwise(bounds):
            own_contexts = contexts[sample.context_starts[first_row:end_row]]
            yield Batch(own_contexts, sample.rows[first:end] - first_row, sample.words[first:end])


def counts_by_rank(corpus: Corpus) -> np.ndarray:
    """How often each word is predicted, </s> too, in the order of a network's ranks."""
    counts = corpus.counts()
    counts[END] = len(corpus)
    return np.roll(counts, -END)


def _ngrams_of_pieces(corpus: Corpus, shape: Shape) -> np.ndarray:
    """How many of each piece's words the network predicts."""
    sizes = corpus.piece_sizes()
    if shape.outputs >= shape.words - 1:  # all but <s>
        return sizes
    bounds = offsets_of(sizes)
    for run in cut_by_budget(bounds, BLOCK_TOKENS):
        text = corpus.pieces(np.arange(run.start, run.stop))
        is_left_out = np.insert(ranks_of(text.tokens, shape.words) >= shape.outputs, text.offsets[1:], False)
        sizes[run] -= np.add.reduceat(is_left_out, bounds[run] - bounds[run.start], dtype=np.int64)
    return sizes
