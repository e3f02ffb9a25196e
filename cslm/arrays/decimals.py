"""Decimal numbers parsed in bulk from spans of bytes."""

import numpy as np

from cslm.arrays.jit import helper, kernel
from cslm.arrays.spans import byte_at, is_space

_ZERO, _NINE, _PLUS, _MINUS, _POINT, _LOWER_E, _UPPER_E = b"09+-.eE"
_POWERS_OF_TEN = np.array([float(f"1e{exponent}") for exponent in range(310)])  # the last is infinite
_FULL_MANTISSA = 10**17


@helper
def _peek(data: np.ndarray, position: int, end: int) -> int:
    return int(np.int64(byte_at(data, position))) if position < end else 0


@helper
def _sign(data: np.ndarray, position: int, end: int) -> tuple[int, int]:
    """1 or -1, and the position after any sign."""
    byte = _peek(data, position, end)
    return 1 - 2 * (byte == _MINUS), position + ((byte == _MINUS) | (byte == _PLUS))


@helper
def _digits(data: np.ndarray, position: int, end: int, value: int) -> tuple[int, int, int]:
    """Append digits to `value` while they fit: the value, how many were taken, and where they all end."""
    taken = 0
    while _ZERO <= _peek(data, position, end) <= _NINE:
        if value < _FULL_MANTISSA:
            value = 10 * value + (_peek(data, position, end) - _ZERO)
            taken += 1
        position += 1
    return value, taken, position


@helper
def number_at(data: np.ndarray, start: int, end: int) -> tuple[float, int]:
    """The value of the word at `data[start]`, or NaN if it is no number; and where reading stopped.

    Nothing is read from `end` on. Up to 15 digits, within 22 places of the point, are rounded just once, and
    so exactly as by `float`.
    """
    sign, first = _sign(data, start, end)
    mantissa, whole, position = _digits(data, first, end, 0)
    exponent, decimals = position - first - whole, 0
    if _peek(data, position, end) == _POINT:
        mantissa, decimals, position = _digits(data, position + 1, end, mantissa)
    valid = whole + decimals > 0
    if _peek(data, position, end) == _LOWER_E or _peek(data, position, end) == _UPPER_E:
        power_sign, position = _sign(data, position + 1, end)
        power, taken, position = _digits(data, position, end, 0)
        valid = valid and taken > 0
        exponent += power_sign * power
    if not valid or (position < end and not is_space(byte_at(data, position))):
        return np.nan, position
    exponent -= decimals
    scale = _POWERS_OF_TEN[min(abs(exponent), len(_POWERS_OF_TEN) - 1)]
    return sign * (mantissa * scale if exponent > 0 else mantissa / scale), position


@kernel
def parse_decimals(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The number in each `data[starts[i]:ends[i]]`, such as `-1.5` or `2e-07`. Anything else gives NaN."""
    values = np.empty(len(starts))
    for span in range(len(starts)):
        value, stop = number_at(data, starts[span], ends[span])
        values[span] = value if stop == ends[span] else np.nan
    return values
