"""The lines of an ARPA file's n-grams as arrays, in one pass over their bytes."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from cslm.arrays.decimals import number_at
from cslm.arrays.instructions import lowest_bit
from cslm.arrays.jit import helper, lean_kernel
from cslm.arrays.spans import byte_at, is_space
from cslm.arrays.strings import Strings
from cslm.backoff.arpa_text import LOG10_ZERO, ArpaText, Piece, excerpt

LN_10 = math.log(10)
_ROUNDING = 1e-4  # a probability of 1 may come out as a log just above 0
_LARGEST = 1e30  # sums of larger logs could overflow float32
_LF = ord("\n")
_NO_WORD = -1
_EXCLAMATION_MARKS, _HIGH_BITS = np.uint64(0x2121212121212121), np.uint64(0x8080808080808080)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HASHED = np.uint64(1 << 63)  # in the key of a word that may share it with others


class Lexicon(NamedTuple):
    """A hash table from the bytes of words to their ids, which threads can share."""

    slots: np.ndarray  # uint64 [a power of two, 2]: a word's key; its place in `data` above 1 + its id; or 0s
    data: np.ndarray  # the words, each followed by LF

    @classmethod
    def of(cls, ids: Mapping[str, int]) -> Self:
        data = _padded("\n".join([*ids, ""]).encode())
        lexicon = cls(np.zeros((2 << len(ids).bit_length(), 2), np.uint64), data)
        _insert(lexicon, np.fromiter(ids.values(), np.int64, len(ids)))
        return lexicon


class Entries(NamedTuple):
    """N-grams of one order, as the file lists them."""

    lines: np.ndarray  # int64
    starts: np.ndarray  # int64: where each begins in its piece
    ids: np.ndarray  # int32 [order, n-grams]
    log_probs: np.ndarray  # natural logs
    backoffs: np.ndarray


def entries_of(file: ArpaText, piece: Piece, order: int, lexicon: Lexicon | None) -> Entries:
    """The n-grams of `order` in a `piece` of the `file`. Without a `lexicon`, their ids are left unknown."""
    most = min(len(piece.lines), len(piece.text) // (2 * order + 2) + 1)  # the fields of any line fit in it
    lines, starts = np.empty((2, most), np.int64)
    room = Entries(lines, starts, np.empty((order, most), np.int32), np.empty(most), np.empty(most))
    count = _parse(_padded(piece.text), piece.lines.start, lexicon or Lexicon.of({}), room)
    lines, starts, ids, log_probs, backoffs = (column[..., : abs(count)] for column in room)
    is_plain = (log_probs > -_LARGEST) & (log_probs <= _ROUNDING) & (np.abs(backoffs) < _LARGEST)
    if lexicon:
        is_plain &= ids.min(axis=0) != _NO_WORD
    if count < 0:
        is_plain[-1] = False
    for row in np.flatnonzero(~is_plain):
        text = line_at(piece, starts[row])
        log_probs[row], backoffs[row] = _unusual_values(file, lines[row], text, order)
        if lexicon and ids[:, row].min() == _NO_WORD:
            word = text.split()[1 + ids[:, row].argmin()].decode()
            raise file.error(lines[row], f"the word {excerpt(word)} is not among the 1-grams")
    values = ((LN_10 * log10).astype(np.float32) for log10 in (np.minimum(log_probs, 0), backoffs))
    return Entries(lines, starts, ids, *values)


def line_at(piece: Piece, start: int) -> bytes:
    return piece.text[start : piece.text.index(_LF, start)]


def _unusual_values(file: ArpaText, line: int, text: bytes, order: int) -> tuple[float, float]:
    """The two logs of a line that has one such as -inf. Any other unusual line is refused."""

    def number(field: bytes, meaning: str) -> float:
        [value] = Strings.of_bytes([field]).numbers()
        if abs(value) < _LARGEST:
            return float(value)
        if field.lower() not in (b"-inf", b"-infinity") and not value < 0:
            raise file.error(line, f"{excerpt(field.decode())} is not a {meaning}")
        return LOG10_ZERO

    fields = text.split()
    if not order < len(fields) <= order + 2:
        shape = f"a log probability, {order} word{'s' * (order > 1)} and perhaps a back-off weight"
        raise file.error(line, f"expected {shape}, not {excerpt(text.strip().decode())}")
    if (log_prob := number(fields[0], "log probability")) > _ROUNDING:
        raise file.error(line, "the log probability is above 0")
    return log_prob, number(fields[-1], "back-off weight") if len(fields) == order + 2 else 0.0


def _padded(text: bytes) -> np.ndarray:
    """The bytes of `text`, with room beyond their end for `_eight_bytes`."""
    return np.frombuffer(text + bytes(8), np.uint8)[: len(text)]


def _eight_bytes(data: np.ndarray, start: int) -> np.uint64:
    """Those from `start` on, with the first as the lowest. Kernels load them at once."""
    return np.uint64(int.from_bytes(data[start : start + 8].tobytes(), "little"))


@intrinsic
def _load(_: Any, data: Any, start: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        items = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        return builder.load(
            builder.bitcast(builder.gep(items, [arguments[1]]), ir.IntType(64).as_pointer()), align=1
        )

    return types.uint64(data, types.intp), emit


overload(_eight_bytes, strict=False)(lambda data, start: lambda data, start: _load(data, start))


@helper
def _word_at(data: np.ndarray, start: int) -> tuple[np.uint64, int]:
    """The key of the word at `start`, which is never 0, and where the word ends.

    Most words end within eight bytes, and that end is found without a branch. Such a word is its own key.
    """
    eight = _eight_bytes(data, start)
    length = (
        lowest_bit((eight - _EXCLAMATION_MARKS) & ~eight & _HIGH_BITS | _HASHED) >> 3
    )  # to a byte below "!"
    mark = np.uint64(1) << np.uint64(8 * length)
    key, end = eight & mark - np.uint64(1) | mark, start + length
    while not is_space(byte_at(data, end)):
        key, end = key * _MULTIPLIER + np.uint64(byte_at(data, end)) | _HASHED, end + 1
    return key, end


@helper
def _is_spelled(lexicon: Lexicon, slot: np.uint64, data: np.ndarray, start: int, end: int) -> bool:
    """Whether the slot's word is `data[start:end]`."""
    own = int(np.int64(lexicon.slots[slot, 1] >> np.uint64(32)))
    while start < end and byte_at(lexicon.data, own) == byte_at(data, start):
        own, start = own + 1, start + 1
    return start == end and byte_at(lexicon.data, own) == _LF


@helper
def _slot_of(lexicon: Lexicon, key: np.uint64, data: np.ndarray, start: int, end: int) -> np.uint64:
    """The slot of the word `data[start:end]`, or else the free one for it."""
    mask = np.uint64(len(lexicon.slots) - 1)
    slot = (key ^ key >> np.uint64(32)) * _MULTIPLIER >> np.uint64(32) & mask
    while lexicon.slots[slot, 0]:
        if lexicon.slots[slot, 0] == key and (key < _HASHED or _is_spelled(lexicon, slot, data, start, end)):
            break
        slot = (slot + np.uint64(1)) & mask
    return slot


@lean_kernel
def _insert(lexicon: Lexicon, ids: np.ndarray) -> None:
    start = 0
    for word in ids:
        key, end = _word_at(lexicon.data, start)
        slot = _slot_of(lexicon, key, lexicon.data, start, end)
        lexicon.slots[slot, 0], lexicon.slots[slot, 1] = key, start << 32 | word + 1
        start = end + 1


@helper
def _next_field(data: np.ndarray, position: int) -> int:
    """Where the next field starts, or else where the line ends."""
    while byte_at(data, position) != _LF and is_space(byte_at(data, position)):
        position += 1
    return position


@helper
def _number_field(data: np.ndarray, start: int) -> tuple[float, int]:
    """The value of the field at `start`, or NaN, and where the next one starts."""
    value, end = number_at(data, start, len(data))
    while not is_space(byte_at(data, end)):
        end += 1
    return value, _next_field(data, end)


@lean_kernel
def _parse(data: np.ndarray, line: int, lexicon: Lexicon, entries: Entries) -> int:
    """Fill the `entries` from `data`, which ends in LF, and return their count.

    It is negative if the last has too few or too many fields.
    """
    row = position = 0
    while position < len(data):
        position = _next_field(data, position)
        if byte_at(data, position) != _LF:
            entries.lines[row], entries.starts[row], entries.backoffs[row] = line, position, 0
            entries.log_probs[row], position = _number_field(data, position)
            for column in range(len(entries.ids)):
                if byte_at(data, position) == _LF:
                    return -1 - row
                key, end = _word_at(data, position)
                slot = _slot_of(lexicon, key, data, position, end)
                entries.ids[column, row] = np.int32(lexicon.slots[slot, 1]) - 1
                position = _next_field(data, end)
            if byte_at(data, position) != _LF:
                entries.backoffs[row], position = _number_field(data, position)
            if byte_at(data, position) != _LF:
                return -1 - row
            row += 1
        line, position = line + 1, position + 1
    return row
