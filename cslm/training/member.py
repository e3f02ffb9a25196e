"""One network's way through training: its schedule, its curve, early stopping and its checkpoints.

None of it depends on the device, or on whether the network trains alone or in a stack. So a checkpoint
resumes anywhere.
"""

import math
import time
from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

import numpy as np
from torch import Tensor

from cslm.neural.network import Network
from cslm.training.active_words import ActiveWords
from cslm.training.checkpoints import Checkpoints, Diverged, load_state, save_state
from cslm.training.curves import Epoch, best_epoch
from cslm.training.examples import Examples
from cslm.training.optimizers import PooledDropout, peak_rate, rate_factor
from cslm.training.recipe import Recipe

Weights = dict[str, Tensor]  # a network's `state_dict`
OptimizerState = dict[int, dict[str, Tensor]]  # by the weights' places in `weight_groups`, as torch keeps it

_FEWEST_STEPS = 100  # in an epoch; a small text gets smaller batches
_SMALLEST_BATCH = 16


class NetworkState(NamedTuple):
    """The part of a checkpoint that lives on the device while a network trains."""

    weights: Weights
    optimizer: OptimizerState
    losses: list[tuple[float, int]]  # of this epoch so far: summed losses, each with its number of n-grams
    row_squares: Weights  # the state of the word tables' own optimiser, if they have one


class Member:
    """A network in training, as of its checkpoint if it has one.

    Args:
        name: Its name in the ensemble.
        network: With its initial weights, which are never changed.
        seed: With an epoch's or a step's number, this decides the sample and the dropout masks.
        recipe: The optimiser, the schedule, and the sizes of batches.
        train: The examples that each epoch is drawn from, on the device that will train.
        dev: The examples for validation, on that device too.
        checkpoints: Its files.
        time_share: The share of the recipe's `minutes` that it may take, since others may train after it.
    """

    trains_in_place = False  # whether `network` itself is trained, and not a copy
    rate_key = "ensemble.learning_rate"  # for messages

    def __init__(
        self,
        name: str,
        network: Network,
        seed: tuple[int, ...],
        recipe: Recipe,
        train: Examples,
        dev: Examples,
        checkpoints: Checkpoints,
        time_share: float = 1.0,
    ) -> None:
        self.name, self.network, self.recipe, self.train, self.dev = name, network, recipe, train, dev
        self._seed, self._checkpoints = seed, checkpoints
        self.batch_size = min(recipe.batch_size, max(_SMALLEST_BATCH, len(train) // _FEWEST_STEPS))
        self.epoch_steps = math.ceil(len(train) / self.batch_size)
        self._most_steps = self.epoch_steps * recipe.epochs
        if recipe.words is not None and recipe.words < self._most_steps * self.batch_size:
            self._most_steps = math.ceil(recipe.words / self.batch_size)
        self._most_seconds = 60 * (recipe.minutes or math.inf) * time_share

        self.step = 0
        self._seconds_spent = 0.0  # as of the latest step
        self.curve: list[Epoch] = []
        self._best_weights: Weights = {}
        self._state = NetworkState(network.state_dict(), {}, [], {})
        self._started = time.perf_counter()
        if checkpoints.unfinished.exists():
            saved = load_state(checkpoints.unfinished)
            self.step, self.curve = saved["step"], [Epoch(*point) for point in saved["curve"]]
            self._best_weights = saved["best_weights"]
            self._state = NetworkState(*(saved[key] for key in NetworkState._fields))
            self._started -= saved["seconds"]
            self._seconds_spent = saved["seconds_spent"]

    def working_copy(self) -> Network:
        """The network whose weights a module may change."""
        return self.network.train() if self.trains_in_place else deepcopy(self.network)

    def take_state(self) -> NetworkState:
        """The state to go on from. It is handed over once, so that no second copy stays in memory."""
        state = self._state
        del self._state
        return state

    @property
    def seconds(self) -> float:
        """How long it has trained by this process's clock, with the time before any checkpoint."""
        return time.perf_counter() - self._started

    def count_step(self, seconds: float) -> None:
        """Note that it has taken another step, after so many `seconds` of training."""
        self.step, self._seconds_spent = self.step + 1, seconds

    @property
    def share_done(self) -> float:
        """The share of its steps or of its time that is used up, whichever is larger."""
        return min(1, max(self.step / self._most_steps, self._seconds_spent / self._most_seconds))

    @property
    def rate_factor(self) -> float:
        """The share of the peak learning rate that its next step takes."""
        return rate_factor(self.recipe, self.share_done, self._most_steps)

    @property
    def peak_rate(self) -> float:
        return peak_rate(self.recipe, self.batch_size)

    @property
    def status(self) -> str:
        """A line for a progress display."""
        best = best_epoch(self.curve).dev_perplexity
        return f"epoch {self.curve[-1].epoch} of {self.recipe.epochs}, best dev perplexity {best:.2f}"

    @property
    def is_finished(self) -> bool:
        """Whether it has had all its epochs or its budget, has stopped improving, or has overflowed."""
        latest = self.curve[-1]
        is_stale = latest.epoch - best_epoch(self.curve).epoch >= self.recipe.patience
        has_overflowed = latest.epoch > 0 and not math.isfinite(latest.dev_perplexity)
        return self.share_done == 1 or is_stale or has_overflowed

    def epoch_random(self) -> np.random.Generator:
        """The generator that draws the sample of the epoch in which the next step lies."""
        return np.random.default_rng((*self._seed, 1 + self.step // self.epoch_steps))

    def dropout(self, like: Tensor) -> PooledDropout:
        """Its dropout, with masks of the type and on the device of `like`."""
        largest = 2 * self.batch_size * max(self.network.hidden.weight.shape)
        return PooledDropout(self.recipe.dropout, largest, self._seed, like)

    def active_words(self, network: Network) -> ActiveWords | None:
        """If the recipe samples words, what cuts each step's part out of `network`, its copy in training."""
        if self.recipe.samples is None:
            return None
        return ActiveWords(network, self.train.word_counts, self.batch_size, self.recipe.samples, self._seed)

    def end_epoch(self, train: float | None, dev: float, copy_weights: Callable[[], Weights]) -> None:
        """Add the perplexities to the curve. If that of dev is the best so far, keep the weights."""
        latest = Epoch(len(self.curve), train, dev, self.seconds)
        self.curve.append(latest)
        if best_epoch(self.curve) is latest:
            self._best_weights = {}  # freed first, since a large vocabulary's weights take 100 MB
            is_initial = latest.epoch == 0 and not self.trains_in_place
            self._best_weights = self.network.state_dict() if is_initial else copy_weights()

    def save(self, state: NetworkState) -> None:
        """Write a checkpoint with all that is needed to go on from this step."""
        own = {
            "step": self.step,
            "curve": list(map(tuple, self.curve)),
            "best_weights": self._best_weights,
            "seconds": self.seconds,
            "seconds_spent": self._seconds_spent,
        }
        save_state(own | state._asdict(), self._checkpoints.unfinished)

    def check_converged(self) -> None:
        """Raise `Diverged` if this finished member has."""
        if self._has_diverged():
            rate = self.recipe.learning_rate
            raise Diverged(f"{self.rate_key}={rate}: training diverged; lower the rate")

    def finish(self) -> None:
        """Replace the checkpoint with the best weights and the curve; or raise `Diverged`."""
        self.check_converged()
        result = {"weights": self._best_weights, "curve": list(map(tuple, self.curve))}
        self._best_weights = {}
        save_state(result, self._checkpoints.finished)
        self._checkpoints.unfinished.unlink(missing_ok=True)

    @property
    def _choices(self) -> int:
        """The perplexity of guessing."""
        return self.network.shape.outputs

    def _has_diverged(self) -> bool:
        """Whether the loss overflowed, or grew far beyond that of the initial weights.

        In the second case, early stopping would keep an untrained network. Overfitting also spoils dev,
        but it does not do worse than guessing on the training text.
        """
        first, *later = (epoch.dev_perplexity for epoch in self.curve)
        is_guessing = (self.curve[-1].train_perplexity or 0) > self._choices
        return not math.isfinite(later[-1]) or (min(later) > 10 * first and is_guessing)
