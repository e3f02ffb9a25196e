"""What one pass over the bytes of many strings tells. Nothing is stored for a word but its number."""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, lean_kernel
from cslm.arrays.spans import byte_at, is_space, offsets_of
from cslm.arrays.strings import Strings

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_KEY_BYTES = 8  # a word of up to so many bytes is its own key
_FIRST_ROOM, _GROWTH = 1 << 15, 8  # distinct words
_FREE = -1
# No white space in Unicode has any of these bytes.
_NEVER_IN_SPACES = bytes([*range(33, 128), *range(0xC3, 0xE1), *range(0xE4, 0x100)])


class NumberedWords(NamedTuple):
    """String i has the words `numbers[offsets[i]:offsets[i + 1]]`."""

    spellings: Strings  # of each number, in order of appearance
    numbers: np.ndarray  # int32
    offsets: np.ndarray  # int64


class _Spans(NamedTuple):
    data: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


class _Table(NamedTuple):
    """A hash table of words. All but the slots are by a word's number."""

    slots: np.ndarray
    keys: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def numbered_words(strings: Strings) -> NumberedWords:
    """Split the strings on ASCII white space, and number the words by their bytes.

    The table starts small enough to stay in the cache. If it fills up, a larger one starts again.
    """
    most = int(((strings.ends - strings.starts + 1) // 2).sum())  # pages that are not touched cost nothing
    numbers, offsets = np.empty(most, np.int32), np.zeros(len(strings) + 1, np.int64)
    room = min(_FIRST_ROOM, 1 << most.bit_length())
    while True:
        spans = np.empty((2, room), np.int64)
        table = _Table(np.full(2 * room, _FREE, np.int32), np.empty(room, np.uint64), *spans)
        if (count := _number_words(_spans(strings), table, numbers, offsets)) >= 0:
            return NumberedWords(Strings(strings.data, *spans[:, :count]), numbers[: offsets[-1]], offsets)
        room *= _GROWTH


def holding(strings: Strings, wanted: bytes) -> np.ndarray:
    """For each string, whether it has any of the `wanted` bytes."""
    is_wanted, holds = np.zeros(256, bool), np.zeros(len(strings), bool)
    is_wanted[list(wanted)] = True
    _find_any(_spans(strings), is_wanted, holds)
    return holds


def blank(strings: Strings) -> np.ndarray:
    """For each string, whether `str.strip` leaves nothing of it."""
    is_blank = ~holding(strings, _NEVER_IN_SPACES)
    doubtful = np.flatnonzero(is_blank & (strings.ends > strings.starts))
    is_blank[doubtful] = [text.isspace() for text in strings.take(doubtful)]
    return is_blank


def split_off_word(strings: Strings, last: bool = False) -> tuple[Strings, Strings]:
    """Each string's first word, or its `last`; and its other words, without white space around them."""
    words, rests = (_Spans(strings.data, *np.empty((2, len(strings)), np.int64)) for _ in range(2))
    _split_off(_spans(strings), last, words, rests)
    return Strings(*words), Strings(*rests)


def compacted(strings: Strings) -> Strings:
    """A copy of the strings, end to end in a buffer of their own."""
    offsets = offsets_of(strings.ends - strings.starts)
    data = np.empty(offsets[-1], np.uint8)
    _copy(_spans(strings), data)
    return Strings(data, offsets[:-1], offsets[1:])


def _spans(strings: Strings) -> _Spans:
    """The arrays in one layout, so that each kernel is compiled once."""
    return _Spans(strings.data, np.ascontiguousarray(strings.starts), np.ascontiguousarray(strings.ends))


@helper
def _is_word(table: _Table, number: int, key: np.uint64, data: np.ndarray, start: int, end: int) -> bool:
    other = table.starts[number]
    if table.keys[number] != key or table.ends[number] - other != end - start:
        return False
    differences = 0
    if end - start > _KEY_BYTES:
        for place in range(end - start):
            differences |= byte_at(data, start + place) ^ byte_at(data, other + place)
    return differences == 0


@helper
def _word_from(data: np.ndarray, position: int, end: int) -> tuple[int, np.uint64]:
    """Where the word that starts at `position` ends, and its key."""
    key = np.uint64(0)
    while position < end and not is_space(byte_at(data, position)):
        key = (key << np.uint64(8) | np.uint64(byte_at(data, position))) + (
            key >> np.uint64(56)
        ) * _MULTIPLIER
        position += 1
    return position, key


@helper
def _slot_of(table: _Table, key: np.uint64, data: np.ndarray, start: int, end: int) -> int:
    """The slot that has the word's number, or else the free one for it."""
    mask = len(table.slots) - 1
    slot = np.int64((key ^ key >> np.uint64(32)) * _MULTIPLIER >> np.uint64(32)) & mask
    while table.slots[slot] != _FREE and not _is_word(table, table.slots[slot], key, data, start, end):
        slot = (slot + 1) & mask
    return int(slot)


@lean_kernel
def _number_words(strings: _Spans, table: _Table, numbers: np.ndarray, offsets: np.ndarray) -> int:
    """How many distinct words there are, or -1 if the table has no room for them."""
    distinct = count = 0
    for string in range(len(strings.starts)):
        start, last = strings.starts[string], strings.ends[string]
        while start < last:
            end, key = _word_from(strings.data, start, last)
            if end > start:
                slot = _slot_of(table, key, strings.data, start, end)
                if table.slots[slot] == _FREE:
                    if distinct == len(table.keys):
                        return -1
                    table.keys[distinct], table.starts[distinct], table.ends[distinct] = key, start, end
                    table.slots[slot] = distinct
                    distinct += 1
                numbers[count] = table.slots[slot]
                count += 1
            start = end + 1
        offsets[string + 1] = count
    return distinct


@lean_kernel
def _find_any(strings: _Spans, is_wanted: np.ndarray, holds: np.ndarray) -> None:
    for string in range(len(holds)):
        for position in range(strings.starts[string], strings.ends[string]):
            if is_wanted[byte_at(strings.data, position)]:
                holds[string] = True
                break


@lean_kernel
def _copy(strings: _Spans, data: np.ndarray) -> None:
    count = 0
    for string in range(len(strings.starts)):
        for position in range(strings.starts[string], strings.ends[string]):
            data[count] = byte_at(strings.data, position)
            count += 1


@helper
def _stripped(data: np.ndarray, start: int, end: int) -> tuple[int, int]:
    while start < end and is_space(byte_at(data, start)):
        start += 1
    while start < end and is_space(byte_at(data, end - 1)):
        end -= 1
    return start, end


@lean_kernel
def _split_off(strings: _Spans, last: bool, words: _Spans, rests: _Spans) -> None:
    data = strings.data
    for string in range(len(strings.starts)):
        start, end = _stripped(data, strings.starts[string], strings.ends[string])
        if last:
            cut = end
            while cut > start and not is_space(byte_at(data, cut - 1)):
                cut -= 1
            word, rest = (cut, end), _stripped(data, start, cut)
        else:
            cut = start
            while cut < end and not is_space(byte_at(data, cut)):
                cut += 1
            word, rest = (start, cut), _stripped(data, cut, end)
        words.starts[string], words.ends[string] = word
        rests.starts[string], rests.ends[string] = rest
