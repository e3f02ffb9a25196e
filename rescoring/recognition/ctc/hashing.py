"""Hash tables over arrays of records. Things are told apart by their 64-bit `key` alone."""

import numpy as np

from cslm.arrays.jit import helper

FREE = -1
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def empty_slots(records: int) -> np.ndarray:
    """A table that stays at most half full with so many records. A slot holds a record's number."""
    return np.full(2 << (records - 1).bit_length(), FREE, np.int32)


@helper
def mixed(key: np.uint64, number: int) -> np.uint64:
    """The key of a sequence, from that of all but its last `number`."""
    key = (key + np.uint64(number) + np.uint64(1)) * _MULTIPLIER
    return key ^ key >> np.uint64(32)


@helper
def slot_of(slots: np.ndarray, records: np.ndarray, key: np.uint64) -> np.uint64:
    """The slot of the record with this key, or else the free one in which it belongs."""
    last = np.uint64(len(slots) - 1)
    slot = key & last
    while slots[slot] != FREE and records[np.uint32(slots[slot])].key != key:
        slot = (slot + np.uint64(1)) & last
    return slot
