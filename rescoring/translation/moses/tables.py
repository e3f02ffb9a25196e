"""Phrase tables and reordering tables as text: `source ||| target ||| probabilities`, and further fields."""

from collections.abc import Callable, Iterator
from functools import cache, partial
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

_Refuse = Callable[[np.ndarray, str], None]  # takes a flag for each line, and what is wrong with those


def read_moses_table(path: FilePath, width: int | None = None) -> PairTable:
    """Read a table with `width` probabilities on each line, or by default as many as the first line has."""
    lines = Strings.read(path)
    sources, targets, probs = [], [], []
    for rows in cut_by_budget(np.arange(len(lines) + 1), _LINES_AT_ONCE):
        word_counts = np.diff(word_spans(lines.data, lines.starts[rows], lines.ends[rows])[2])
        if len(filled := np.flatnonzero(word_counts) + rows.start):
            refuse = partial(_refuse_first, path, filled + 1)
            source, target, values = _fields(lines.take(filled), refuse)
            sources.append(Text.of(source))
            targets.append(Text.of(target))
            probs.append(_probs(values, width, refuse))
            width = probs[0].shape[1]
            refuse(sources[-1].lengths == 0, "has no source phrase; remove the line")
    if not probs:
        raise InputError(f"{path}: holds only blank lines; check the step that wrote it")
    return PairTable.of(Text.join(sources), Text.join(targets), np.concatenate(probs))


def _refuse_first(path: FilePath, line_numbers: np.ndarray, is_faulty: np.ndarray, fault: str) -> None:
    if is_faulty.any():
        raise InputError(f"{path}:{line_numbers[is_faulty.argmax()]}: {fault}")


def _fields(lines: Strings, refuse: _Refuse) -> list[Strings]:
    """The first three fields of every line."""
    is_bar = lines.data[lines.starts[0] : lines.ends[-1]] == _BAR
    bars = np.flatnonzero(is_bar[:-2] & is_bar[1:-1] & is_bar[2:]) + lines.starts[0]
    bars, starts, fields = np.append(bars, len(lines.data)), lines.starts, []
    for _ in range(3):
        refuse(starts > lines.ends, "is not a table's line; write 'source ||| target ||| probabilities'")
        ends = np.minimum(bars[np.searchsorted(bars, starts)], lines.ends)
        fields.append(Strings(lines.data, starts, ends))
        starts = ends + 3
    return fields


def _probs(fields: Strings, width: int | None, refuse: _Refuse) -> np.ndarray:
    starts, ends, offsets = word_spans(fields.data, fields.starts, fields.ends)
    counts = np.diff(offsets)
    width = width or max(int(counts[0]), 1)
    found = f"has {counts[np.argmax(counts != width)]} probabilities, and {width} are expected"
    refuse(counts != width, f"{found}; check the line, and num-features in any moses.ini")
    probs = Strings(fields.data, starts, ends).numbers().reshape(-1, width)
    is_valid = (probs >= 0) & (probs <= np.finfo(np.float32).max)
    refuse(np.any(~is_valid, axis=1), "a score is not a probability; write numbers, and not logs")
    return probs.astype(np.float32)


def write_moses_table(table: PairTable, path: FilePath) -> None:
    """Write the table's lines sorted by bytes, as Moses's tools for binary tables need them."""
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
        columns = sources.part(rows), table.targets.part(rows), table.probs[rows].tolist()
        for source, target, probs, rest in zip(*columns, rests, strict=False):
            yield f"{source} ||| {target} ||| {numbers % tuple(probs)}{rest}\n".encode()


@cache
def _spelled_links(links: bytes) -> str:
    return " ".join(
        f"{source}-{target}" for target, bits in enumerate(links) for source in range(8) if bits >> source & 1
    )
