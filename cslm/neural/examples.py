"""Training n-grams on the device, drawn afresh each epoch from weighted corpora (Schwenk 2006, section 3)."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cslm.neural.network import Shape, ranks_of
from cslm.ngrams import padded
from cslm.text import Text
from cslm.vocabulary import END, UNKNOWN

Batch = tuple[Tensor, Tensor]  # contexts [batch, order - 1] and words [batch], as ranks

_RARE_WORDS_HIDDEN = 0.5


class Corpus(NamedTuple):
    text: Text
    weight: float = 1.0  # the share of its n-grams that an epoch uses; above 1 they repeat


class Examples:
    """The n-grams of corpora that share the network's vocabulary, less those it does not predict."""

    def __init__(self, corpora: Sequence[Corpus], shape: Shape, device: torch.device) -> None:
        text = Text.join([corpus.text for corpus in corpora])
        tokens, starts = padded(text, shape.order)
        self._device = device
        self._order = shape.order
        self._ranks = self._on_device(ranks_of(tokens, shape.words)).long()
        self.unknown = int(ranks_of(np.array(UNKNOWN), shape.words))
        self._predicts_unknown = self.unknown < shape.outputs

        ends = np.cumsum([len(corpus.text.tokens) + len(corpus.text) for corpus in corpora])
        parts = [torch.from_numpy(part).to(device) for part in np.split(starts, ends[:-1])]
        self._starts = [part[self._words(self._ranks, part) < shape.outputs] for part in parts]
        self._draws = [
            math.ceil(len(part) * corpus.weight) for part, corpus in zip(self._starts, corpora, strict=True)
        ]

        counts = text.counts()
        counts[: END + 1] = 0
        is_rare = counts == counts[counts > 0].min(initial=len(tokens))
        self._rare_places = np.flatnonzero(is_rare[tokens])

    def __len__(self) -> int:
        return sum(self._draws)

    def in_order(self, batch_size: int) -> list[Batch]:
        """Every n-gram that predicts a known word, for validation."""
        starts = torch.cat(self._starts)
        starts = starts[self._words(self._ranks, starts) != self.unknown]
        return [self._batch(self._ranks, self._ranks, part) for part in starts.split(batch_size)]

    def epoch(self, batches: int, random: np.random.Generator) -> Iterator[Batch]:
        """A shuffled sample, in which <unk> stands in for some of the rarest words.

        In contexts it replaces many, to learn what follows a rare word. As the word to predict it replaces
        one, so that it gets the probability of one rare word and not that of them all.
        """
        rare = self._on_device(random.permutation(self._rare_places))
        seen = self._ranks.index_fill(0, rare[: int(len(rare) * _RARE_WORDS_HIDDEN)], self.unknown)
        predicted = self._ranks.index_fill(0, rare[: int(self._predicts_unknown)], self.unknown)
        drawn = [
            starts[self._on_device(np.resize(random.permutation(len(starts)), draws))]
            for starts, draws in zip(self._starts, self._draws, strict=True)
        ]
        for part in torch.cat(drawn)[self._on_device(random.permutation(len(self)))].tensor_split(batches):
            yield self._batch(seen, predicted, part)

    def _batch(self, seen: Tensor, predicted: Tensor, starts: Tensor) -> Batch:
        return seen.unfold(0, self._order - 1, 1)[starts], self._words(predicted, starts)

    def _words(self, ranks: Tensor, starts: Tensor) -> Tensor:
        return ranks[starts + self._order - 1]

    def _on_device(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._device)
