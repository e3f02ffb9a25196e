"""Kernels that read features and totals. They only spot a bad line; `layout` says what is wrong with it.

A field is followed by white space or a bar, and a window by a line feed, so no scan leaves the buffer.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import int64  # a plain 0 would have a helper compiled once more, for that literal

from cslm.jit import kernel
from cslm.strings import Strings

_ZERO, _NINE, _PLUS, _MINUS, _POINT, _LOWER_E, _UPPER_E = b"09+-.eE"
_SPACE, _EQUALS, _COLON, _UNDERSCORE = b" =:_"
_POWERS_OF_TEN = np.array([float(f"1e{exponent}") for exponent in range(310)])  # the last is infinite
_FULL_MANTISSA = 10**17


class ByteSpans(NamedTuple):
    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def byte_spans(strings: Strings) -> ByteSpans:
    return ByteSpans(strings.data, strings.starts, strings.ends)


class Labels(NamedTuple):
    """The dense labels that every line must have, in order."""

    data: np.ndarray
    offsets: np.ndarray  # label i is data[offsets[i]:offsets[i + 1]]
    columns: np.ndarray  # the column that follows each label, and then the number of columns


class Numbers(NamedTuple):
    features: np.ndarray  # (rows, columns)
    totals: np.ndarray
    sparse_counts: np.ndarray


@kernel
def _is_space(byte: int) -> bool:
    return byte == _SPACE or 9 <= byte <= 13


@kernel
def _byte(data: np.ndarray, position: int) -> int:
    return data[np.uint64(position)]  # unsigned, which saves numba's test for a negative index


@kernel
def _next_token(data: np.ndarray, position: int, end: int) -> int:
    while position < end and _is_space(_byte(data, position)):
        position += 1
    return position


@kernel
def _token_end(data: np.ndarray, position: int, end: int) -> int:
    while position < end and not _is_space(_byte(data, position)):
        position += 1
    return position


@kernel
def _digits(data: np.ndarray, position: int, value: int) -> tuple[int, int, int]:
    """Append digits to `value` while they fit: the value, how many were taken, and where they all end."""
    taken = 0
    while _ZERO <= _byte(data, position) <= _NINE:
        if value < _FULL_MANTISSA:
            value = 10 * value + (int64(_byte(data, position)) - _ZERO)
            taken += 1
        position += 1
    return value, taken, position


@kernel
def _sign(data: np.ndarray, position: int) -> tuple[int, int]:
    byte = _byte(data, position)
    return 1 - 2 * (byte == _MINUS), position + ((byte == _MINUS) | (byte == _PLUS))


@kernel
def _number(data: np.ndarray, start: int, end: int) -> tuple[float, int]:
    """The token's value, or NaN if it is no number, and where reading stopped.

    Up to 15 digits, within 22 places of the point, are rounded just once, and so exactly as by `float`.
    """
    sign, first = _sign(data, start)
    mantissa, whole, position = _digits(data, first, int64(0))
    exponent, decimals = position - first - whole, 0
    if _byte(data, position) == _POINT:
        mantissa, decimals, position = _digits(data, position + 1, mantissa)
    valid = whole + decimals > 0
    if _byte(data, position) == _LOWER_E or _byte(data, position) == _UPPER_E:
        power_sign, position = _sign(data, position + 1)
        power, taken, position = _digits(data, position, int64(0))
        valid = valid and taken > 0
        exponent += power_sign * power
    if not valid or (position < end and not _is_space(_byte(data, position))):
        return np.nan, position
    exponent -= decimals
    scale = _POWERS_OF_TEN[min(abs(exponent), len(_POWERS_OF_TEN) - 1)]
    return sign * (mantissa * scale if exponent > 0 else mantissa / scale), position


@kernel
def span_values(spans: ByteSpans) -> np.ndarray:
    """NaN for a span that is not just one number."""
    values = np.full(len(spans.starts), np.nan)
    for row in range(len(values)):
        if spans.starts[row] < spans.ends[row]:
            value, stop = _number(spans.data, spans.starts[row], spans.ends[row])
            values[row] = value if stop == spans.ends[row] else np.nan
    return values


@kernel
def _is_label(data: np.ndarray, token_end: int) -> bool:
    return data[token_end - 1] == _EQUALS or data[token_end - 1] == _COLON


@kernel
def _is_sparse_label(data: np.ndarray, start: int, end: int) -> bool:
    has_underscore = False
    for position in range(start, end):
        has_underscore |= data[position] == _UNDERSCORE
    return has_underscore and _is_label(data, end)


@kernel
def _after_label(data: np.ndarray, start: int, end: int, labels: Labels, label: int) -> int:
    """The end of this token if it is that label, or else `start`."""
    first = labels.offsets[label]
    stop = start + labels.offsets[label + 1] - first
    if stop >= end or not _is_space(_byte(data, stop)):
        return start
    differences = 0
    for offset in range(stop - start):
        differences += _byte(data, start + offset) != _byte(labels.data, first + offset)
    return start if differences else stop


@kernel
def _after_sparse_feature(data: np.ndarray, start: int, end: int) -> int:
    """The end of a sparse label and its value that start here, or else `start`."""
    label_end = _token_end(data, start, end)
    value, stop = _number(data, _next_token(data, label_end, end), end)
    return stop if _is_sparse_label(data, start, label_end) and math.isfinite(value) else start


@kernel
def read_numbers(fields: ByteSpans, totals: ByteSpans, labels: Labels, numbers: Numbers) -> int:
    """Fill `numbers`, and return how many rows are good before the first that is not."""
    data, last_label = fields.data, len(labels.columns) - 1
    for row in range(len(fields.starts)):
        position, end = fields.starts[row], fields.ends[row]
        label = column = int64(0)
        while position < end:
            if column < labels.columns[label]:
                value, stop = _number(data, position, end)
                if not math.isfinite(value):
                    return row
                numbers.features[row, column] = value
                column += 1
            else:
                stop = position
                if label < last_label:
                    stop = _after_label(data, position, end, labels, label)
                if stop > position:
                    label += 1
                else:
                    stop = _after_sparse_feature(data, position, end)
                    if stop == position:
                        return row
                    numbers.sparse_counts[row] += 1
            position = _next_token(data, stop, end)
        total, stop = _number(data, totals.starts[row], totals.ends[row])
        if column < labels.columns[last_label] or stop != totals.ends[row] or not math.isfinite(total):
            return row
        numbers.totals[row] = total
    return len(fields.starts)


@kernel
def read_sparse(fields: ByteSpans, names: ByteSpans, values: np.ndarray) -> None:
    """Fill in the sparse features that `read_numbers` has counted."""
    data, entry = fields.data, 0
    for row in range(len(fields.starts)):
        position, end = fields.starts[row], fields.ends[row]
        while position < end:
            stop = _token_end(data, position, end)
            following = _next_token(data, stop, end)
            if _is_sparse_label(data, position, stop):
                names.starts[entry], names.ends[entry] = position, stop - 1
                values[entry] = _number(data, following, end)[0]
                entry += 1
            position = following


@kernel
def locate_column(fields: ByteSpans, column: int, found: ByteSpans) -> None:
    """Fill in where each good feature field spells its value of this dense column."""
    data = fields.data
    for row in range(len(fields.starts)):
        position, end = fields.starts[row], fields.ends[row]
        passed, is_dense = 0, True
        while position < end and passed <= column:
            stop = _token_end(data, position, end)
            if _is_label(data, stop):
                is_dense = not _is_sparse_label(data, position, stop)
            elif is_dense:
                found.starts[row], found.ends[row] = position, stop
                passed += 1
            position = _next_token(data, stop, end)
