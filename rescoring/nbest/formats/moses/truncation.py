"""Whether a last line without a newline, which parses, is only the start of a line.

A file that is cut at the end of a line is a valid shorter list. Only the number of references can show that,
and only if a whole sentence is lost.
"""

import numpy as np

from rescoring.nbest.formats.moses.fields import LineFields

TRUNCATED = (
    "the file ends in the middle of this line; it is truncated, so copy or write it again "
    "(if the line is whole, end it with a newline)"
)

_ROWS = 200  # the last lines, which show what a whole one is like
_STEPS_THAT_SHOW_AN_ORDER = 4
_ROUNDING = 1e-3


def looks_cut(fields: LineFields, totals: np.ndarray, features: np.ndarray) -> bool:
    """Whether the last line has lost fields, or so much of its total that it breaks the others' pattern.

    The arguments hold the fields, totals and dense features of a window's lines.
    """
    ids, _, _, spelled, lines = (list(field.take(slice(-_ROWS, None))) for field in fields)
    if len(ids) < 2:
        return False
    if ids[-1] == ids[-2] and lines[-1].count("|||") < lines[-2].count("|||"):
        return True
    if lines[-1].count("|||") > 3:  # so the total is whole
        return False
    totals, features = totals[-_ROWS:], features[-_ROWS:]
    return _breaks_order(ids, totals, spelled) or _breaks_sum(features, totals, spelled[-1])


def _breaks_order(ids: list[str], totals: np.ndarray, spelled: list[str]) -> bool:
    """Whether the last total alone rises within its list, and is spelled like the start of a number."""
    rises = (np.diff(totals) > 0)[np.array(ids[1:]) == np.array(ids[:-1])]
    if ids[-1] != ids[-2] or len(rises) < 2 or not rises[-1] or rises[:-1].any():
        return False
    *others, last = spelled
    if all(_decimals(last) < _decimals(other) for other in others) and not _decimals(last):
        return True
    return len(rises) > _STEPS_THAT_SHOW_AN_ORDER and (others[-1].startswith(last) or not _decimals(last))


def _breaks_sum(features: np.ndarray, totals: np.ndarray, spelled: str) -> bool:
    """Whether the other totals are weighted sums of their features, and the last is the start of one."""
    if not features.size or max(np.abs(features).max(), np.abs(totals).max()) > 1e13:
        return False
    weights, _, rank, _ = np.linalg.lstsq(features[:-1], totals[:-1])
    if rank >= len(totals) - 1 or np.linalg.matrix_rank(features) > rank:  # any totals would fit
        return False
    sums = features @ weights
    misfits = np.abs(sums - totals)
    noise = misfits[:-1].max()
    is_off = misfits[-1] > 10 * noise + _ROUNDING and noise < _ROUNDING * max(1.0, np.abs(totals[:-1]).max())
    return bool(is_off) and f"{sums[-1]:.6f}".startswith(spelled)


def _decimals(number: str) -> int:
    return len(number.partition(".")[2])
