"""The networks' non-linearities, each with an optional layer normalisation before it."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cslm.arrays.jit import summing_kernel, vector_kernel
from cslm.arrays.simd import IS_COMPILED, exp2

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"tanh": torch.tanh, "gelu": functional.gelu}

_EPSILON = 1e-5
_ONE, _ZERO = np.float32(1), np.float32(0)  # a plain number would turn a kernel's sums to float64
# The normal distribution's tail, to 7.5e-8: Abramowitz and Stegun, formula 26.2.17. Highest power first.
_TAIL_SCALE = np.float32(0.2316419)
_TAIL_SERIES = tuple(
    np.float32(each / math.sqrt(2 * math.pi))
    for each in (1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530)
)
_TAIL_END = np.float32(10)  # further out, it would reach subnormal numbers, which are slow
_GAUSSIAN_SCALE = np.float32(-0.5 / math.log(2))


def activated(sums: Tensor, activation: str, layer_norm: bool = False) -> Tensor:
    """The activation of each of a layer's `sums`, [rows, units] or [members, rows, units].

    `activation` is a key of `ACTIVATIONS`. With `layer_norm`, each row is normalised first.
    """
    # Torch's two passes take three times as long. Its GELU also keeps a oneDNN kernel of each shape, and
    # scoring's shapes seldom recur, so those would waste gigabytes.
    suits_kernel = IS_COMPILED and sums.is_cpu and sums.dtype == torch.float32 and not sums.requires_grad
    if activation == "gelu" and suits_kernel:
        result = sums.new_empty(sums.shape)
        _gelu_of_rows(sums.contiguous().flatten(0, -2).numpy(), layer_norm, result.flatten(0, -2).numpy())
        return result
    if layer_norm:
        sums = functional.layer_norm(sums, sums.shape[-1:], eps=_EPSILON)
    return ACTIVATIONS[activation](sums)


@vector_kernel
def _gelu_of_rows(sums: np.ndarray, layer_norm: bool, result: np.ndarray) -> None:
    for row in range(len(sums)):
        mean, scale = _mean_and_scale(sums[row]) if layer_norm else (_ZERO, _ONE)
        for unit in range(sums.shape[1]):
            value = (sums[row, unit] - mean) * scale
            distance = min(abs(value), _TAIL_END)
            place, series = _ONE / (_ONE + _TAIL_SCALE * distance), _ZERO
            for coefficient in _TAIL_SERIES:
                series = (series + coefficient) * place
            tail = series * exp2(_GAUSSIAN_SCALE * distance * distance) if distance < _TAIL_END else _ZERO
            result[row, unit] = value * (_ONE - tail if value > 0 else tail)


@summing_kernel
def _mean_and_scale(values: np.ndarray) -> tuple[np.float32, np.float32]:
    """The mean of `values`, and one over their standard deviation."""
    total = squares = _ZERO
    for unit in range(len(values)):
        total += values[unit]
    mean = np.float32(total / len(values))
    for unit in range(len(values)):
        squares += (values[unit] - mean) ** 2
    return mean, np.float32(1 / math.sqrt(squares / len(values) + _EPSILON))
