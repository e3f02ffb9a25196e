"""SRILM's word meshes, one after another."""

from collections.abc import Iterator

from cslm.disk.stream import Stream
from cslm.errors import InputError
from rescoring.speech.formats.words import column_of, number
from rescoring.speech.networks import ConfusionNetwork

_IGNORED = (b"reference", b"hyps", b"time", b"info", b"transposterior")

Line = tuple[int, list[bytes]]


def read(stream: Stream, name: str | None = None) -> Iterator[ConfusionNetwork]:
    """Those without a name of their own have this one, or else count from 0."""
    lines: list[Line] = []
    count, has_size = 0, False
    for line_number, line in stream.lines():
        fields = line.split()
        if fields[0].startswith(b"#"):
            continue
        if fields[0] in (b"name", b"numaligns") and has_size:
            yield _network(stream, lines, name or str(count))
            lines, count, has_size = [], count + 1, False
        has_size |= fields[0] == b"numaligns"
        lines.append((line_number, fields))
    if lines:
        yield _network(stream, lines, name or str(count))


def _network(stream: Stream, lines: list[Line], name: str) -> ConfusionNetwork:
    size, total, masses, columns = None, 1.0, {}, {}
    for line_number, (key, *values) in lines:
        place, first = f"{stream.path}:{line_number}: utterance {name}", b"".join(values[:1])
        if key == b"name":
            name = first.decode() or name
        elif key == b"numaligns":
            size = number(first, place)
        elif key == b"posterior" and len(values) > 1:  # of one column, whose mass is not the total
            masses[number(first, place)] = number(values[1], place)
        elif key == b"posterior":
            total = number(first, place) or 1.0
        elif key == b"align":
            columns[number(first, place)] = values[1:], place
        elif key not in _IGNORED:
            raise InputError(f"{place}: is no line of a word mesh; write it with lattice-tool -write-mesh")
    if size != len(columns) or sorted(columns) != list(range(len(columns))):
        raise stream.error(
            lines[0][0], f"utterance {name}: its align lines are not those of numaligns; copy it again"
        )
    return ConfusionNetwork(
        name, [column_of(*columns[at], masses.get(at) or total) for at in sorted(columns)]
    )
