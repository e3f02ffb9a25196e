"""Writing a list by splicing numbers into lines: those that it was read from, or new ones."""

from collections.abc import Callable, Sequence
from typing import IO, NamedTuple

import numpy as np

from cslm.arrays.jit import helper, lean_kernel
from cslm.arrays.ragged import row_numbers, side_by_side
from cslm.arrays.spans import cut_by_budget, offsets_of
from cslm.arrays.strings import Strings
from cslm.errors import InputError
from rescoring.nbest.formats.catalogue import format_named
from rescoring.nbest.formats.moses.extras import cannot_hold, written_tails, written_texts
from rescoring.nbest.formats.moses.numbers import ByteSpans, byte_spans, locate_column
from rescoring.nbest.lists import DECIMALS, WORD_PENALTY, NBest, SourceLines

_PIECE = 1 << 20  # bytes of input written at once
_LONGEST_NUMBER = 24
_UNITS_IN_ONE = 10**DECIMALS
_ZERO, _MINUS, _POINT, _NEWLINE = b"0-.\n"


class _Edits(NamedTuple):
    """In each row, edit e puts `labels[e]` and `values[row, e]` in place of a span, which may be empty."""

    starts: np.ndarray  # (rows, edits), left to right
    ends: np.ndarray
    values: np.ndarray
    labels: ByteSpans


def write_moses(nbest: NBest, file: IO[bytes]) -> None:
    """A list that was read keeps its lines, byte for byte but for the features that `with_features` set."""
    source = nbest.source
    if source is None:
        _write_afresh(nbest, file)
        return
    keeps_length = nbest.has_added_length and nbest.toolkit and format_named(nbest.toolkit).keeps_added_length
    counted = {WORD_PENALTY} if keeps_length else set()
    edited = [name for name in nbest.names if name in nbest.edited | counted]
    columns = [nbest.names[name].start for name in edited]
    labels = [
        "" if column < source.width else f" {name}{source.label_mark} "
        for name, column in zip(edited, columns, strict=True)
    ]

    def edits(rows: slice) -> tuple[np.ndarray, ...]:
        return *_places(source, rows, columns), nbest.features[rows, columns]

    _write_spliced(source.lines, labels, edits, file)


def _write_afresh(nbest: NBest, file: IO[bytes]) -> None:
    if fault := cannot_hold(nbest):
        raise InputError(f"Moses's format cannot hold {fault}; give out_format=jsonl")
    heads = Strings.of(f"{sentence} ||| " for sentence in nbest.ids).take(row_numbers(nbest.offsets))
    bars = Strings.of([" |||"]).take(np.zeros(len(nbest), int))
    sparse, tails = _sparse_fields(nbest), written_tails(nbest)
    lines = side_by_side(heads, written_texts(nbest), bars, *sparse, *tails)
    gaps = lines.ends - sum(tail.ends - tail.starts for tail in tails)
    dense_gaps = gaps - sum(field.ends - field.starts for field in sparse)
    labels = [
        f" {name}= " if column == columns.start else " "
        for name, columns in nbest.names.items()
        for column in range(columns.start, columns.stop)
    ]

    def edits(rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        places = np.repeat(gaps[rows, None], len(labels) + 1, axis=1)
        places[:, :-1] = dense_gaps[rows, None]
        return places, places, np.column_stack([nbest.features[rows], nbest.totals[rows]])

    _write_spliced(lines, [*labels, " ||| "], edits, file)


def _sparse_fields(nbest: NBest) -> list[Strings]:
    if not nbest.sparse:
        return []
    by_row = nbest.sparse.by_row()
    pairs = (by_row.get(row, {}).items() for row in range(len(nbest)))
    return [Strings.of("".join(f" {name}= {value}" for name, value in own) for own in pairs)]


def _write_spliced(
    lines: Strings, labels: list[str], edits_of: Callable[[slice], Sequence[np.ndarray]], file: IO[bytes]
) -> None:
    """Write edited lines. `edits_of` gives the starts, ends and values of some rows' `_Edits`."""
    spelled = Strings.of(labels)
    most = offsets_of(lines.ends - lines.starts + len(spelled.data) + len(labels) * _LONGEST_NUMBER + 1)
    for rows in cut_by_budget(most, _PIECE):
        starts, ends, values = map(np.ascontiguousarray, edits_of(rows))
        edits = _Edits(starts, ends, values, byte_spans(spelled))
        out = np.empty(most[rows.stop] - most[rows.start], np.uint8)
        size = _splice(byte_spans(lines.take(rows)), edits, out)
        file.write(out.data[:size])


def _places(source: SourceLines, rows: slice, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The span that each column's value takes the place of: the old value, or the end of the features."""
    fields = source.feature_fields.take(rows)
    starts, ends = np.tile(fields.ends, (2, len(columns), 1))
    for edit, column in enumerate(columns):
        if column < source.width:
            found = ByteSpans(fields.data, starts[edit], ends[edit])
            locate_column(byte_spans(fields), column, found)
    return starts.T, ends.T


@helper
def _put_bytes(out: np.ndarray, size: int, data: np.ndarray, start: int, end: int) -> int:
    for offset in range(end - start):  # unsigned indices let this loop be vectorised
        out[np.uint64(size + offset)] = data[np.uint64(start + offset)]
    return size + end - start


@helper
def _put_number(out: np.ndarray, size: int, value: float) -> int:
    """Append `value` in fixed point, without trailing zeros, and return the new size of `out`."""
    units = np.int64(np.rint(abs(value) * _UNITS_IN_ONE))
    if value < 0 and units:
        out[size] = _MINUS
        size += 1
    decimals = DECIMALS
    while decimals and units % 10 == 0:
        units //= 10
        decimals -= 1
    digits, rest = 1, units // 10
    while rest or digits <= decimals:
        digits, rest = digits + 1, rest // 10
    end = size + digits + (decimals > 0)
    for position in range(end - 1, size - 1, -1):
        if decimals and position == end - 1 - decimals:
            out[position] = _POINT
        else:
            out[position] = _ZERO + units % 10
            units //= 10
    return end


@lean_kernel
def _splice(lines: ByteSpans, edits: _Edits, out: np.ndarray) -> int:
    size, labels = 0, edits.labels
    for row in range(len(lines.starts)):
        copied = lines.starts[row]
        for edit in range(len(labels.starts)):
            size = _put_bytes(out, size, lines.data, copied, edits.starts[row, edit])
            size = _put_bytes(out, size, labels.data, labels.starts[edit], labels.ends[edit])
            size = _put_number(out, size, edits.values[row, edit])
            copied = edits.ends[row, edit]
        size = _put_bytes(out, size, lines.data, copied, lines.ends[row])
        out[size] = _NEWLINE
        size += 1
    return size
