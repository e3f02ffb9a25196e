"""Training n-grams on the device, drawn afresh each epoch from weighted corpora (Schwenk 2006, section 3)."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cslm.arrays.spans import distinct_spans
from cslm.neural.network import Shape, ranks_of
from cslm.neural.source import SourceBatch
from cslm.text.ngrams import padded
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, UNKNOWN

_RARE_WORDS_HIDDEN = 0.5
_FEWEST_BUNCHES = 32  # in a batch
_MOST_SHARING = 16  # n-grams that meet by chance; more would share one dropout mask, and lose digits in bf16


class Batch(NamedTuple):
    """N-gram i is `words[i]` after `contexts[rows[i]]`, all as ranks."""

    contexts: Tensor  # [contexts, order - 1]
    rows: Tensor  # ascending
    words: Tensor
    source: SourceBatch | None = None


class WeightedText(NamedTuple):
    text: Text
    weight: float = 1.0  # the share of its n-grams that an epoch uses; above 1 they repeat


def rarest(counts: np.ndarray, tokens: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Some of the places of the rarest words, in random order."""
    counts = np.where(np.arange(len(counts)) > END, counts, 0)
    places = random.permutation(
        np.flatnonzero((counts == counts[counts > 0].min(initial=len(tokens)))[tokens])
    )
    return places[: max(1, int(len(places) * _RARE_WORDS_HIDDEN))]


class Examples:
    """The n-grams of corpora that share the network's vocabulary, less those it does not predict."""

    def __init__(self, corpora: Sequence[WeightedText], shape: Shape, device: torch.device) -> None:
        text = Text.join([corpus.text for corpus in corpora])
        tokens, starts = padded(text.right_to_left() if shape.right_to_left else text, shape.order)
        self._device = device
        self._order = shape.order
        self._ranks = self._on_device(ranks_of(tokens, shape.words)).long()
        _, numbers = distinct_spans(tokens, starts, starts + shape.order - 1)
        self._context_numbers = torch.empty(len(tokens), dtype=torch.int32, device=device)
        self._context_numbers[self._on_device(starts)] = self._on_device(numbers)
        self.unknown = int(ranks_of(np.array(UNKNOWN), shape.words))
        self._predicts_unknown = self.unknown < shape.outputs

        ends = np.cumsum([len(corpus.text.tokens) + len(corpus.text) for corpus in corpora])
        parts = [torch.from_numpy(part).to(device) for part in np.split(starts, ends[:-1])]
        self._starts = [part[self._words(self._ranks, part) < shape.outputs] for part in parts]
        self._draws = [
            math.ceil(len(part) * corpus.weight) for part, corpus in zip(self._starts, corpora, strict=True)
        ]

        self._tokens, self._counts = tokens, text.counts()

    def __len__(self) -> int:
        return sum(self._draws)

    def in_order(self, batch_size: int) -> list[Batch]:
        """Every n-gram that predicts a known word, for validation."""
        return [
            self._single(part, self._ranks, self._ranks) for part in self._known_starts().split(batch_size)
        ]

    def epoch(self, batches: int, random: np.random.Generator, bunch: int = 1) -> Iterator[Batch]:
        """A shuffled sample."""
        seen, predicted = self._with_rare_words_hidden(random)
        starts, rows, ends = self._batched_sample(batches, random, bunch)
        contexts = seen.unfold(0, self._order - 1, 1)
        context_starts, words = starts[torch.bincount(rows).cumsum(0) - 1], self._words(predicted, starts)
        del starts, predicted  # a generator would hold them for the whole epoch
        bounds = zip([0, *(rows[ends - 1] + 1).tolist()], [0, *ends.tolist()], strict=True)
        for (first, start), (stop, end) in pairwise(bounds):
            yield Batch(contexts[context_starts[first:stop]], rows[start:end] - first, words[start:end])

    def _batched_sample(
        self, batches: int, random: np.random.Generator, bunch: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Where each n-gram starts, the ascending number of its context's row, and where each batch ends."""
        drawn = [
            starts[self._on_device(np.resize(random.permutation(len(starts)), draws))]
            for starts, draws in zip(self._starts, self._draws, strict=True)
        ]
        bunch = min(bunch, max(1, len(self) // (batches * _FEWEST_BUNCHES)))
        starts, bunches = self._in_bunches(torch.cat(drawn), bunch, random)
        # Each batch ends with the bunch in which its even share of the n-grams does.
        lasts = bunches[torch.arange(1, batches + 1, device=self._device) * len(self) // batches - 1]
        owners = torch.searchsorted(lasts, bunches)
        # Within a batch, equal contexts share a pass through the network, even if chance brought them there.
        keys = owners * len(self._tokens) + self._context_numbers[starts]
        order, rows = _runs(keys, max(bunch, _MOST_SHARING))
        return starts[order], rows, torch.bincount(owners, minlength=batches).cumsum(0)

    def _known_starts(self) -> Tensor:
        starts = torch.cat(self._starts)
        return starts[self._words(self._ranks, starts) != self.unknown]

    def _single(self, starts: Tensor, seen: Tensor, predicted: Tensor) -> Batch:
        """With a context for each n-gram."""
        rows = torch.arange(len(starts), device=self._device)
        return Batch(seen.unfold(0, self._order - 1, 1)[starts], rows, self._words(predicted, starts))

    def _with_rare_words_hidden(self, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The ranks for contexts, and those to predict, with <unk> for some of the rarest words.

        In contexts it replaces many, to learn what follows a rare word. As the word to predict it replaces
        one, so that it gets the probability of one rare word and not that of them all.
        """
        rare = self._on_device(rarest(self._counts, self._tokens, random))
        seen = self._ranks.index_fill(0, rare, self.unknown)
        return seen, self._ranks.index_fill(0, rare[: int(self._predicts_unknown)], self.unknown)

    def _in_bunches(self, starts: Tensor, size: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The n-grams shuffled in bunches that share a context, and the ascending number of each one's bunch.

        The gradient is the same sum as ever, but the network runs once for each bunch.
        """
        starts = starts[self._on_device(random.permutation(len(starts)))]
        by_context, bunches = _runs(self._context_numbers[starts], size)
        new_numbers = self._on_device(random.permutation(int(bunches[-1]) + 1))
        bunches, shuffled = new_numbers[bunches].sort(stable=True)
        return starts[by_context[shuffled]], bunches

    def _words(self, ranks: Tensor, starts: Tensor) -> Tensor:
        return ranks[starts + self._order - 1]

    def _on_device(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._device)


def _runs(keys: Tensor, longest: int) -> tuple[Tensor, Tensor]:
    """The order that sorts the keys, and for each in that order the number of its run of equal ones."""
    keys, order = keys.sort(stable=True)
    places = torch.arange(len(keys), device=keys.device) - torch.searchsorted(keys, keys)
    return order, (places % longest == 0).cumsum(0) - 1
