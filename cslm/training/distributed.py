"""One network that several ranks train together, through Lightning's DDP.

Every rank draws the same batches and dropout masks, and takes its own part of each. So the result is that of
one process but for rounding, and a checkpoint resumes with any number of ranks.
"""

import threading
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed

from cslm.neural.network import Dropout, Network
from cslm.neural.softmax import zero_padded
from cslm.runtime.compute import Compute
from cslm.training.active_words import WORD_TABLES
from cslm.training.examples import Batch
from cslm.training.member import Member, NetworkState, Weights
from cslm.training.module import NetworkModule, Stage
from cslm.training.optimizers import PooledDropout
from cslm.training.process_group import RankStrategy


class FollowingMember(Member):
    """A member in any rank but the first. It reads the checkpoint, and writes nothing."""

    def save(self, state: NetworkState) -> None:
        pass

    def finish(self) -> None:
        self.check_converged()


class RankModule(NetworkModule):
    """This rank's share of training `member`. Once `stop` is set in any rank, all set their `all_stop`."""

    def __init__(self, member: Member, compute: Compute, stop: threading.Event) -> None:
        super().__init__(member, compute)
        self._rank, self._ranks = distributed.get_rank(), distributed.get_world_size()
        self._stop, self.all_stop = stop, threading.Event()
        self._leaders_seconds = 0.0
        for name, values in self.network.named_parameters():
            if not values.numel() or (self.recipe.samples and name in WORD_TABLES):
                values.requires_grad_(False)  # they get no gradient, and DDP would wait for one

    def trainer_settings(self) -> dict[str, Any]:
        return super().trainer_settings() | {
            "strategy": RankStrategy(),
            "num_nodes": self._ranks,
            "plugins": None,
            "use_distributed_sampler": False,
        }

    def on_train_start(self) -> None:
        super().on_train_start()
        self._agree()

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        # All ranks chose the step's rows from the whole batch, so these gradients have one shape.
        for gradient in self._part.gradients().values() if self._part else ():
            distributed.all_reduce(gradient.div_(self._ranks))
        super().on_before_optimizer_step(optimizer)

    def on_train_batch_end(self, *_: Any) -> None:
        loss, size = self._losses["train"].pop()
        self._losses["train"].append((self._agree(float(loss)).float(), size))

    def on_validation_epoch_end(self) -> None:
        losses, sizes = zip(*self._losses["dev"], strict=True)
        self._losses["dev"][:] = [(self._agree(float(torch.stack(losses).double().sum())), sum(sizes))]
        super().on_validation_epoch_end()

    def _agree(self, loss: float = 0.0) -> Tensor:
        """The sum of the ranks' losses. The same exchange settles the time, and whether to stop."""
        own = [loss, 0.0 if self._rank else self._member.seconds, self._stop.is_set()]
        sums = torch.tensor(own, dtype=torch.float64, device=self.device)
        distributed.all_reduce(sums)
        _, self._leaders_seconds, must_stop = sums.tolist()
        if must_stop:
            self.all_stop.set()
        return sums[0]

    def _seconds(self) -> float:
        return self._leaders_seconds

    def _mean_loss(self, network: Network, batch: Batch, drop: Dropout, stage: Stage) -> Tensor:
        return super()._mean_loss(network, batch, drop, stage) * self._ranks  # DDP averages the gradients

    def _summed_loss(self, network: Network, batch: Batch, drop: Dropout) -> Tensor:
        first, end = (len(batch.contexts) * rank // self._ranks for rank in (self._rank, self._rank + 1))
        if isinstance(drop, PooledDropout):
            drop = _PartDropout(drop, first, len(self._padded_contexts(batch)))
        # Every rank encodes all the batch's sources.
        with network.reader.register_forward_pre_hook(_with_whole_dropout) if batch.source else nullcontext():
            return super()._summed_loss(network, part_of(batch, first, end), drop)

    def _copy_weights(self, number: int) -> Weights:
        return {} if self._rank else super()._copy_weights(number)


def part_of(batch: Batch, first: int, end: int) -> Batch:
    """The n-grams of the batch's contexts from `first` up to `end`. There may be none."""
    start, stop = torch.searchsorted(batch.rows, batch.rows.new_tensor([first, end])).tolist()
    source = batch.source and batch.source._replace(slots=batch.source.slots[first:end])
    return Batch(batch.contexts[first:end], batch.rows[start:stop] - first, batch.words[start:stop], source)


@dataclass
class _PartDropout:
    """The masks that `whole` would give to the rows from `first`, among a batch's `contexts`."""

    whole: PooledDropout
    first: int
    contexts: int

    def __call__(self, values: Tensor) -> Tensor:
        width = values.shape[1]
        mask = self.whole.next_mask(self.contexts * width).view(self.contexts, width)
        mask = mask[self.first : self.first + len(values)]
        if len(mask) < len(values):  # the last part's spare rows may reach beyond those of the whole
            mask = zero_padded(mask, len(values), 1)
        return values.to(mask.dtype) * mask


def _with_whole_dropout(_: object, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(each.whole if isinstance(each, _PartDropout) else each for each in arguments)
