"""How one network learns, as a Lightning module."""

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

from cslm.neural.network import Dropout, Network, no_dropout
from cslm.training.checkpoints import State
from cslm.training.curves import Epoch
from cslm.training.examples import Batch, Examples
from cslm.training.optimizers import PooledDropout, optimizer_for, rate_factor
from cslm.training.recipe import Recipe

_FEWEST_STEPS = 100  # an epoch; a small text gets smaller batches
_SMALLEST_BATCH = 16


@dataclass
class _RestOfEpoch:
    """The sized iterable that Lightning wants of a data loader."""

    examples: Examples
    steps: int
    done: int
    seed: tuple[int, ...]
    bunch: int

    def __len__(self) -> int:
        return self.steps - self.done

    def __iter__(self) -> Iterator[Batch]:
        return islice(
            self.examples.epoch(self.steps, np.random.default_rng(self.seed), self.bunch), self.done, None
        )


class NetworkModule(LightningModule):
    """Trains `network`, and keeps the weights that did best on dev. It can stop and go on at any step."""

    def __init__(
        self, network: Network, recipe: Recipe, train: Examples, dev: Examples, seed: tuple[int, ...]
    ) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe
        self._train, self._dev, self._seed = train, dev, seed
        self._batch_size = min(recipe.batch_size, max(_SMALLEST_BATCH, len(train) // _FEWEST_STEPS))
        self._steps = math.ceil(len(train) / self._batch_size)
        self.most_steps = self._steps * recipe.epochs
        self._drop: Dropout = no_dropout

        self.step = 0
        self.curve: list[Epoch] = []
        self._best_weights: dict[str, Tensor] = {}
        self._earlier_moments: State = {}
        self._losses: dict[str, list[tuple[Tensor, int]]] = {"train": [], "dev": []}
        self._started = time.perf_counter()

    @property
    def best(self) -> Epoch:
        return min(self.curve, key=lambda epoch: epoch.dev_perplexity)

    def snapshot(self) -> State:
        return {
            "step": self.step,
            "curve": list(map(tuple, self.curve)),
            "weights": self.network.state_dict(),
            "best_weights": self._best_weights,
            "moments": self.trainer.optimizers[0].state_dict()["state"],
            "losses": [(float(loss), size) for loss, size in self._losses["train"]],
            "seconds": time.perf_counter() - self._started,
        }

    def resume(self, state: State) -> None:
        self.step, self.curve = state["step"], [Epoch(*point) for point in state["curve"]]
        self.network.load_state_dict(state["weights"])
        self._best_weights, self._earlier_moments = state["best_weights"], state["moments"]
        self._losses["train"] = [(torch.tensor(loss), size) for loss, size in state["losses"]]
        self._started -= state["seconds"]

    def finish(self) -> State:
        """The result. The rest is freed now, since Lightning's reference cycles would hold it for long."""
        result = {"weights": self._best_weights, "curve": list(map(tuple, self.curve))}
        self._best_weights = {}
        self.trainer.optimizers[0].state.clear()
        self.network.zero_grad()
        for values in self.network.parameters():
            values.data = torch.empty(0)
        return result

    def has_diverged(self) -> bool:
        """A network can run away without overflowing, and early stopping would then keep it untrained.

        Overfitting also spoils dev, but does not do worse than guessing on the training text.
        """
        first, *later = (epoch.dev_perplexity for epoch in self.curve)
        is_guessing = (self.curve[-1].train_perplexity or 0) > self.network.shape.outputs
        return not math.isfinite(later[-1]) or (min(later) > 10 * first and is_guessing)

    def train_dataloader(self) -> _RestOfEpoch:
        epoch, done = divmod(self.step, self._steps)
        return _RestOfEpoch(self._train, self._steps, done, (*self._seed, 1 + epoch), self.recipe.bunch_size)

    def val_dataloader(self) -> Any:
        # A list would be taken for several loaders.
        return torch.utils.data.DataLoader(self._dev.in_order(self.recipe.batch_size), batch_size=None)  # type: ignore[arg-type]

    def transfer_batch_to_device(self, batch: Batch, device: torch.device, dataloader_idx: int) -> Batch:
        return batch  # it was made there

    def configure_optimizers(self) -> Any:
        optimizer = optimizer_for(self.network, self.recipe, self._batch_size)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": self._earlier_moments})
        self._earlier_moments, first = {}, self.step
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: rate_factor(self.recipe, (first + step) / self._steps, 1 / self._steps)
        )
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
        latest = Epoch(
            len(self.curve), train, self._take_perplexity("dev"), time.perf_counter() - self._started
        )
        self.curve.append(latest)
        if self.best is latest:
            self._best_weights = {name: values.clone() for name, values in self.network.state_dict().items()}
        is_stale = latest.epoch - self.best.epoch >= self.recipe.patience
        self.trainer.should_stop = is_stale or (latest.epoch > 0 and not math.isfinite(latest.dev_perplexity))

    def _mean_loss(self, batch: Batch, drop: Dropout, stage: str) -> Tensor:
        contexts, rows, words, source = batch
        features = self.network.upper_layers(self.network.first_layer(contexts, drop), drop, source)
        loss = self.network.output_layer().loss(features, rows, words)
        self._losses[stage].append((loss.detach(), len(words)))  # `self.log` costs a millisecond a step
        return loss / len(words)

    def _take_perplexity(self, stage: str) -> float:
        losses, sizes = zip(*self._losses[stage], strict=True)
        self._losses[stage].clear()
        return float((torch.stack(losses).double().sum() / sum(sizes)).exp())
