"""Training n-grams on the device, drawn afresh each epoch from weighted corpora (Schwenk 2006, section 3).

A bunch is some n-grams of one context that go into a batch together, and share a pass through the network.
Drawing an epoch costs a few sorts of its n-grams.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cslm.arrays.spans import distinct_spans
from cslm.neural.source import SourceBatch
from cslm.neural.weights import Shape, ranks_of
from cslm.text.ngrams import padded_tokens
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, UNKNOWN

_RARE_WORDS_HIDDEN = 0.5  # the share of their occurrences that <unk> replaces in an epoch
_FEWEST_BUNCHES = 32  # in a batch
_MOST_SHARING = 16  # n-grams that meet by chance; more would share one dropout mask, and lose digits in bf16


class Batch(NamedTuple):
    """N-gram i is `words[i]` after `contexts[rows[i]]`, all as ranks."""

    contexts: Tensor  # [contexts, order - 1]
    rows: Tensor  # [n-grams], ascending
    words: Tensor  # [n-grams]
    source: SourceBatch | None = None


class Sample(NamedTuple):
    """N-grams in batches. N-gram i is `words[i]` after the context at `context_starts[rows[i]]`."""

    context_ranks: Tensor  # [tokens]: the text, as contexts read it
    context_starts: Tensor  # [rows]
    rows: Tensor  # [n-grams], ascending
    words: Tensor  # [n-grams], as ranks
    bounds: list[int]  # the n-gram at which each batch starts, and where the last one ends
    row_bounds: list[int]  # the same for rows


class WeightedText(NamedTuple):
    """A training corpus."""

    text: Text
    weight: float = 1.0  # the share of its n-grams that an epoch uses; above 1 they repeat


def places_to_hide(counts: np.ndarray, tokens: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Some of the places in `tokens` of the rarest words, in random order. `counts` is by word id."""
    counts = np.where(np.arange(len(counts)) > END, counts, 0)
    is_rarest = counts == counts[counts > 0].min(initial=len(tokens))
    places = random.permutation(np.flatnonzero(is_rarest[tokens]))
    return places[: max(1, int(len(places) * _RARE_WORDS_HIDDEN))]


class Examples:
    """The n-grams of some corpora, less those whose word is beyond a short-list. Its length is an epoch's.

    All the text is one array of ranks, and an n-gram is known by the place where it starts in that array.

    Args:
        corpora: Texts in the network's vocabulary.
        shape: Gives the order, the direction of reading, and how many words are predicted.
        device: Where the text is kept and the batches are made.
    """

    def __init__(self, corpora: Sequence[WeightedText], shape: Shape, device: torch.device) -> None:
        text = Text.join([corpus.text for corpus in corpora])
        tokens, starts = padded_tokens(text.right_to_left() if shape.right_to_left else text, shape.order)
        self._tokens, self._counts = tokens, text.counts()
        self._device, self._order = device, shape.order
        self._ranks = self._on_device(ranks_of(tokens, shape.words)).long()  # [tokens]
        # At each n-gram's start, a number that it shares with all n-grams of the same context.
        _, numbers = distinct_spans(tokens, starts, starts + shape.order - 1)
        self._context_numbers = torch.empty(len(tokens), dtype=torch.int32, device=device)
        self._context_numbers[self._on_device(starts)] = self._on_device(numbers)
        self._unknown = int(ranks_of(np.array(UNKNOWN), shape.words))
        self._predicts_unknown = self._unknown < shape.outputs

        # For each corpus: the starts of its n-grams, and how many of them an epoch draws.
        ends = np.cumsum([len(corpus.text.tokens) + len(corpus.text) for corpus in corpora])
        parts = [self._on_device(part) for part in np.split(starts, ends[:-1])]
        self._starts = [part[self._targets(self._ranks, part) < shape.outputs] for part in parts]
        self.word_counts = sum(  # [outputs]: how often an epoch predicts each rank
            corpus.weight * self._targets(self._ranks, part).bincount(minlength=shape.outputs).cpu().numpy()
            for part, corpus in zip(self._starts, corpora, strict=True)
        )
        self._draws = [
            math.ceil(len(part) * corpus.weight) for part, corpus in zip(self._starts, corpora, strict=True)
        ]

    def __len__(self) -> int:
        return sum(self._draws)

    def in_order(self, batch_size: int) -> list[Batch]:
        """The batches of `sample_in_order`."""
        return list(self._batches(self.sample_in_order(batch_size)))

    def epoch(self, batches: int, random: np.random.Generator, bunch_size: int = 1) -> Iterator[Batch]:
        """The batches of a `sample` with these arguments, which is drawn when the first is asked for."""
        yield from self._batches(self.sample(batches, random, bunch_size))

    def sample_in_order(self, batch_size: int) -> Sample:
        """For validation, every n-gram that predicts a known word, in batches of up to `batch_size`."""
        starts = self._known_starts()
        rows = torch.arange(len(starts), device=self._device)
        bounds = [*range(0, len(starts), batch_size), len(starts)]
        return Sample(self._ranks, starts, rows, self._targets(self._ranks, starts), bounds, bounds)

    def sample(self, batches: int, random: np.random.Generator, bunch_size: int = 1) -> Sample:
        """A shuffled sample of the n-grams, drawn from each corpus by its weight.

        Args:
            batches: How many batches to cut it into. None exceeds its even share by a whole bunch.
            random: Decides the sample, its order, and which rare words <unk> replaces.
            bunch_size: The most n-grams in a bunch.
        """
        context_ranks, target_ranks = self._with_rare_words_hidden(random)
        starts, rows, ends = self._batched_sample(batches, random, bunch_size)
        context_starts = starts[torch.bincount(rows).cumsum(0) - 1]
        bounds, row_bounds = [0, *ends.tolist()], [0, *(rows[ends - 1] + 1).tolist()]
        return Sample(
            context_ranks, context_starts, rows, self._targets(target_ranks, starts), bounds, row_bounds
        )

    def _batches(self, sample: Sample) -> Iterator[Batch]:
        contexts = sample.context_ranks.unfold(0, self._order - 1, 1)  # [starts, order - 1], a view
        for (first_row, first), (end_row, end) in pairwise(
            zip(sample.row_bounds, sample.bounds, strict=True)
        ):
            own_contexts = contexts[sample.context_starts[first_row:end_row]]
            yield Batch(own_contexts, sample.rows[first:end] - first_row, sample.words[first:end])

    def _batched_sample(
        self, batches: int, random: np.random.Generator, bunch_size: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Where each n-gram starts, the ascending number of its context's row, and where each batch ends."""
        drawn = [
            starts[self._on_device(np.resize(random.permutation(len(starts)), draws))]
            for starts, draws in zip(self._starts, self._draws, strict=True)
        ]
        bunch_size = min(bunch_size, max(1, len(self) // (batches * _FEWEST_BUNCHES)))
        starts, bunches = self._in_bunches(torch.cat(drawn), bunch_size, random)
        # Each batch ends with the bunch in which its even share of the n-grams does.
        lasts = bunches[torch.arange(1, batches + 1, device=self._device) * len(self) // batches - 1]
        owners = torch.searchsorted(lasts, bunches)  # [n-grams]: the batch that each is in
        # Within a batch, equal contexts share a pass through the network, even if chance brought them there.
        keys = owners * len(self._tokens) + self._context_numbers[starts]
        order, rows = _sorted_runs(keys, max(bunch_size, _MOST_SHARING))
        return starts[order], rows, torch.bincount(owners, minlength=batches).cumsum(0)

    def _known_starts(self) -> Tensor:
        starts = torch.cat(self._starts)
        return starts[self._targets(self._ranks, starts) != self._unknown]

    def _with_rare_words_hidden(self, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The text's ranks as contexts and as targets, with <unk> for some of the rarest words.

        In contexts it replaces many, to learn what follows a rare word. As the word to predict it replaces
        one, so that it gets the probability of one rare word and not that of them all.
        """
        rare = self._on_device(places_to_hide(self._counts, self._tokens, random))
        context_ranks = self._ranks.index_fill(0, rare, self._unknown)
        return context_ranks, self._ranks.index_fill(0, rare[: int(self._predicts_unknown)], self._unknown)

    def _in_bunches(self, starts: Tensor, size: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The n-grams shuffled in bunches that share a context, and the ascending number of each one's bunch.

        The gradient is the same sum as ever, but the network runs once for each bunch.
        """
        starts = starts[self._on_device(random.permutation(len(starts)))]
        by_context, bunches = _sorted_runs(self._context_numbers[starts], size)
        new_numbers = self._on_device(random.permutation(int(bunches[-1]) + 1))
        bunches, shuffled = new_numbers[bunches].sort(stable=True)
        return starts[by_context[shuffled]], bunches

    def _targets(self, ranks: Tensor, starts: Tensor) -> Tensor:
        return ranks[starts + self._order - 1]

    def _on_device(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._device)


def _sorted_runs(keys: Tensor, longest: int) -> tuple[Tensor, Tensor]:
    """The order that sorts `keys`, and in that order each one's run: up to `longest` equal keys."""
    keys, order = keys.sort(stable=True)
    places = torch.arange(len(keys), device=keys.device) - torch.searchsorted(keys, keys)
    return order, (places % longest == 0).cumsum(0) - 1
