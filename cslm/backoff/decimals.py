"""Decimal numbers parsed in bulk from spans of bytes."""

import numpy as np

from cslm.jit import kernel

_ZERO, _NINE, _PLUS, _MINUS, _POINT, _LOWER_E, _UPPER_E = b"09+-.eE"


@kernel
def _sign(data: np.ndarray, position: int, end: int) -> tuple[float, int]:
    """An optional sign, and the position after it."""
    if position < end and (data[position] == _MINUS or data[position] == _PLUS):
        return -1.0 if data[position] == _MINUS else 1.0, position + 1
    return 1.0, position


@kernel
def _digits(data: np.ndarray, position: int, end: int, value: float) -> tuple[float, int]:
    """`value` with a run of digits appended, and the position after them."""
    while position < end and _ZERO <= data[position] <= _NINE:
        value = 10 * value + (data[position] - _ZERO)
        position += 1
    return value, position


@kernel
def _decimal(data: np.ndarray, start: int, end: int) -> float:
    sign, start = _sign(data, start, end)
    value, position = _digits(data, start, end, 0.0)
    whole_digits, places = position - start, 0
    if position < end and data[position] == _POINT:
        start = position + 1
        value, position = _digits(data, start, end, value)
        places = position - start
    if whole_digits + places == 0:
        return np.nan
    if position < end and (data[position] == _LOWER_E or data[position] == _UPPER_E):
        exponent_sign, start = _sign(data, position + 1, end)
        exponent, position = _digits(data, start, end, 0.0)
        value = value * 10.0 ** (exponent_sign * exponent) if position > start else np.nan
    return sign * value * 0.1**places if position == end else np.nan


@kernel
def parse_decimals(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The number in each span, such as `-1.5` or `2e-07`, to about 15 digits. Anything else gives NaN."""
    values = np.empty(len(starts))
    for span in range(len(starts)):
        values[span] = _decimal(data, starts[span], ends[span])
    return values
