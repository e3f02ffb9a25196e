"""SRILM's word meshes, one after another."""

from collections.abc import Iterator

from cslm.disk.stream import Stream
from cslm.errors import InputError
from rescoring.speech.formats.words import column_of, number
from rescoring.speech.networks import ConfusionNetwork

_IGNORED = (b"reference", b"hyps", b"time", b"info")

Line = tuple[int, list[bytes]]


def read(stream: Stream) -> Iterator[ConfusionNetwork]:
    lines: list[Line] = []
    count, has_size = 0, False
    for line_number, line in stream.lines():
        fields = line.split()
        if fields[0] in (b"name", b"numaligns") and has_size:
            yield _network(stream, lines, count)
            lines, count, has_size = [], count + 1, False
        has_size |= fields[0] == b"numaligns"
        lines.append((line_number, fields))
    if lines:
        yield _network(stream, lines, count)


def _network(stream: Stream, lines: list[Line], index: int) -> ConfusionNetwork:
    name, size, total, columns = str(index), None, 1.0, {}
    for line_number, (key, *values) in lines:
        place, first = f"{stream.path}:{line_number}: utterance {name}", b"".join(values[:1])
        if key == b"name":
            name = first.decode() or name
        elif key == b"numaligns":
            size = number(first, place)
        elif key == b"posterior":
            total = number(first, place) or 1.0
        elif key == b"align":
            columns[number(first, place)] = column_of(values[1:], place, total)
        elif key not in _IGNORED:
            raise InputError(f"{place}: is no line of a word mesh; write it with lattice-tool -write-mesh")
    if size != len(columns) or sorted(columns) != list(range(len(columns))):
        raise stream.error(
            lines[0][0], f"utterance {name}: its align lines are not those of numaligns; copy it again"
        )
    return ConfusionNetwork(name, [columns[position] for position in sorted(columns)])
