"""The networks' non-linearities for one row of sums, in loops that are vectorised."""

import math

import numpy as np

from cslm.arrays.jit import summing_kernel, vector_kernel
from cslm.arrays.simd import exp2

LAYER_NORM_EPSILON = 1e-5

_ONE, _ZERO = np.float32(1), np.float32(0)  # a plain number would turn a kernel's sums to float64
# The normal distribution's tail, to 7.5e-8: Abramowitz and Stegun, formula 26.2.17. Highest power first.
_TAIL_SCALE = np.float32(0.2316419)
_TAIL_SERIES = tuple(
    np.float32(each / math.sqrt(2 * math.pi))
    for each in (1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530)
)
_TAIL_END = np.float32(10)  # further out, it would reach subnormal numbers, which are slow
_GAUSSIAN_SCALE, _TANH_SCALE = np.float32(-0.5 / math.log(2)), np.float32(-2 / math.log(2))


@vector_kernel
def activate(sums: np.ndarray, is_gelu: bool, layer_norm: bool) -> None:
    """Replace each of the float32 `sums` of one row by its GELU or its tanh, after any normalising."""
    mean, scale = _mean_and_scale(sums) if layer_norm else (_ZERO, _ONE)
    if is_gelu:
        for unit in range(len(sums)):
            value = (sums[unit] - mean) * scale
            distance = min(abs(value), _TAIL_END)
            place, series = _ONE / (_ONE + _TAIL_SCALE * distance), _ZERO
            for coefficient in _TAIL_SERIES:
                series = (series + coefficient) * place
            tail = series * exp2(_GAUSSIAN_SCALE * distance * distance) if distance < _TAIL_END else _ZERO
            sums[unit] = value * (_ONE - tail if value > 0 else tail)
    else:
        for unit in range(len(sums)):
            value = (sums[unit] - mean) * scale
            decay = exp2(_TANH_SCALE * abs(value))
            size = (_ONE - decay) / (_ONE + decay)
            sums[unit] = size if value > 0 else -size


@vector_kernel
def activate_rows(sums: np.ndarray, is_gelu: bool, layer_norm: bool) -> None:
    """`activate` for each row of a matrix."""
    for row in range(len(sums)):
        activate(sums[row], is_gelu, layer_norm)


@summing_kernel
def _mean_and_scale(values: np.ndarray) -> tuple[np.float32, np.float32]:
    """The mean of `values`, and one over their standard deviation."""
    total = squares = _ZERO
    for unit in range(len(values)):
        total += values[unit]
    mean = np.float32(total / len(values))
    for unit in range(len(values)):
        squares += (values[unit] - mean) ** 2
    return mean, np.float32(1 / math.sqrt(squares / len(values) + LAYER_NORM_EPSILON))
