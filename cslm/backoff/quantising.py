"""A table's values as codes of 8 or 16 bits.

Each is rounded to a multiple of one step, so 0 stays exact. Only the multiples that occur get a code, so
a few outliers, such as an ARPA file's -99, leave the step as fine as it was.
"""

from bisect import bisect_left
from collections.abc import Iterable

import numpy as np

_FINEST_STEP = 2.0**-14
_STEPS = _FINEST_STEP * 2 ** np.arange(0, 128, 1 / 64)  # the last rounds any float32 that a table holds to 0


def code_values(blocks: Iterable[np.ndarray], bits: int) -> np.ndarray:
    """float32 [2 ** bits], ascending: what each code is to stand for, given all the values in `blocks`."""
    occurring = np.zeros(1, np.float32)
    for block in blocks:
        occurring = np.sort(np.append(occurring, np.rint(block / _FINEST_STEP) * _FINEST_STEP))
        occurring = _without_repeats(occurring)

    def multiples(step: float) -> np.ndarray:
        return _without_repeats(np.rint(occurring.astype(float) / step)) * step

    values = multiples(_STEPS[bisect_left(_STEPS, True, key=lambda step: len(multiples(step)) <= 2**bits)])
    return np.pad(values, (0, 2**bits - len(values)), "edge").astype(np.float32)


def quantised(block: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, float]:
    """The code of the nearest of the `values` for each number of `block`, and the largest error."""
    codes = np.searchsorted((values[:-1] + values[1:]) / 2, block)
    finite = np.isfinite(block)
    return codes, float(np.abs(values[codes[finite]] - block[finite]).max(initial=0))


def _without_repeats(ascending: np.ndarray) -> np.ndarray:
    return ascending[np.append(True, ascending[1:] != ascending[:-1])]
