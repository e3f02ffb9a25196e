"""Whether a feature can rank at all: it must vary within some list, and by more than its rounding."""

import numpy as np

_FIRST_LISTS = 20
_LEAST_VARIATION = 1e-150  # a feature that varies less counts as constant, or its weight could overflow
_MOST_ROUNDING = 1e-3  # as a share of a value: no toolkit prints fewer than four digits
_MOST_UNITS = 2  # of the last printed digit, for a value that is rounded now up and now down
_SINGLE_PRECISION, _LARGEST_DRIFT = 1e-5, 0.01  # of a float32 sum in another order: relative, and absolute


def varies(column: np.ndarray, offsets: np.ndarray) -> bool:
    """Sentence i has the values from `offsets[i]` to `offsets[i + 1]`.

    The search scales all features alike, so it would take a flickering last digit for a real difference.
    """
    first = offsets[: _FIRST_LISTS + 1]  # which nearly always settle it
    if len(first) < len(offsets) and _differs_clearly(*_gaps(column[: first[-1]], first)):
        return True
    gaps, highest = _gaps(column, offsets)
    differs = gaps >= _LEAST_VARIATION
    if not differs.any():
        return False
    if _differs_clearly(gaps, highest) or (column == np.rint(column)).all():  # counts are exact
        return True
    gaps, sizes = gaps[differs], np.abs(highest[differs])
    values, lengths = column[np.repeat(differs, np.diff(offsets))], np.diff(offsets)[differs]
    is_drift = gaps <= np.minimum(_SINGLE_PRECISION * sizes, _LARGEST_DRIFT)
    return not (is_drift | _differ_in_last_digit(values, lengths, gaps)).all()


def _gaps(column: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each list, how far its values lie apart, and the highest of them."""
    highest, lowest = (extreme.reduceat(column, offsets[:-1]) for extreme in (np.maximum, np.minimum))
    return highest - lowest, highest


def _differs_clearly(gaps: np.ndarray, highest: np.ndarray) -> bool:
    return bool(((gaps >= _LEAST_VARIATION) & (gaps > _MOST_ROUNDING * np.abs(highest))).any())


def _differ_in_last_digit(values: np.ndarray, lengths: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """For each list, whether its values have no digit beyond the one in which they differ, and barely."""
    units = 10 ** np.floor(np.log10(1.001 * gaps))
    multiples = values / np.repeat(units, lengths)
    has_more_digits = np.abs(multiples - np.rint(multiples)) > 1e-3
    starts = np.cumsum(lengths) - lengths
    is_last = ~np.logical_or.reduceat(has_more_digits, starts)
    return is_last & (units < 1) & (np.rint(gaps / units) <= _MOST_UNITS)
