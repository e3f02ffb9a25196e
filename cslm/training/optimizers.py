"""What a recipe's optimiser, learning rate and dropout come to."""

from random import Random

import numpy as np
import torch
from torch import Tensor

from cslm.neural.network import Network
from cslm.training.recipe import Recipe

_WARM_UP = 0.1  # of all steps, or with exponential decay of the first epoch's


def optimizer_for(network: Network, recipe: Recipe, batch_size: int) -> torch.optim.Optimizer:
    named = dict(network.named_parameters())
    # The paper's equation 8 decays only hidden and output weights; a tied projection is the output's.
    exempt = () if network.shape.tied else ("projection",)
    decayed = [name for name, values in named.items() if values.ndim > 1 and name not in exempt]
    groups = [
        {"params": [named.pop(name) for name in decayed], "weight_decay": recipe.weight_decay},
        {"params": list(named.values()), "weight_decay": 0.0},
    ]
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, recipe.learning_rate * batch_size, fused=True)
    return torch.optim.AdamW(groups, recipe.learning_rate, betas=(0.9, 0.99), fused=True)


def rate_factor(recipe: Recipe, epochs_done: float, step_length: float) -> float:
    """The share of the peak rate for the next step, whose length is in epochs."""
    if recipe.decay is not None:
        return min(1, (epochs_done + step_length) / _WARM_UP) * recipe.decay**epochs_done
    rising = (epochs_done + step_length) / (_WARM_UP * recipe.epochs)
    return min(1, rising, (1 - epochs_done / recipe.epochs) / (1 - _WARM_UP))


class PooledDropout:
    """Dropout whose masks are random windows of one long mask: drawing each costs a third of a step."""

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
