"""What Lightning trains: the base of our modules, and the module of a network that trains alone."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal

import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR

from cslm.neural.network import Dropout, Network, no_dropout
from cslm.neural.softmax import zero_padded
from cslm.runtime.compute import Compute
from cslm.training.active_words import ActivePart, ActiveWords
from cslm.training.examples import Batch
from cslm.training.member import Member, NetworkState, Weights
from cslm.training.optimizers import PooledDropout, optimizer_for
from cslm.training.row_optimizer import RowOptimizer

Stage = Literal["train", "dev"]

_ROWS_MULTIPLE = 32


class MembersModule(LightningModule, ABC):
    """Trains members side by side until one of them is finished. It can stop and resume at any step.

    Args:
        members: They have the same recipe, and stand at the same step. Each is known here by its number.
        compute: The device to train on.
    """

    saves_each_epoch: ClassVar[bool] = True  # besides each minute

    def __init__(self, members: Sequence[Member], compute: Compute) -> None:
        super().__init__()
        self.members, self.recipe, self._compute = members, members[0].recipe, compute
        gains = compute.has_fast_bfloat16 and not (compute.on_cpu and self._shapes_vary())
        in_bf16 = gains if self.recipe.precision == "auto" else self.recipe.precision == "bf16"
        self._product_type = torch.bfloat16 if in_bf16 else torch.float32

    @property
    def step(self) -> int:
        """How many steps each member has taken, with those before any checkpoint."""
        return self.members[0].step

    @abstractmethod
    def trainer_settings(self) -> dict[str, Any]:
        """The keywords for Lightning's `Trainer` that concern the device and the precision."""

    @abstractmethod
    def state_of(self, number: int) -> NetworkState:
        """A member's state at this step, for its checkpoint."""

    @abstractmethod
    def release(self) -> None:
        """Free the tensors, since Lightning's reference cycles would hold them long."""

    @abstractmethod
    def _copy_weights(self, number: int) -> Weights:
        """A member's weights at this step."""

    @abstractmethod
    def _take_perplexities(self, stage: Stage) -> list[float]:
        """Each member's perplexity over the stage's batches since this was last called."""

    def _shapes_vary(self) -> bool:
        """Whether the matrix products have many shapes. In bf16, a CPU compiles a kernel for each."""
        shape = self.members[0].network.shape
        # With sampled words, a fixed head is most of the softmax; without a head, its size would vary.
        return bool(shape.source_words or (not shape.cuts if self.recipe.samples else shape.cuts))

    def _seconds(self) -> float:
        """How long the members have trained. They share a clock, so that their budgets end together."""
        return self.members[0].seconds

    def _count_step(self) -> None:
        """When a budget is spent, Lightning validates once more, even in the middle of an epoch."""
        seconds = self._seconds()
        for member in self.members:
            member.count_step(seconds)
        if self.members[0].share_done == 1:
            self.trainer.should_stop = True

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return batch  # it was made there

    def on_validation_epoch_end(self) -> None:
        train = self._take_perplexities("train") if self.step else None
        dev = self._take_perplexities("dev")
        for number, member in enumerate(self.members):
            member.end_epoch(
                train[number] if train else None, dev[number], partial(self._copy_weights, number)
            )
        self.trainer.should_stop = any(member.is_finished for member in self.members)


@dataclass
class _RestOfEpoch:
    """A member's batches after the `done` ones of this epoch, as the sized iterable that Lightning wants."""

    member: Member
    done: int

    def __len__(self) -> int:
        return self.member.epoch_steps - self.done

    def __iter__(self) -> Iterator[Batch]:
        member = self.member
        return member.train.epoch(
            member.epoch_steps, member.epoch_random(), member.recipe.bunch_size, self.done
        )


class NetworkModule(MembersModule):
    """Trains one `member` alone, on `compute`. Each batch has a shape of its own, so no work is wasted."""

    def __init__(self, member: Member, compute: Compute) -> None:
        super().__init__([member], compute)
        weights, self._optimizer_state, losses, self._row_squares = member.take_state()
        self._member, self.network = member, member.working_copy()
        self.network.load_state_dict(weights)
        self._drop: Dropout = no_dropout
        self._active_words: ActiveWords | None = None
        self._part: ActivePart | None = None  # from a step's forward pass until its word tables are updated
        self._losses: dict[Stage, list[tuple[Tensor, int]]] = {
            "train": [(torch.tensor(loss, device=compute.device), size) for loss, size in losses],
            "dev": [],
        }

    def trainer_settings(self) -> dict[str, Any]:
        return {
            "accelerator": self._compute.device.type,
            "devices": 1 if self._compute.on_cpu else [self._compute.device.index],
            "precision": "bf16-mixed" if self._product_type == torch.bfloat16 else "32-true",
        }

    def state_of(self, number: int) -> NetworkState:
        losses = [(float(loss), size) for loss, size in self._losses["train"]]
        optimizer_state = self.trainer.optimizers[0].state_dict()["state"]
        return NetworkState(self.network.state_dict(), optimizer_state, losses, self._row_squares)

    def release(self) -> None:
        for optimizer in self._trainer.optimizers if self._trainer else ():
            optimizer.state.clear()
        self.network.zero_grad()
        for values in self.network.parameters():
            values.data = values.new_empty(0)

    def train_dataloader(self) -> _RestOfEpoch:
        return _RestOfEpoch(self._member, self.step % self._member.epoch_steps)

    def val_dataloader(self) -> Any:
        batches = self._member.dev.in_order(self.recipe.batch_size)
        # A list would be taken for several loaders.
        return torch.utils.data.DataLoader(batches, batch_size=None)  # type: ignore[arg-type]

    def configure_optimizers(self) -> Any:
        optimizer = self._new_optimizer()
        optimizer.load_state_dict(optimizer.state_dict() | {"state": self._optimizer_state})
        self._optimizer_state = {}
        schedule = LambdaLR(optimizer, lambda _: self._member.rate_factor)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def _new_optimizer(self) -> torch.optim.Optimizer:
        return optimizer_for(self.network, self.recipe, self._member.peak_rate)

    def on_train_start(self) -> None:
        if self.recipe.dropout:
            self._drop = self._member.dropout(torch.empty(0, dtype=self._product_type, device=self.device))
        self._active_words = self._member.active_words(self.network)
        if self._active_words:
            self._row_optimizer = RowOptimizer(self.network, self.recipe.weight_decay, self._row_squares)
            self._row_squares = self._row_optimizer.mean_squares

    def training_step(self, batch: Batch) -> Tensor:
        if isinstance(self._drop, PooledDropout):
            self._drop.start_step(self.step)
        network = self.network
        if self._active_words:
            self._part = self._active_words.part(batch, self.step)
            network, batch = self._part.network, self._part.batch
        self._count_step()
        return self._mean_loss(network, batch, self._drop, "train")

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if self._part:
            self._row_optimizer.step(self._part, optimizer.param_groups[0]["lr"], self.step)
            self._part = None

    def validation_step(self, batch: Batch) -> None:
        with torch.autocast(self.device.type, enabled=False):
            self._mean_loss(self.network, batch, no_dropout, "dev")

    def _mean_loss(self, network: Network, batch: Batch, drop: Dropout, stage: Stage) -> Tensor:
        loss = self._summed_loss(network, batch, drop)
        self._losses[stage].append((loss.detach(), len(batch.words)))  # `self.log` costs a millisecond a step
        return loss / len(batch.words)

    def _summed_loss(self, network: Network, batch: Batch, drop: Dropout) -> Tensor:
        sums = network.first_layer(self._padded_contexts(batch), drop)  # [contexts, hidden]
        features = network.upper_layers(sums, drop, batch.source)  # [contexts, features]
        return network.output_layer().loss(features, batch.rows, batch.words)

    def _padded_contexts(self, batch: Batch) -> Tensor:
        """The batch's contexts. A sampled step pads them, so that bf16's kernels see few shapes."""
        is_padded = self._part and batch.source is None
        return zero_padded(batch.contexts, _ROWS_MULTIPLE, 1) if is_padded else batch.contexts

    def _copy_weights(self, number: int) -> Weights:
        return {name: values.clone() for name, values in self.network.state_dict().items()}

    def _take_perplexities(self, stage: Stage) -> list[float]:
        losses, sizes = zip(*self._losses[stage], strict=True)
        self._losses[stage].clear()
        return [float((torch.stack(losses).double().sum() / sum(sizes)).exp())]
