"""The optimiser, the learning-rate schedule and the dropout that a recipe asks for."""

from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cslm.neural.network import Network
from cslm.neural.stack import NetworkStack
from cslm.training.recipe import Recipe

SQUARES_MEMORY = 0.99  # the share of the gradients' mean square that a step keeps
_WARM_UP = 0.1  # of all steps, or with exponential decay of the first epoch's


def weight_groups(network: Network | NetworkStack) -> tuple[list[str], list[str]]:
    """The names of the weights that decay, and of the others. An optimiser numbers them in this order."""
    # Schwenk et al. 2006, equation 8, decays only hidden and output weights. A tied projection is the latter.
    exempt = () if network.shape.tied else ("projection",)
    names = [name for name, _ in network.named_parameters()]
    decayed = [name for name in names if not name.endswith("bias") and name not in exempt]
    return decayed, [name for name in names if name not in decayed]


def optimizer_for(network: Network | NetworkStack, recipe: Recipe, rate: Any) -> torch.optim.Optimizer:
    """The recipe's optimiser over the network's weights. With a tensor as its `rate`, a graph can hold it."""
    groups = [
        {"params": list(map(network.get_parameter, names)), "weight_decay": decay}
        for names, decay in zip(weight_groups(network), (recipe.weight_decay, 0.0), strict=True)
    ]
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, rate, fused=True)
    betas = 0.9, SQUARES_MEMORY
    return torch.optim.AdamW(groups, rate, betas, fused=True, capturable=torch.is_tensor(rate))


def peak_rate(recipe: Recipe, batch_size: int) -> float:
    """The highest learning rate for a batch's mean loss. The recipe gives SGD's for one example."""
    return recipe.learning_rate * batch_size if recipe.optimizer == "sgd" else recipe.learning_rate


def rate_factor(recipe: Recipe, share_done: float, steps: int) -> float:
    """The share of the peak learning rate for the next step, once `share_done` of a training has passed.

    The training has at most so many `steps`. A budget squeezes the whole schedule, and does not cut it off.
    """
    share_after = share_done + 1 / steps
    if recipe.decay is not None:
        return min(1, share_after * recipe.epochs / _WARM_UP) * recipe.decay ** (share_done * recipe.epochs)
    return min(1, share_after / _WARM_UP, (1 - share_done) / (1 - _WARM_UP))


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
        self.mask = torch.from_numpy(kept).to(like) / (1 - rate)
        self._seed, self._random = seed, Random()

    def start_step(self, step: int) -> None:
        """A step's masks depend on its number alone, so that a resumed training draws the same."""
        self._random.seed(f"{self._seed} {step}")

    def next_window(self, size: int) -> int:
        """Where in `mask` the step's next `size` values find theirs. The mask repeats for very many."""
        return self._random.randrange(len(self.mask) * self._repeats(size) - size)

    def next_mask(self, size: int) -> Tensor:
        """The factors for the step's next `size` values."""
        start, repeats = self.next_window(size), self._repeats(size)
        mask = self.mask if repeats == 1 else self.mask.repeat(repeats)
        return mask[start : start + size]

    def __call__(self, values: Tensor) -> Tensor:
        return values.to(self.mask.dtype) * self.next_mask(values.numel()).view_as(values)

    def _repeats(self, size: int) -> int:
        """Only a source, which may be far longer than its translation, needs more than the one mask."""
        return 1 if size < len(self.mask) else size // len(self.mask) + 2
