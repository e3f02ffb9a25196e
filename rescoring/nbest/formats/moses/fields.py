"""Kernels that find the fields of each line, and take segmentation markers and factors out of the text."""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, kernel, lean_kernel
from cslm.arrays.spans import byte_at, is_space
from cslm.arrays.strings import Strings

_LINE = 4  # the place of the whole line among the LineFields
_BAR, _RETURN, _HYPHEN, _COMMA, _ZERO, _NINE = b"|\r-,09"


class LineFields(NamedTuple):
    """Each has a string for each line. All but `line` are trimmed, and a field that is missing is empty."""

    id: Strings
    text: Strings
    features: Strings
    total: Strings
    line: Strings


@helper
def _trimmed(data: np.ndarray, start: int, end: int) -> tuple[int, int]:
    while end > start and is_space(data[end - 1]):
        end -= 1
    while start < end and is_space(data[start]):
        start += 1
    return start, end


@helper
def _next_separator(data: np.ndarray, start: int, end: int) -> int:
    """Where the next `|||` starts, or `end`. One of any three bars in a row is at a third byte."""
    for probe in range(start + 2, end, 3):
        if byte_at(data, probe) == _BAR:
            for first in range(probe - 2, min(probe + 1, end - 2)):
                if data[first] == _BAR and data[first + 1] == _BAR and data[first + 2] == _BAR:
                    return first
    return end


@helper
def _repeats_id(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, row: int) -> bool:
    start, previous = starts[0, row], starts[0, row - 1]
    same = ends[0, row] - start == ends[0, row - 1] - previous
    for offset in range(ends[0, row] - start):
        same = same and data[start + offset] == data[previous + offset]
    return same


@lean_kernel
def _split_lines(
    data: np.ndarray, offsets: np.ndarray, starts: np.ndarray, ends: np.ndarray, has_new_id: np.ndarray
) -> int:
    """Fill in the spans, which are indexed by field and row, and return the number of rows."""
    row = 0
    for line in range(len(offsets) - 1):
        start, end = offsets[line], offsets[line + 1] - 1
        while end > start and data[end - 1] == _RETURN:
            end -= 1
        if _trimmed(data, start, end)[1] == start:
            continue
        starts[_LINE, row], ends[_LINE, row] = start, end
        for field in range(_LINE):
            separator = _next_separator(data, start, end)
            starts[field, row], ends[field, row] = _trimmed(data, start, separator)
            start = min(separator + 3, end)
        has_new_id[row] = row == 0 or not _repeats_id(data, starts, ends, row)  # while it is in the cache
        row += 1
    return row


def split_lines(data: np.ndarray, offsets: np.ndarray) -> tuple[LineFields, np.ndarray]:
    """The fields of the lines at `offsets` that are not blank, and the rows at which the id changes."""
    starts, ends = np.empty((2, _LINE + 1, len(offsets) - 1), np.int64)
    rows = _split_lines(data, offsets, starts, ends, has_new_id := np.zeros(len(offsets), bool))
    fields = (Strings(data, starts[field, :rows], ends[field, :rows]) for field in range(_LINE + 1))
    return LineFields(*fields), np.flatnonzero(has_new_id)


@kernel
def holds_bar(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> bool:
    """Whether any of these spans of `data` has a `|`."""
    bars = 0
    for row in range(len(starts)):
        for position in range(starts[row], ends[row]):
            bars += byte_at(data, position) == _BAR
    return bars > 0


@helper
def _after_digits(data: np.ndarray, position: int, end: int) -> int:
    while position < end and _ZERO <= data[position] <= _NINE:
        position += 1
    return position


@helper
def _after_marker(data: np.ndarray, start: int, end: int) -> int:
    """The end of a `|3-4|` or `|3-4,details|` that starts here, or else `start`."""
    if data[start] != _BAR:
        return start
    hyphen = _after_digits(data, start + 1, end)
    if hyphen == start + 1 or hyphen == end or data[hyphen] != _HYPHEN:
        return start
    closing = _after_digits(data, hyphen + 1, end)
    if closing == hyphen + 1 or closing == end:
        return start
    if data[closing] == _COMMA:
        while closing < end and data[closing] != _BAR:
            closing += 1
    return closing + 1 if closing < end and data[closing] == _BAR else start


@kernel
def _copy_without_markers(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, out: np.ndarray, offsets: np.ndarray
) -> None:
    """Copy trimmed texts to `out`, each marker left out with the white space before it."""
    size = 0
    for row in range(len(starts)):
        position, end = starts[row], ends[row]
        while position < end:
            starts_word = position == starts[row] or is_space(data[position - 1])
            after = _after_marker(data, position, end) if starts_word else position
            if after > position:
                position = after
                while size > offsets[row] and is_space(out[size - 1]):
                    size -= 1
                continue
            if size > offsets[row] or not is_space(data[position]):
                out[size] = data[position]
                size += 1
            position += 1
        offsets[row + 1] = size


@helper
def _is_factored(data: np.ndarray, start: int, end: int) -> bool:
    """Whether every word has a bar after its first byte. A bar in only some words is just text."""
    length, has_bar = 0, False
    for position in range(start, end):
        if not is_space(data[position]):
            has_bar |= length > 0 and data[position] == _BAR
            length += 1
        elif length and not has_bar:
            return False
        else:
            length, has_bar = 0, False
    return has_bar


@kernel
def _drop_factors(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
    """Shorten, in place, each trimmed text of `word|tag` words to their first factors."""
    for row in range(len(starts)):
        if _is_factored(data, starts[row], ends[row]):
            size, starts_word, is_tag = starts[row], True, False
            for position in range(starts[row], ends[row]):
                byte = data[position]
                is_tag = not is_space(byte) and (is_tag or (byte == _BAR and not starts_word))
                starts_word = is_space(byte)
                if not is_tag:
                    data[size] = byte
                    size += 1
            ends[row] = size


def plain_words(texts: Strings) -> Strings:
    """Trimmed texts without their markers and factors."""
    if not holds_bar(texts.data, texts.starts, texts.ends):
        return texts
    data, offsets = np.empty((texts.ends - texts.starts).sum(), np.uint8), np.zeros(len(texts) + 1, np.int64)
    _copy_without_markers(texts.data, texts.starts, texts.ends, data, offsets)
    plain = Strings(data[: offsets[-1]], offsets[:-1], offsets[1:].copy())
    _drop_factors(plain.data, plain.starts, plain.ends)
    return plain
