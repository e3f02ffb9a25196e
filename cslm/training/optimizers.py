"""The optimiser, the learning-rate schedule and the dropout that a recipe asks for."""

from random import Random

import numpy as np
import torch
from torch import Tensor

from cslm.neural.network import Network
from cslm.training.recipe import Recipe

_WARM_UP = 0.1  # of all steps, or with exponential decay of the first epoch's


def optimizer_for(network: Network, recipe: Recipe, batch_size: int) -> torch.optim.Optimizer:
    """The recipe's optimiser over the network's weights. SGD's rate is multiplied by `batch_size`."""
    named = dict(network.named_parameters())
    # Schwenk et al. 2006, equation 8, decays only hidden and output weights. A tied projection is the latter.
    exempt = () if network.shape.tied else ("projection",)
    decayed = [name for name, values in named.items() if values.ndim > 1 and name not in exempt]
    groups = [
        {"params": [named.pop(name) for name in decayed], "weight_decay": recipe.weight_decay},
        {"params": list(named.values()), "weight_decay": 0.0},
    ]
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, recipe.learning_rate * batch_size, fused=True)
    return torch.optim.AdamW(groups, recipe.learning_rate, betas=(0.9, 0.99), fused=True)


def rate_factor(recipe: Recipe, steps_done: int, epoch_steps: int) -> float:
    """The share of the peak learning rate for the step after `steps_done`, with `epoch_steps` an epoch."""
    epochs_done, step_length = steps_done / epoch_steps, 1 / epoch_steps
    if recipe.decay is not None:
        return min(1, (epochs_done + step_length) / _WARM_UP) * recipe.decay**epochs_done
    rising = (epochs_done + step_length) / (_WARM_UP * recipe.epochs)
    return min(1, rising, (1 - epochs_done / recipe.epochs) / (1 - _WARM_UP))


class PooledDropout:
    """Dropout whose masks are random windows of one long mask. Drawing each anew costs a third of a step.

    Args:
        rate: The share of the values to drop. The others are scaled up, so that the mean stays.
        largest: How many values a call usually has at most.
        seed: Decides the long mask and the windows.
        like: A tensor with the type and the device that the results should have.
    """

    def __init__(self, rate: float, largest: int, seed: tuple[int, ...], like: Tensor) -> None:
        kept = np.random.default_rng(seed).random(2 * largest, np.float32) >= rate
        self._mask = torch.from_numpy(kept).to(like) / (1 - rate)
        self._seed, self._random = seed, Random()

    def start_step(self, step: int) -> None:
        """A step's masks depend on its number alone, so that a resumed training draws the same."""
        self._random.seed(f"{self._seed} {step}")

    def __call__(self, values: Tensor) -> Tensor:
        mask = self._mask
        if values.numel() >= len(mask):  # a source may be far longer than its translation
            mask = mask.repeat(values.numel() // len(mask) + 2)
        start = self._random.randrange(len(mask) - values.numel())
        return values.to(mask.dtype) * mask[start : start + values.numel()].view_as(values)
