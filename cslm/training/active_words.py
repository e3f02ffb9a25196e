"""Training whose steps cost the same whatever the size of the vocabulary.

A step trains a small network that is cut out of the whole one. It has the same hidden layers, but only the
active words: those of the batch, those of the softmax's head, and a sample of the others. Its softmaxes are
therefore sampled ones (Bengio and Senécal 2008; Jean et al. 2015). Validation and scoring stay exact.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cslm.neural.network import Network
from cslm.training.examples import Batch

WORD_TABLES = ("projection", "word_weight", "word_bias")  # the weights that have a row for each word

# Drawing by the root of a word's frequency gives the rare classes enough words to tell apart.
_FREQUENCY_POWER = 0.5


class ActivePart(NamedTuple):
    """What one step trains."""

    network: Network  # its word tables are copies of some rows; all its other weights are the whole network's
    batch: Batch  # in that network's ranks
    rows: dict[str, Tensor]  # for each word table, the rows that were copied

    def gradients(self) -> dict[str, Tensor]:
        """After the backward pass, the gradient of each word table's `rows`."""
        tables = {name: self.network.get_parameter(name) for name in self.rows}
        return {name: table.grad for name, table in tables.items() if table.grad is not None}


class ActiveWords:
    """Cuts each step's part out of a network.

    Args:
        network: The whole network, on the device where it trains.
        counts: [outputs]: how often each word is predicted in the training text, by rank.
        batch_size: The n-grams in a batch.
        samples: How many words each step draws, with replacement.
        seed: With a step's number, this decides its sample.
    """

    def __init__(
        self, network: Network, counts: np.ndarray, batch_size: int, samples: int, seed: tuple[int, ...]
    ) -> None:
        self._network, self._samples, self._seed = network, samples, seed
        self._head_size = network.shape.cuts[0] if network.shape.cuts else 0
        self._device = network.projection.device
        seen = np.maximum(counts, 1).astype(np.float64)
        odds = seen**_FREQUENCY_POWER
        odds[: self._head_size] = 0
        self._cumulative_odds = np.cumsum(odds)
        with np.errstate(divide="ignore"):
            log_absent = batch_size * np.log1p(-seen / seen.sum()) + samples * np.log1p(-odds / odds.sum())
        log_absent[: self._head_size] = -np.inf
        # A word that is a choice in one step out of ten stands for ten such words when it is.
        self._log_weights = torch.from_numpy(-np.log(-np.expm1(log_absent))).float().to(self._device)

    def part(self, batch: Batch, step: int) -> ActivePart:
        """The part of the network that learns from `batch` at this `step`."""
        whole, shape = self._network, self._network.shape
        choices, ranks = self._active_ranks(batch, step)
        rows = {name: choices for name in WORD_TABLES if getattr(whole, name) is not None}
        rows["projection"] = ranks
        tables = {name: whole.get_parameter(name).detach().index_select(0, rows[name]) for name in rows}
        tables["word_bias"] += self._log_weights[choices]
        cuts = torch.searchsorted(choices, choices.new_tensor(shape.cuts)).tolist()
        network = Network.sharing(
            replace(shape, words=len(ranks), outputs=len(choices), cuts=tuple(cuts)),
            dict(whole.named_parameters()) | {name: nn.Parameter(table) for name, table in tables.items()},
        )
        new_ranks = ranks.new_empty(shape.words)
        new_ranks[ranks] = torch.arange(len(ranks), device=self._device)
        batch = batch._replace(contexts=new_ranks[batch.contexts], words=new_ranks[batch.words])
        return ActivePart(network, batch, rows)

    def _active_ranks(self, batch: Batch, step: int) -> tuple[Tensor, Tensor]:
        """The softmaxes' choices, ascending; and the same followed by the contexts' other words."""
        draws = np.random.default_rng((*self._seed, 0, step)).random(self._samples)
        sampled = np.searchsorted(self._cumulative_odds, draws * self._cumulative_odds[-1], "right")
        is_choice = torch.zeros(self._network.shape.words, dtype=torch.bool, device=self._device)
        is_read = torch.zeros_like(is_choice)
        is_choice[: self._head_size] = True
        is_choice[batch.words] = True
        is_choice[torch.from_numpy(sampled).to(self._device)] = True
        is_read[batch.contexts] = True
        choices = is_choice.nonzero()[:, 0]
        return choices, torch.cat([choices, (is_read & ~is_choice).nonzero()[:, 0]])
