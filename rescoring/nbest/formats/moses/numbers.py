"""Kernels that read features and totals. They only spot a bad line; `layout` says what is wrong with it."""

import math
from typing import NamedTuple

import numpy as np

from cslm.arrays.decimals import number_at
from cslm.arrays.jit import helper, lean_kernel
from cslm.arrays.spans import byte_at, is_space
from cslm.arrays.strings import Strings

_EQUALS, _COLON, _UNDERSCORE = b"=:_"


class ByteSpans(NamedTuple):
    """`Strings` as a tuple, which kernels can take."""

    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def byte_spans(strings: Strings) -> ByteSpans:
    """The arrays of `strings` as a named tuple, which a kernel can take. Nothing is copied."""
    return ByteSpans(strings.data, strings.starts, strings.ends)


class DenseLabels(NamedTuple):
    """The dense labels that every line must have, in order."""

    data: np.ndarray
    offsets: np.ndarray  # label i is data[offsets[i]:offsets[i + 1]]
    columns: np.ndarray  # the column that follows each label, and then the number of columns


class LineNumbers(NamedTuple):
    """What `read_numbers` fills in, with a row for each line."""

    features: np.ndarray  # (rows, columns)
    totals: np.ndarray
    sparse_counts: np.ndarray


@helper
def _next_token(data: np.ndarray, position: int, end: int) -> int:
    while position < end and is_space(byte_at(data, position)):
        position += 1
    return position


@helper
def _token_end(data: np.ndarray, position: int, end: int) -> int:
    while position < end and not is_space(byte_at(data, position)):
        position += 1
    return position


@helper
def _is_label(data: np.ndarray, token_end: int) -> bool:
    return data[token_end - 1] == _EQUALS or data[token_end - 1] == _COLON


@helper
def _is_sparse_label(data: np.ndarray, start: int, end: int) -> bool:
    has_underscore = False
    for position in range(start, end):
        has_underscore |= data[position] == _UNDERSCORE
    return has_underscore and _is_label(data, end)


@helper
def _after_label(data: np.ndarray, start: int, end: int, labels: DenseLabels, label: int) -> int:
    """The end of this token if it is that label, or else `start`."""
    first = labels.offsets[label]
    stop = start + labels.offsets[label + 1] - first
    if stop >= end or not is_space(byte_at(data, stop)):
        return start
    differences = 0
    for offset in range(stop - start):
        differences += byte_at(data, start + offset) != byte_at(labels.data, first + offset)
    return start if differences else stop


@helper
def _after_sparse_feature(data: np.ndarray, start: int, end: int) -> int:
    """The end of a sparse label and its value that start here, or else `start`."""
    label_end = _token_end(data, start, end)
    value, stop = number_at(data, _next_token(data, label_end, end), end)
    return stop if _is_sparse_label(data, start, label_end) and math.isfinite(value) else start


@lean_kernel
def read_numbers(fields: ByteSpans, totals: ByteSpans, labels: DenseLabels, numbers: LineNumbers) -> int:
    """Fill `numbers`, and return how many rows are good before the first that is not."""
    data, last_label = fields.data, len(labels.columns) - 1
    for row in range(len(fields.starts)):
        position, end = fields.starts[row], fields.ends[row]
        label = column = 0
        while position < end:
            if column < labels.columns[label]:
                value, stop = number_at(data, position, end)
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
        total, stop = number_at(data, totals.starts[row], totals.ends[row])
        if column < labels.columns[last_label] or stop != totals.ends[row] or not math.isfinite(total):
            return row
        numbers.totals[row] = total
    return len(fields.starts)


@lean_kernel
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
                values[entry] = number_at(data, following, end)[0]
                entry += 1
            position = following


@lean_kernel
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
