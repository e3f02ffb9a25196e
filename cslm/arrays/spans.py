"""Kernels over spans of a flat array. Strings, words and n-grams are all spans."""

import numpy as np

from cslm.arrays.jit import helper, kernel, lean_kernel

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@helper
def _hash(items: np.ndarray, start: int, end: int) -> int:
    value = np.uint64(end - start)
    for position in range(start, end):
        value = (value + np.uint64(items[np.uint64(position)])) * _HASH_MULTIPLIER
        value ^= value >> np.uint64(32)
    return int(np.int64(value >> np.uint64(1)))


@helper
def _equal(items: np.ndarray, first: int, second: int, length: int) -> bool:
    matched = 0
    while matched < length and items[np.uint64(first + matched)] == items[np.uint64(second + matched)]:
        matched += 1
    return matched == length


@kernel
def distinct_spans(items: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the spans `items[starts[i]:ends[i]]` by their content, in order of appearance.

    They are hashed, so the cost is linear in their total length.

    Returns:
        The first span that has each number, and the number of each span.
    """
    capacity = 16
    while capacity < 2 * len(starts):
        capacity *= 2
    slots = np.zeros(capacity, np.int32)  # a number plus one; zero is free
    firsts = np.empty(len(starts), np.int64)
    numbers = np.empty(len(starts), np.int32)
    return firsts[: _number_spans(items, starts, ends, slots, firsts, numbers)], numbers


@lean_kernel
def _number_spans(
    items: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    slots: np.ndarray,
    firsts: np.ndarray,
    numbers: np.ndarray,
) -> int:
    capacity, count = len(slots), 0
    for span in range(len(starts)):
        start, length = starts[span], ends[span] - starts[span]
        slot = _hash(items, start, start + length) & (capacity - 1)
        while slots[slot]:
            other = firsts[slots[slot] - 1]
            if ends[other] - starts[other] == length and _equal(items, start, starts[other], length):
                break
            slot = (slot + 1) & (capacity - 1)
        if not slots[slot]:
            firsts[count] = span
            count += 1
            slots[slot] = count
        numbers[span] = slots[slot] - 1
    return count


@helper
def byte_at(data: np.ndarray, position: int) -> int:
    """The byte of `data` at `position`, which must not be negative."""
    return data[np.uint64(position)]  # unsigned, which saves numba's test for a negative index


@helper
def is_space(byte: int) -> bool:
    """Whether the byte is ASCII white space, as for `bytes.split`."""
    return byte == 32 or 9 <= byte <= 13


@kernel
def word_spans(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split each span of bytes `data[starts[i]:ends[i]]` on ASCII white space, as KenLM does.

    Returns:
        Where each word starts and where it ends in `data`, and the offsets of each span's words among those.
    """
    most = 0
    for span in range(len(starts)):
        most += (ends[span] - starts[span] + 1) // 2
    word_starts, word_ends = np.empty(most, np.int64), np.empty(most, np.int64)
    offsets = np.zeros(len(starts) + 1, np.int64)
    count = 0
    for span in range(len(starts)):
        position, end = starts[span], ends[span]
        while position < end:
            if not is_space(data[position]):
                word_starts[count] = position
                while position < end and not is_space(data[position]):
                    position += 1
                word_ends[count] = position
                count += 1
            position += 1
        offsets[span + 1] = count
    return word_starts[:count], word_ends[:count], offsets


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where consecutive spans of these lengths start, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def cut_by_budget(offsets: np.ndarray, budget: int) -> list[slice]:
    """Cut the spans that `offsets` bound into runs of at most `budget` items, as slices of the spans.

    A span that is longer than the budget makes a run by itself.
    """
    runs, start = [], 0
    while start < len(offsets) - 1:
        stop = max(start + 1, int(np.searchsorted(offsets, offsets[start] + budget, side="right")) - 1)
        runs.append(slice(start, stop))
        start = stop
    return runs
