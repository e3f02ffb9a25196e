"""The Lightning module that trains one network: its data, its loss, its optimiser and early stopping."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR

from cslm.neural.network import Dropout, Network, no_dropout
from cslm.training.checkpoints import TrainingState
from cslm.training.curves import Epoch, best_epoch
from cslm.training.examples import Batch, Examples
from cslm.training.optimizers import PooledDropout, optimizer_for, rate_factor
from cslm.training.recipe import Recipe

_FEWEST_STEPS = 100  # in an epoch; a small text gets smaller batches
_SMALLEST_BATCH = 16


@dataclass
class _RestOfEpoch:
    """An epoch's batches after those that are `done`, as the sized iterable that Lightning wants."""

    examples: Examples
    steps: int
    done: int
    seed: tuple[int, ...]
    bunch_size: int

    def __len__(self) -> int:
        return self.steps - self.done

    def __iter__(self) -> Iterator[Batch]:
        batches = self.examples.epoch(self.steps, np.random.default_rng(self.seed), self.bunch_size)
        return islice(batches, self.done, None)


class NetworkModule(LightningModule):
    """Trains a network, and keeps the weights that did best on dev. It can stop and resume at any step.

    Args:
        network: Its weights are trained in place.
        recipe: The optimiser, the schedule, and the sizes of batches.
        train: The examples that each epoch is drawn from, on the device that will train.
        dev: The examples for validation, on that device too.
        seed: With an epoch's or a step's number, this decides the sample and the dropout masks.
    """

    def __init__(
        self, network: Network, recipe: Recipe, train: Examples, dev: Examples, seed: tuple[int, ...]
    ) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe
        self._train, self._dev, self._seed = train, dev, seed
        self._batch_size = min(recipe.batch_size, max(_SMALLEST_BATCH, len(train) // _FEWEST_STEPS))
        self._epoch_steps = math.ceil(len(train) / self._batch_size)
        self.most_steps = self._epoch_steps * recipe.epochs
        self._drop: Dropout = no_dropout

        self.step = 0
        self.curve: list[Epoch] = []
        self._best_weights: dict[str, Tensor] = {}
        self._optimizer_state: TrainingState = {}
        self._losses: dict[str, list[tuple[Tensor, int]]] = {"train": [], "dev": []}
        self._started = time.perf_counter()

    @property
    def status(self) -> str:
        """A line for a progress display."""
        best = best_epoch(self.curve).dev_perplexity
        return f"epoch {self.curve[-1].epoch} of {self.recipe.epochs}, best dev perplexity {best:.2f}"

    def snapshot(self) -> TrainingState:
        """All that `resume` needs to go on from this step."""
        return {
            "step": self.step,
            "curve": list(map(tuple, self.curve)),
            "weights": self.network.state_dict(),
            "best_weights": self._best_weights,
            "optimizer": self.trainer.optimizers[0].state_dict()["state"],
            "losses": [(float(loss), size) for loss, size in self._losses["train"]],
            "seconds": time.perf_counter() - self._started,
        }

    def resume(self, state: TrainingState) -> None:
        """Take up a `snapshot`, before training begins."""
        self.step, self.curve = state["step"], [Epoch(*point) for point in state["curve"]]
        self.network.load_state_dict(state["weights"])
        self._best_weights, self._optimizer_state = state["best_weights"], state["optimizer"]
        self._losses["train"] = [(torch.tensor(loss), size) for loss, size in state["losses"]]
        self._started -= state["seconds"]

    def finish(self) -> TrainingState:
        """The best weights and the curve. All else is freed, as Lightning's cycles would hold it long."""
        result = {"weights": self._best_weights, "curve": list(map(tuple, self.curve))}
        self._best_weights = {}
        self.trainer.optimizers[0].state.clear()
        self.network.zero_grad()
        for values in self.network.parameters():
            values.data = torch.empty(0)
        return result

    def has_diverged(self) -> bool:
        """Whether the loss overflowed, or grew far beyond that of the initial weights.

        In the second case, early stopping would keep an untrained network. Overfitting also spoils dev,
        but it does not do worse than guessing on the training text.
        """
        first, *later = (epoch.dev_perplexity for epoch in self.curve)
        is_guessing = (self.curve[-1].train_perplexity or 0) > self.network.shape.outputs
        return not math.isfinite(later[-1]) or (min(later) > 10 * first and is_guessing)

    def train_dataloader(self) -> _RestOfEpoch:
        epoch, done = divmod(self.step, self._epoch_steps)
        seed = (*self._seed, 1 + epoch)
        return _RestOfEpoch(self._train, self._epoch_steps, done, seed, self.recipe.bunch_size)

    def val_dataloader(self) -> Any:
        # A list would be taken for several loaders.
        return torch.utils.data.DataLoader(self._dev.in_order(self.recipe.batch_size), batch_size=None)  # type: ignore[arg-type]

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> Batch:
        return batch  # it was made there

    def configure_optimizers(self) -> Any:
        optimizer = optimizer_for(self.network, self.recipe, self._batch_size)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": self._optimizer_state})
        self._optimizer_state, done = {}, self.step
        schedule = LambdaLR(optimizer, lambda step: rate_factor(self.recipe, done + step, self._epoch_steps))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_train_start(self) -> None:
        self._losses["train"] = [(loss.to(self.device), size) for loss, size in self._losses["train"]]
        if self.recipe.dropout:
            largest = 2 * self._batch_size * max(self.network.hidden.weight.shape)
            dtype = torch.bfloat16 if self.trainer.precision == "bf16-mixed" else torch.float32
            like = torch.empty(0, dtype=dtype, device=self.device)
            self._drop = PooledDropout(self.recipe.dropout, largest, self._seed, like)

    def training_step(self, batch: Batch) -> Tensor:
        if isinstance(self._drop, PooledDropout):
            self._drop.start_step(self.step)
        self.step += 1
        return self._mean_loss(batch, self._drop, "train")

    def validation_step(self, batch: Batch) -> None:
        with torch.autocast(self.device.type, enabled=False):
            self._mean_loss(batch, no_dropout, "dev")

    def on_validation_epoch_end(self) -> None:
        train = self._take_perplexity("train") if self._losses["train"] else None
        dev = self._take_perplexity("dev")
        latest = Epoch(len(self.curve), train, dev, time.perf_counter() - self._started)
        self.curve.append(latest)
        best = best_epoch(self.curve)
        if best is latest:
            self._best_weights = {name: values.clone() for name, values in self.network.state_dict().items()}
        is_stale = latest.epoch - best.epoch >= self.recipe.patience
        self.trainer.should_stop = is_stale or (latest.epoch > 0 and not math.isfinite(dev))

    def _mean_loss(self, batch: Batch, drop: Dropout, stage: str) -> Tensor:
        sums = self.network.first_layer(batch.contexts, drop)  # [contexts, hidden]
        features = self.network.upper_layers(sums, drop, batch.source)  # [contexts, features]
        loss = self.network.output_layer().loss(features, batch.rows, batch.words)  # summed over n-grams
        self._losses[stage].append((loss.detach(), len(batch.words)))  # `self.log` costs a millisecond a step
        return loss / len(batch.words)

    def _take_perplexity(self, stage: str) -> float:
        """The perplexity of the batches of "train" or "dev" since this was last called."""
        losses, sizes = zip(*self._losses[stage], strict=True)
        self._losses[stage].clear()
        return float((torch.stack(losses).double().sum() / sum(sizes)).exp())
