"""The loss of a stack's output layers, in fixed shapes and without waiting for the device.

Each tail of the two-level softmax has a fixed number of slots, enough for any batch of the epoch. A step
sorts its n-grams into them on the device. So the logits are about a batch, plus the spare slots, times the
size of one class.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from cslm.arrays.ragged import places_in_rows
from cslm.arrays.spans import offsets_of
from cslm.neural.stack import NetworkStack
from cslm.runtime.device_memory import upload

_SLOTS_MULTIPLE = 32  # so that most epochs have the shapes of the one before


def class_sizes(words: Tensor, cuts: Sequence[int]) -> Tensor:
    """[batches, 1 + cuts]: how many of `words`, [batches, n-grams], are in the head and in each tail."""
    classes = torch.bucketize(words.long(), upload(np.array(cuts, np.int64), words.device), right=True)
    return classes.new_zeros(len(words), len(cuts) + 1).scatter_add_(1, classes, torch.ones_like(classes))


@dataclass(frozen=True)
class TailSlots:
    """The slots of all the tails, one tail after another. Those with equal capacities are equal."""

    capacities: tuple[int, ...]  # of each tail
    cuts: Tensor = field(compare=False)  # [tails]
    classes: Tensor = field(compare=False)  # [slots]: the class of each, where the head would be 0
    turns: Tensor = field(compare=False)  # [slots]: how many slots of its class come before each
    first_words: Tensor = field(compare=False)  # [slots]: the rank at which its class starts

    @classmethod
    def of(cls, needed: np.ndarray, cuts: Sequence[int], device: torch.device) -> Self:
        """Slots on `device` for at least the `needed` n-grams of each tail. The tails start at the `cuts`."""
        capacities = -(-np.maximum(needed, 1) // _SLOTS_MULTIPLE) * _SLOTS_MULTIPLE
        starts, tails = np.array(cuts, np.int64), np.repeat(np.arange(len(cuts)), capacities)
        arrays = starts, tails + 1, places_in_rows(offsets_of(capacities)), starts[tails]
        return cls(tuple(capacities.tolist()), *(upload(each.astype(np.int64), device) for each in arrays))

    def filled(self, classes: Tensor) -> tuple[Tensor, Tensor]:
        """For n-grams of these `classes`, [members, n-grams]: the one in each slot, and whether any is."""
        classes, order = classes.sort(dim=1, stable=True)
        own = self.classes.repeat(len(classes), 1)  # [members, slots]
        places = torch.searchsorted(classes, own) + self.turns
        is_filled = places < torch.searchsorted(classes, own, right=True)
        return order.gather(1, places * is_filled), is_filled


def summed_losses(
    stack: NetworkStack, features: Tensor, words: Tensor, sizes: Tensor, slots: TailSlots
) -> Tensor:
    """float32 [members]: each one's cross-entropy, summed over its n-grams.

    Args:
        stack: Holds the output layers.
        features: [members, n-grams, features], in the type that the products should have.
        words: [members, n-grams], as ranks.
        sizes: [members]: how many n-grams come before the padding.
        slots: Enough for these words.
    """
    shape, width = stack.shape, words.shape[1]
    word_counts = [end - start for start, end in pairwise([0, *shape.cuts, shape.outputs])]
    weight = stack.output_weight.to(features.dtype)
    # One split, since the gradient of each costs a copy of the whole. A tied projection has rows left over.
    *weights, _ = weight.split([*word_counts, weight.shape[1] - shape.outputs], 1)
    biases = list(stack.word_bias.to(features.dtype).split(word_counts, 1))
    is_real = torch.arange(width, device=words.device) < sizes[:, None]  # [members, n-grams]
    if not shape.cuts:
        return (_CrossEntropies.apply(features, weights[0], biases[0], words) * is_real).sum(1)

    weights[0] = torch.cat([weights[0], stack.class_weight.to(features.dtype)], 1)
    biases[0] = torch.cat([biases[0], stack.class_bias.to(features.dtype)], 1)
    classes = torch.bucketize(words, slots.cuts, right=True)  # [members, n-grams], 0 for a word of the head
    places, is_filled = slots.filled(classes)  # [members, slots]
    slotted = features.gather(1, places[:, :, None].expand(-1, -1, features.shape[2]))
    tail_choices = (words.gather(1, places) - slots.first_words) * is_filled
    inputs = [features, *slotted.split(slots.capacities, 1)]
    head_choices = torch.where(classes == 0, words, classes + (shape.cuts[0] - 1))
    choices = [head_choices, *tail_choices.split(slots.capacities, 1)]
    losses = torch.cat(list(map(_CrossEntropies.apply, inputs, weights, biases, choices)), 1)
    return (losses * torch.cat([is_real, is_filled], 1)).sum(1)


class _CrossEntropies(torch.autograd.Function):
    """Each row's `cross_entropy(linear(...))`. One matrix is the logits, the softmax and the gradient."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,  # [members, rows, features]
        weight: Tensor,  # [members, choices, features]
        bias: Tensor,  # [members, choices]
        choices: Tensor,  # [members, rows]
    ) -> Tensor:
        errors = torch.baddbmm(bias[:, None], hidden, weight.mT)  # [members, rows, choices]
        torch.softmax(errors, 2, out=errors)
        choices = choices[:, :, None]
        chosen = errors.gather(2, choices)
        errors.scatter_(2, choices, chosen - 1)
        ctx.save_for_backward(hidden, weight, errors)
        return -chosen.squeeze(2).float().clamp_min(torch.finfo(torch.float32).tiny).log()

    @staticmethod
    def backward(ctx: Any, scales: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        hidden, weight, errors = ctx.saved_tensors
        scales = scales.to(hidden.dtype)[:, :, None]  # [members, rows, 1]
        of_bias = torch.bmm(scales.mT, errors).squeeze(1)
        return torch.bmm(errors, weight) * scales, torch.bmm(errors.mT, hidden * scales), of_bias, None
