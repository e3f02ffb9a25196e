"""Kaldi's tables, which ESPnet writes too: a key, and the rest of its line."""

from contextlib import suppress
from pathlib import Path

from cslm.disk.stream import Stream
from cslm.errors import InputError

_LINES_TO_COMPARE = 6


def read_keyed_lines(path: Path) -> dict[bytes, bytes]:
    """The rest of each line by its key. A repeated key is refused."""
    stream, table = Stream(path), {}
    for number, line in stream.lines():
        key, *rest = line.split(None, 1)
        if key in table:
            raise stream.error(number, f"{key.decode()} occurs twice; give each line its own key")
        table[key] = rest[0] if rest else b""
    return table


def read_keyed_numbers(path: Path, texts: dict[bytes, bytes]) -> dict[bytes, float]:
    """A number for each key of `texts`, and for no other. It may be spelled as torch prints a tensor."""
    content = b"".join(Stream(path).blocks())
    if _looks_cut(content):
        raise InputError(
            f"{path}: ends in the middle of a number; it is truncated, so copy the folder again "
            "(if the line is whole, end it with a newline)"
        )
    fields = content.split()
    with suppress(ValueError):  # the quick way, for a sound file of plain numbers
        numbers = dict(zip(fields[::2], map(float, fields[1::2]), strict=True))
        if len(fields) == 2 * len(texts) and numbers.keys() == texts.keys():
            return numbers
    table = read_keyed_lines(path)
    if table.keys() != texts.keys():
        key = min(table.keys() ^ texts.keys())
        raise InputError(f"{path}: {key.decode()} has a text or a score, but not both; copy the folder again")
    numbers = {}
    for key, value in table.items():
        spelled = value[7:].partition(b",")[0].rstrip(b")") if value.startswith(b"tensor(") else value
        try:
            numbers[key] = float(spelled)
        except ValueError:
            fault = f"{key.decode()} has {value.decode()[:40]!r}, which is not a number"
            raise InputError(f"{path}: {fault}") from None
    return numbers


def _looks_cut(content: bytes) -> bool:
    """Whether a last line without a newline has an open bracket, or alone lacks a decimal point."""
    *others, last = (
        b"".join(line.split()[1:]) for line in content.rsplit(b"\n", _LINES_TO_COMPARE)[-_LINES_TO_COMPARE:]
    )
    if last.startswith(b"tensor("):
        return not last.endswith(b")")
    return last.lstrip(b"-").isdigit() and len(others) > 1 and all(b"." in other for other in others)
