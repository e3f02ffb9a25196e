"""Back-off models to ARPA files, whose logs are to base 10. Lines are made in blocks, on several threads."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from cslm.arrays.jit import helper, lean_kernel
from cslm.arrays.spans import offsets_of
from cslm.backoff.arpa_lines import LN_10
from cslm.backoff.arpa_text import LOG10_ZERO
from cslm.backoff.estimation.estimate import Estimate, StoredLevel
from cslm.backoff.table import BackoffTable, Level
from cslm.disk.files import FilePath
from cslm.disk.outputs import output_file
from cslm.runtime.threads import in_order

_BATCH_LINES = 1 << 15
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"
_NINE_DIGITS = 1e8  # the least number that has them
_LARGEST = 1e18
_MOST_DECIMALS = 22
_LONGEST_NUMBER = _MOST_DECIMALS + 4  # with "-0." before it, and a tab or the line's end


class _Spellings(NamedTuple):
    """Word i is `data[offsets[i]:offsets[i + 1]]`."""

    data: np.ndarray
    offsets: np.ndarray


def write_arpa(model: BackoffTable | Estimate, path: FilePath) -> None:
    """Write `model` as the ARPA file `path`."""
    with output_file(path) as file:
        stream_arpa(model, file)


def stream_arpa(
    model: BackoffTable | Estimate,
    file: IO[bytes],
    threads: int | None = 1,
    progress: Callable[[float], None] = lambda share: None,
) -> None:
    """Write `model` to an open `file`, with nine digits, so that every value reads back exactly."""
    levels, words = model.levels(), [word.encode() for word in model.vocabulary.words]
    spellings = _Spellings(np.frombuffer(b"".join(words), np.uint8), offsets_of(np.array([*map(len, words)])))
    counts = [len(level.words) for level in levels]
    if len(counts) == 1:  # KenLM refuses a model with no section of 2-grams
        counts.append(0)
    header = "".join(f"ngram {order}={count}\n" for order, count in enumerate(counts, 1))
    file.write(f"\\data\\\n{header}".encode())
    for order, count in enumerate(counts, 1):
        file.write(f"\n\\{order}-grams:\n".encode())
        starts = range(0, count, _BATCH_LINES)
        lines_from = partial(_lines, levels[:order], spellings, order < len(counts))
        for start, lines in zip(starts, in_order(lines_from, starts, threads), strict=True):
            file.write(lines.data)
            progress((sum(counts[: order - 1]) + min(start + _BATCH_LINES, count)) / sum(counts))
    file.write(b"\n\\end\\\n")


def _lines(
    levels: Sequence[Level | StoredLevel], spellings: _Spellings, has_backoffs: bool, start: int
) -> np.ndarray:
    """The bytes for a batch of the last level's n-grams."""
    level, rows = levels[-1], slice(start, start + _BATCH_LINES)
    columns, places = [level.words[rows]], level.contexts[rows]
    for shorter in reversed(levels[:-1]):
        columns.append(shorter.words.take(places))
        places = shorter.contexts.take(places)
    ids = np.array(columns[::-1], np.int32)  # [order, lines]
    logs = np.array([level.log_probs[rows], level.backoffs[rows]][: 1 + has_backoffs], np.float32)
    lines = np.empty(_word_bytes(spellings, ids.ravel()) + logs.size * _LONGEST_NUMBER, np.uint8)
    return lines[: _put_lines(lines, spellings, ids, logs)]


@lean_kernel
def _word_bytes(spellings: _Spellings, ids: np.ndarray) -> int:
    """The length of these words, with a separator each."""
    total = 0
    for word in ids:
        total += spellings.offsets[word + 1] - spellings.offsets[word] + 1
    return total


@lean_kernel
def _put_lines(out: np.ndarray, spellings: _Spellings, ids: np.ndarray, logs: np.ndarray) -> int:
    """Fill `out` from `ids` [order, lines] and natural `logs` [1 or 2, lines]. Returns the length used."""
    end = 0
    for line in range(ids.shape[1]):
        end = _put_log10(out, end, logs[0, line])
        for depth in range(len(ids)):
            end = _put(out, end, _SPACE if depth else _TAB)
            word = ids[depth, line]
            for place in range(spellings.offsets[word], spellings.offsets[word + 1]):
                end = _put(out, end, spellings.data[np.uint64(place)])
        if len(logs) > 1:
            end = _put_log10(out, _put(out, end, _TAB), logs[1, line])
        end = _put(out, end, _NEWLINE)
    return end


@helper
def _put(out: np.ndarray, place: int, byte: int) -> int:
    out[np.uint64(place)] = byte  # an unsigned index needs no test for a negative one
    return place + 1


@helper
def _put_log10(out: np.ndarray, place: int, log: float) -> int:
    """Write a natural log to base 10, with nine digits and no exponent. Returns where it ends."""
    value = LOG10_ZERO if log == -np.inf else np.float64(log) / LN_10
    if value == 0:
        return _put(out, place, _ZERO)
    if value < 0:
        place = _put(out, place, _MINUS)
    size = abs(value) if abs(value) < _LARGEST else _LARGEST
    decimals, scale = 8, _NINE_DIGITS
    while size * scale >= 10 * _NINE_DIGITS and decimals > 0:
        decimals, scale = decimals - 1, scale / 10
    while size * scale < _NINE_DIGITS and decimals < _MOST_DECIMALS:
        decimals, scale = decimals + 1, scale * 10
    digits, ten = np.uint64(size * scale + 0.5), np.uint64(10)
    whole_digits, rounded = 1, np.float64(digits)
    while rounded >= scale * 10:
        whole_digits, scale = whole_digits + 1, scale * 10
    point = place + whole_digits
    for at in range(point + decimals, place - 1, -1):
        if at != point:
            _put(out, at, _ZERO + int(np.int64(digits % ten)))
            digits //= ten
    _put(out, point, _POINT)
    end = point + decimals + 1
    while out[end - 1] == _ZERO:
        end -= 1
    return end - (end == point + 1)
