"""A logarithm and an exponential that are inlined. The C library's would take a sixth of a search."""

import math

import numpy as np

from cslm.arrays.jit import helper

_LN_2 = math.log(2)
_FRACTION_BITS, _EXPONENT_BIAS = 52, 1023  # of a float64
_LEAST_POWER = -700.0  # its exponential is still a normal float64
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


@helper
def rough_log(value: float) -> float:
    """The natural log to within 0.006, which is enough for pruning. It rises steadily, from -inf at 0."""
    bits = np.float64(value).view(np.int64)
    fraction = (bits & (2**_FRACTION_BITS - 1)) * 2.0**-_FRACTION_BITS
    log2 = (bits >> _FRACTION_BITS) - _EXPONENT_BIAS + fraction * (1.3466 - 0.3466 * fraction)
    return _LN_2 * log2 if value > 0 else -np.inf


@helper
def exponential(power: float) -> float:
    """For a `power` of at most 0, to 13 digits. It has no branch, so a loop over it can be vectorised."""
    bounded = max(power, _LEAST_POWER)
    halvings = np.floor(bounded * (1 / _LN_2) + 0.5)
    rest, series = bounded - halvings * _LN_2, 0.0
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    scale = np.int64((np.int64(np.int32(halvings)) + _EXPONENT_BIAS) << _FRACTION_BITS).view(np.float64)
    return series * scale if power > _LEAST_POWER else 0.0
