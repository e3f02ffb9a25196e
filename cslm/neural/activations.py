"""The networks' non-linearities in torch, each with an optional layer normalisation before it."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from cslm.arrays.simd import IS_COMPILED
from cslm.neural.cpu.activations import LAYER_NORM_EPSILON, activate_rows

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"tanh": torch.tanh, "gelu": functional.gelu}


def activated(sums: Tensor, activation: str, layer_norm: bool = False) -> Tensor:
    """The activation of each of a layer's `sums`, [rows, units] or [members, rows, units].

    `activation` is "tanh" or "gelu". With `layer_norm`, each row is normalised first.
    """
    # Torch's two passes take three times as long. Its GELU also keeps a oneDNN kernel of each shape, and
    # scoring's shapes seldom recur, so those would waste gigabytes.
    suits_kernel = IS_COMPILED and sums.is_cpu and sums.dtype == torch.float32 and not sums.requires_grad
    if activation == "gelu" and suits_kernel:
        result = sums.clone(memory_format=torch.contiguous_format)
        activate_rows(result.flatten(0, -2).numpy(), True, layer_norm)
        return result
    if layer_norm:
        sums = functional.layer_norm(sums, sums.shape[-1:], eps=LAYER_NORM_EPSILON)
    return _ACTIVATIONS[activation](sums)
