"""Phrase tables and reordering tables as text: `source ||| target ||| probabilities`, and further fields."""

from collections.abc import Iterator
from functools import cache
from itertools import repeat

import numpy as np

from cslm.arrays.spans import cut_by_budget, word_spans
from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.disk.outputs import output_file
from cslm.errors import InputError
from cslm.text.sentences import Text
from rescoring.translation.tables import PairTable

_BAR, _LINES_AT_ONCE = ord("|"), 100_000


def read_moses_table(path: FilePath, width: int | None = None) -> PairTable:
    """Without `width`, each line must have as many probabilities as the first."""
    lines = Strings.read(path)
    sources, targets, probs = [], [], []
    for rows in cut_by_budget(np.arange(len(lines) + 1), _LINES_AT_ONCE):
        numbers = np.flatnonzero(np.diff(word_spans(lines.data, lines.starts[rows], lines.ends[rows])[2]))
        if len(numbers := numbers + rows.start):
            source, target, values = _fields(lines.take(numbers), numbers + 1, path)
            sources.append(Text.of(source))
            targets.append(Text.of(target))
            probs.append(_probs(values, width, numbers + 1, path))
            width = probs[0].shape[1]
            for row in np.flatnonzero(sources[-1].lengths == 0)[:1]:
                raise InputError(f"{path}:{numbers[row] + 1}: has no source phrase; remove the line")
    if not probs:
        raise InputError(f"{path}: holds only blank lines; check the step that wrote it")
    return PairTable.of(Text.join(sources), Text.join(targets), np.concatenate(probs))


def _fields(lines: Strings, numbers: np.ndarray, path: FilePath) -> tuple[Strings, Strings, Strings]:
    is_bar = lines.data[lines.starts[0] : lines.ends[-1]] == _BAR
    bars = np.flatnonzero(is_bar[:-2] & is_bar[1:-1] & is_bar[2:]) + lines.starts[0]
    bars, starts, fields = np.append(bars, len(lines.data)), lines.starts, []
    for _ in range(3):
        for row in np.flatnonzero(starts > lines.ends)[:1]:
            raise InputError(
                f"{path}:{numbers[row]}: is not a table's line; write 'source ||| target ||| probabilities'"
            )
        ends = np.minimum(bars[np.searchsorted(bars, starts)], lines.ends)
        fields.append(Strings(lines.data, starts, ends))
        starts = ends + 3
    return fields[0], fields[1], fields[2]


def _probs(fields: Strings, width: int | None, numbers: np.ndarray, path: FilePath) -> np.ndarray:
    starts, ends, offsets = word_spans(fields.data, fields.starts, fields.ends)
    counts = np.diff(offsets)
    width = width or max(int(counts[0]), 1)
    for row in np.flatnonzero(counts != width)[:1]:
        raise InputError(
            f"{path}:{numbers[row]}: has {counts[row]} probabilities, and {width} are expected; "
            "check the line, and num-features in any moses.ini"
        )
    probs = Strings(fields.data, starts, ends).numbers().reshape(-1, width)
    for row in np.flatnonzero(~((probs >= 0) & (probs <= np.finfo(np.float32).max)).all(axis=1))[:1]:
        raise InputError(f"{path}:{numbers[row]}: a score is not a probability; write numbers, and not logs")
    return probs.astype(np.float32)


def write_moses_table(table: PairTable, path: FilePath) -> None:
    """Sorted by bytes, as Moses's tools for binary tables need it."""
    with output_file(path) as file:
        file.writelines(sorted(_lines(table)))


def _lines(table: PairTable) -> Iterator[bytes]:
    sources, numbers = table.sources(), " ".join(["%g"] * table.width)
    for rows in cut_by_budget(np.arange(len(table) + 1), _LINES_AT_ONCE):
        rests: Iterator[str] = repeat("")
        if table.links is not None and table.counts is not None:
            rests = (
                f" ||| {_spelled_links(links.tobytes())} ||| {' '.join(map(str, counts))} ||| |||"
                for links, counts in zip(table.links[rows], table.counts[rows].tolist(), strict=True)
            )
        fields = zip(
            sources.part(rows), table.targets.part(rows), table.probs[rows].tolist(), rests, strict=False
        )
        for source, target, probs, rest in fields:
            yield f"{source} ||| {target} ||| {numbers % tuple(probs)}{rest}\n".encode()


@cache
def _spelled_links(links: bytes) -> str:
    return " ".join(
        f"{source}-{target}" for target, bits in enumerate(links) for source in range(8) if bits >> source & 1
    )
