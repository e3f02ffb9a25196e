"""The Lightning module that trains a stack of networks."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from cslm.runtime.compute import Compute
from cslm.runtime.graphs import Replayed
from cslm.training.member import Member, NetworkState, Weights
from cslm.training.module import MembersModule, Stage
from cslm.training.stacked.batches import StackedBatches
from cslm.training.stacked.learner import StackLearner


class StackModule(MembersModule):
    """Trains `members` on `compute` as one computation. Each learns what it would learn alone.

    To Lightning a batch is just its number in the epoch, and the optimiser is ours, so that the whole of a
    step can be one CUDA graph. No step waits for the device. The weights are the learner's and not this
    module's, so Lightning never moves them.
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
        self._epoch: StackedBatches | None = None
        self._window_starts: Tensor | None = None  # of the epoch's dropout masks

    def trainer_settings(self) -> dict[str, Any]:
        # Lightning has nothing to move or cast. A graph needs its tensors to stay where they are.
        return {"accelerator": "cpu", "devices": 1, "precision": "32-true", "inference_mode": False}

    def state_of(self, number: int) -> NetworkState:
        learner, done = self._learner, self.step % self._epoch_steps
        losses = []
        if self._epoch and done:
            losses = [(float(learner.train_losses[number]), int(self._epoch.sizes[:done, number].sum()))]
        optimizer_state = learner.optimizer_state_of(number, self.step)
        return NetworkState(learner.weights_of(number), optimizer_state, losses, {})

    def release(self) -> None:
        del self._learner, self._learn, self._dev, self._epoch, self._window_starts

    def configure_optimizers(self) -> None:
        return None

    def train_dataloader(self) -> range:
        return range(self.step % self._epoch_steps, self._epoch_steps)

    def val_dataloader(self) -> range:
        return range(len(self._dev))

    def on_train_epoch_start(self) -> None:
        first, learner, bunch_size = self.members[0], self._learner, self.recipe.bunch_size
        slots = self._epoch.slots if self._epoch else None
        self._epoch = None  # so that two are never in memory
        samples = (
            each.train.sample(self._epoch_steps, each.epoch_random(), bunch_size) for each in self.members
        )
        self._epoch = StackedBatches(samples, first.batch_size + bunch_size - 1, learner.stack.shape, slots)
        if learner.dropout:
            first_step = self.step - self.step % self._epoch_steps
            self._window_starts = learner.dropout.window_starts(first_step, self._epoch.row_counts)

    def training_step(self, number: int) -> None:
        assert self._epoch
        self._learner.rate.fill_(self.members[0].peak_rate * self.members[0].rate_factor)
        window_starts = None if self._window_starts is None else self._window_starts[number]
        self._learn(self._epoch.slots, window_starts, *self._epoch[number])
        self._count_step()

    def validation_step(self, number: int) -> None:
        self._learner.validate(self._dev.slots, self._dev[number])

    def _copy_weights(self, number: int) -> Weights:
        return self._learner.weights_of(number)

    def _take_perplexities(self, stage: Stage) -> list[float]:
        learner, batches = self._learner, self._epoch if stage == "train" else self._dev
        assert batches
        losses = learner.train_losses if stage == "train" else learner.dev_losses
        # A budget may end an epoch early.
        done = (self.step - 1) % self._epoch_steps + 1 if stage == "train" else len(batches)
        perplexities = (losses.cpu() / torch.from_numpy(batches.sizes[:done].sum(0))).exp().tolist()
        losses.zero_()
        return perplexities
