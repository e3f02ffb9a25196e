"""N-grams in a device's memory, and their shuffling into batches, which costs a few sorts of them.

A bunch is some n-grams of one context that go into a batch together, and share a pass through the network.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cslm.arrays.spans import distinct_spans
from cslm.neural.weights import Shape, ranks_of
from cslm.text.ngrams import padded_tokens
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, UNKNOWN

_RARE_WORDS_HIDDEN = 0.5  # the share of their occurrences that <unk> replaces in an epoch
_FEWEST_BUNCHES = 32  # in a batch
_MOST_SHARING = 16  # n-grams that meet by chance; more would share one dropout mask, and lose digits in bf16


class Sample(NamedTuple):
    """N-grams in batches. N-gram i is `words[i]` after the context at `context_starts[rows[i]]`."""

    context_ranks: Tensor  # [tokens]: the text, as contexts read it
    context_starts: Tensor  # [rows]
    rows: Tensor  # [n-grams], ascending
    words: Tensor  # [n-grams], as ranks
    bounds: list[int]  # the n-gram at which each batch starts, and where the last one ends
    row_bounds: list[int]  # the same for rows


class Ranks(NamedTuple):
    """A pool's text, each [tokens]."""

    as_contexts: Tensor
    as_targets: Tensor


def places_to_hide(counts: np.ndarray, tokens: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Some of the places in `tokens` of the rarest words, in random order. `counts` is by word id."""
    counts = np.where(np.arange(len(counts)) > END, counts, 0)
    is_rarest = counts == counts[counts > 0].min(initial=len(tokens))
    places = random.permutation(np.flatnonzero(is_rarest[tokens]))
    return places[: max(1, int(len(places) * _RARE_WORDS_HIDDEN))]


class Pool:
    """The n-grams of a text, less those whose word is beyond a short-list.

    The text is one array of ranks, and an n-gram is known by the place where it starts in that array.

    Args:
        text: In the network's vocabulary.
        shape: Gives the order, the direction of reading, and how many words are predicted.
        device: Where the text is kept and the batches are made.
    """

    def __init__(self, text: Text, shape: Shape, device: torch.device) -> None:
        tokens, starts = padded_tokens(text.right_to_left() if shape.right_to_left else text, shape.order)
        self._tokens, self._device, self._order = tokens, device, shape.order
        self.ranks = self.on_device(ranks_of(tokens, shape.words)).long()  # [tokens]
        # At each n-gram's start, a number that it shares with all n-grams of the same context.
        _, numbers = distinct_spans(tokens, starts, starts + shape.order - 1)
        all_starts = self.on_device(starts)
        self._context_numbers = torch.empty(len(tokens), dtype=torch.int32, device=device)
        self._context_numbers[all_starts] = self.on_device(numbers)
        self.starts = all_starts[self.targets(self.ranks, all_starts) < shape.outputs]  # ascending
        self._unknown = int(ranks_of(np.array(UNKNOWN), shape.words))
        self._predicts_unknown = self._unknown < shape.outputs

    def known_starts(self) -> Tensor:
        """The starts of the n-grams that predict a known word."""
        return self.starts[self.targets(self.ranks, self.starts) != self._unknown]

    def in_order(self, batch_size: int) -> Sample:
        """Every n-gram that predicts a known word, in batches of up to `batch_size`."""
        starts = self.known_starts()
        rows = torch.arange(len(starts), device=self._device)
        bounds = [*range(0, len(starts), batch_size), len(starts)]
        return Sample(self.ranks, starts, rows, self.targets(self.ranks, starts), bounds, bounds)

    def with_rare_words_hidden(self, counts: np.ndarray, random: np.random.Generator, targets: int) -> Ranks:
        """The text with <unk> for some of the words that are rarest by `counts`.

        In contexts it replaces many, to learn what follows a rare word. As the word to predict it replaces
        `targets`, which is one in an epoch, so that it gets the probability of one rare word and not of all.
        """
        rare = self.on_device(places_to_hide(counts, self._tokens, random))
        predicted = rare[: targets if self._predicts_unknown else 0]
        return Ranks(*(self.ranks.index_fill(0, places, self._unknown) for places in (rare, predicted)))

    def sample(
        self, ranks: Ranks, drawn: np.ndarray, batches: int, random: np.random.Generator, bunch_size: int
    ) -> Sample:
        """Some of the n-grams, shuffled.

        Args:
            ranks: The text to read them in.
            drawn: Their places in `starts`, which may repeat.
            batches: How many batches to cut them into. None exceeds its even share by a whole bunch.
            random: Decides their order.
            bunch_size: The most n-grams in a bunch.
        """
        bunch_size = min(bunch_size, max(1, len(drawn) // (batches * _FEWEST_BUNCHES)))
        starts, bunches = self._in_bunches(drawn, bunch_size, random)
        starts, rows, ends = self._in_batches(starts, bunches, batches, bunch_size)
        context_starts = starts[torch.bincount(rows).cumsum(0) - 1]
        bounds, row_bounds = [0, *ends.tolist()], [0, *(rows[ends - 1] + 1).tolist()]
        words = self.targets(ranks.as_targets, starts)
        return Sample(ranks.as_contexts, context_starts, rows, words, bounds, row_bounds)

    def targets(self, ranks: Tensor, starts: Tensor) -> Tensor:
        """The word that each of the n-grams at `starts` predicts."""
        return ranks[starts + self._order - 1]

    def on_device(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values).to(self._device)

    def _in_bunches(self, drawn: np.ndarray, size: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The n-grams shuffled in bunches that share a context, and the ascending number of each one's bunch.

        The gradient is the same sum as ever, but the network runs once for each bunch.
        """
        starts = self.starts[self.on_device(random.permutation(drawn))]
        by_context, bunches = _sorted_runs(self._context_numbers[starts], size)
        new_numbers = self.on_device(random.permutation(int(bunches[-1]) + 1))
        bunches, shuffled = new_numbers[bunches].sort(stable=True)
        return starts[by_context[shuffled]], bunches

    def _in_batches(
        self, starts: Tensor, bunches: Tensor, batches: int, bunch_size: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Where each n-gram starts, the ascending number of its context's row, and where each batch ends."""
        # Each batch ends with the bunch in which its even share of the n-grams does.
        lasts = bunches[torch.arange(1, batches + 1, device=self._device) * len(starts) // batches - 1]
        owners = torch.searchsorted(lasts, bunches)  # [n-grams]: the batch that each is in
        # Within a batch, equal contexts share a pass through the network, even if chance brought them there.
        keys = owners * len(self._tokens) + self._context_numbers[starts]
        order, rows = _sorted_runs(keys, max(bunch_size, _MOST_SHARING))
        return starts[order], rows, torch.bincount(owners, minlength=batches).cumsum(0)


def _sorted_runs(keys: Tensor, longest: int) -> tuple[Tensor, Tensor]:
    """The order that sorts `keys`, and in that order each one's run: up to `longest` equal keys."""
    keys, order = keys.sort(stable=True)
    places = torch.arange(len(keys), device=keys.device) - torch.searchsorted(keys, keys)
    return order, (places % longest == 0).cumsum(0) - 1
