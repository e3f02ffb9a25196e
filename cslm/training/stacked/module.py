"""The Lightning module that trains a stack of networks."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cslm.runtime.compute import Compute
from cslm.runtime.graphs import Replayed
from cslm.training.member import Member, NetworkState, Weights
from cslm.training.module import MembersModule, Stage
from cslm.training.pool import Sample
from cslm.training.stacked.batches import StackedBatches
from cslm.training.stacked.learner import StackLearner


class StackModule(MembersModule):
    """Trains `members` on `compute` as one computation. Each learns what it would learn alone.

    To Lightning a batch is just its number in the epoch, and the optimiser is ours, so that the whole of a
    step can be one CUDA graph. Only a pool's first step waits for the device. The weights are the learner's
    and not this module's, so Lightning never moves them.
    """

    saves_each_epoch = False  # on a GPU, writing the checkpoints may take as long as the epoch

    def __init__(self, members: Sequence[Member], compute: Compute) -> None:
        super().__init__(members, compute)
        self.automatic_optimization = False
        states = [member.take_state() for member in members]
        self._learner = StackLearner(members, states, compute.device, self._product_type)
        self._learn = Replayed(self._learner.step, compute.device)
        self._epoch_steps = members[0].epoch_steps
        dev_batch = min(self.recipe.batch_size, len(members[0].dev))
        dev = (member.dev.sample_in_order(dev_batch) for member in members)
        self._dev = StackedBatches(dev, dev_batch, self._learner.stack.shape)
        self._samples: list[Iterator[Sample]] = []  # each member's pools in this epoch
        self._pool: StackedBatches | None = None
        self._pool_batches = range(0)  # their numbers in the epoch
        self._window_starts: Tensor | None = None  # of the pool's dropout masks
        self._ngrams = np.array([sum(size for _, size in state.losses) for state in states])  # of this epoch

    def trainer_settings(self) -> dict[str, Any]:
        # Lightning has nothing to move or cast. A graph needs its tensors to stay where they are.
        return {"accelerator": "cpu", "devices": 1, "precision": "32-true", "inference_mode": False}

    def state_of(self, number: int) -> NetworkState:
        learner, ngrams = self._learner, int(self._ngrams[number])
        losses = [(float(learner.train_losses[number]), ngrams)] if ngrams else []
        optimizer_state = learner.optimizer_state_of(number, self.step)
        return NetworkState(learner.weights_of(number), optimizer_state, losses, {})

    def release(self) -> None:
        del self._learner, self._learn, self._dev, self._samples, self._pool, self._window_starts

    def configure_optimizers(self) -> None:
        return None

    def train_dataloader(self) -> range:
        return range(self.step % self._epoch_steps, self._epoch_steps)

    def val_dataloader(self) -> range:
        return range(len(self._dev))

    def on_train_epoch_start(self) -> None:
        steps, bunch_size = self._epoch_steps, self.recipe.bunch_size
        self._samples = [
            member.train.samples(steps, member.epoch_random(), bunch_size, self.step % steps)
            for member in self.members
        ]
        self._pool_batches = range(0)

    def training_step(self, number: int) -> None:
        if number not in self._pool_batches:
            self._draw_pool(number)
        assert self._pool
        place = number - self._pool_batches.start
        self._learner.rate.fill_(self.members[0].peak_rate * self.members[0].rate_factor)
        window_starts = None if self._window_starts is None else self._window_starts[place]
        self._learn(self._pool.slots, window_starts, *self._pool[place])
        self._ngrams += self._pool.sizes[place]
        self._count_step()

    def validation_step(self, number: int) -> None:
        self._learner.validate(self._dev.slots, self._dev[number])

    def _draw_pool(self, number: int) -> None:
        """Each member's next pool, which has the batch of this `number`."""
        first, learner = self.members[0], self._learner
        slots = self._pool.slots if self._pool else None
        self._pool = None  # so that two are never in memory
        self._pool_batches = first.train.pools(self._epoch_steps, number)[0]
        largest = first.batch_size + self.recipe.bunch_size - 1
        self._pool = StackedBatches(map(next, self._samples), largest, learner.stack.shape, slots)
        if learner.dropout:
            first_step = self.step - (number - self._pool_batches.start)
            self._window_starts = learner.dropout.window_starts(first_step, self._pool.row_counts)

    def _copy_weights(self, number: int) -> Weights:
        return self._learner.weights_of(number)

    def _take_perplexities(self, stage: Stage) -> list[float]:
        losses = self._learner.train_losses if stage == "train" else self._learner.dev_losses
        ngrams = self._ngrams if stage == "train" else self._dev.sizes.sum(0)
        perplexities = (losses.cpu() / torch.from_numpy(ngrams)).exp().tolist()
        losses.zero_()
        ngrams.fill(0)
        return perplexities
