"""How one network learns, as a Lightning module."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from cslm.neural.examples import Batch, Examples
from cslm.neural.network import Dropout, Network, no_dropout
from cslm.recipe import Recipe

_FEWEST_STEPS = 100  # an epoch; a small text gets smaller batches
_SMALLEST_BATCH = 16
_WARM_UP = 0.1  # of all steps, or with exponential decay of the first epoch's


class Epoch(NamedTuple):
    """A point of the training curves. Epoch 0 is the network before training."""

    epoch: int
    train_perplexity: float | None
    dev_perplexity: float
    seconds: float


class PooledDropout:
    """Dropout whose masks are random windows of one long mask: drawing each costs a third of a step."""

    def __init__(self, rate: float, largest: int, random: np.random.Generator, like: Tensor) -> None:
        self._random = random
        self._mask = torch.from_numpy(random.random(2 * largest, np.float32) >= rate).to(like) / (1 - rate)

    def __call__(self, values: Tensor) -> Tensor:
        start = int(self._random.integers(len(self._mask) - values.numel()))
        return values.to(self._mask.dtype) * self._mask[start : start + values.numel()].view_as(values)


@dataclass
class Epochs:
    """The sized iterable that Lightning wants of a data loader."""

    examples: Examples
    steps: int
    random: np.random.Generator
    bunch: int

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Batch]:
        return self.examples.epoch(self.steps, self.random, self.bunch)


class Lesson(LightningModule):
    """Trains `network`, and keeps the weights that did best on dev."""

    def __init__(
        self, network: Network, recipe: Recipe, train: Examples, dev: Examples, random: np.random.Generator
    ) -> None:
        super().__init__()
        self.network = network
        self.curve: list[Epoch] = []
        self._best_weights: dict[str, Tensor] = {}
        self._recipe, self._train, self._dev = recipe, train, dev
        self._random = random
        self._batch_size = min(recipe.batch_size, max(_SMALLEST_BATCH, len(train) // _FEWEST_STEPS))
        self._steps = math.ceil(len(train) / self._batch_size)
        self._drop: Dropout = no_dropout
        self._losses: dict[str, list[tuple[Tensor, int]]] = {"train": [], "dev": []}
        self._started = time.perf_counter()

    def train_dataloader(self) -> Epochs:
        return Epochs(self._train, self._steps, self._random, self._recipe.bunch_size)

    def val_dataloader(self) -> Any:
        # A list would be taken for several loaders.
        return torch.utils.data.DataLoader(self._dev.in_order(self._recipe.batch_size), batch_size=None)  # type: ignore[arg-type]

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> Batch:
        return batch  # it was made there

    def on_train_start(self) -> None:
        if self._recipe.dropout:
            widest = max(self.network.hidden.weight.shape)
            dtype = torch.bfloat16 if self.trainer.precision == "bf16-mixed" else torch.float32
            like = torch.empty(0, dtype=dtype, device=self.device)
            self._drop = PooledDropout(
                self._recipe.dropout, 2 * self._batch_size * widest, self._random, like
            )

    def training_step(self, batch: Batch) -> Tensor:
        return self._mean_loss(batch, self._drop, "train")

    def validation_step(self, batch: Batch) -> None:
        with torch.autocast(self.device.type, enabled=False):
            self._mean_loss(batch, no_dropout, "dev")

    def on_validation_epoch_end(self) -> None:
        train = self._take_perplexity("train") if self._losses["train"] else None
        dev = self._take_perplexity("dev")
        if all(dev < earlier.dev_perplexity for earlier in self.curve):
            self._best_weights = {name: values.clone() for name, values in self.network.state_dict().items()}
        self.curve.append(Epoch(len(self.curve), train, dev, time.perf_counter() - self._started))
        self.log("dev_perplexity", dev)

    def has_diverged(self) -> bool:
        """A network can run away without overflowing, and early stopping would then keep it untrained.

        Overfitting also spoils dev, but does not do worse than guessing on the training text.
        """
        first, *later = (epoch.dev_perplexity for epoch in self.curve)
        is_guessing = (self.curve[-1].train_perplexity or 0) > self.network.shape.outputs
        return not math.isfinite(later[-1]) or (min(later) > 10 * first and is_guessing)

    def finish(self) -> None:
        """Go back to the best weights, and free what only training needed before the next member starts."""
        self.network.load_state_dict(self._best_weights)
        self.network.zero_grad()
        self._best_weights.clear()
        for optimizer in self.trainer.optimizers:
            optimizer.state.clear()

    def configure_optimizers(self) -> Any:
        recipe, named = self._recipe, dict(self.network.named_parameters())
        # The paper's equation 8 decays only hidden and output weights; a tied projection is the output's.
        exempt = () if self.network.shape.tied else ("projection",)
        decayed = [name for name, values in named.items() if values.ndim > 1 and name not in exempt]
        groups = [
            {"params": [named.pop(name) for name in decayed], "weight_decay": recipe.weight_decay},
            {"params": list(named.values()), "weight_decay": 0.0},
        ]
        optimizer: torch.optim.Optimizer
        if recipe.optimizer == "sgd":
            optimizer = torch.optim.SGD(groups, recipe.learning_rate * self._batch_size, fused=True)
        else:
            optimizer = torch.optim.AdamW(groups, recipe.learning_rate, betas=(0.9, 0.99), fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, self._rate_factor)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def _rate_factor(self, step: int) -> float:
        if self._recipe.decay is not None:
            return min(1, (step + 1) / (_WARM_UP * self._steps)) * self._recipe.decay ** (step / self._steps)
        total = self._steps * self._recipe.epochs
        return min(1, (step + 1) / (_WARM_UP * total), (total - step) / ((1 - _WARM_UP) * total))

    def _mean_loss(self, batch: Batch, drop: Dropout, stage: str) -> Tensor:
        contexts, rows, words = batch
        features = self.network.upper_layers(self.network.first_layer(contexts, drop), drop)
        loss = self.network.output_layer().loss(features, rows, words)
        self._losses[stage].append((loss.detach(), len(words)))  # `self.log` costs a millisecond a step
        return loss / len(words)

    def _take_perplexity(self, stage: str) -> float:
        losses, sizes = zip(*self._losses[stage], strict=True)
        self._losses[stage].clear()
        return float((torch.stack(losses).double().sum() / sum(sizes)).exp())
