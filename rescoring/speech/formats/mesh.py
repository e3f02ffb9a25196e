"""SRILM's word meshes, one after another."""

import re
from collections.abc import Iterator

from cslm.disk.stream import Stream
from cslm.errors import InputError
from rescoring.speech.confusion_networks import ConfusionNetwork
from rescoring.speech.formats.fields import column_of, name_of_file, number
from rescoring.speech.formats.lookup import LatticeFormat

_SIGNATURE = re.compile(rb"(\s*+#.*+)*+\s*(name\s.*\s+)?numaligns\s+\d")
_IGNORED = (b"reference", b"hyps", b"time", b"info", b"transposterior")

_Line = tuple[int, list[bytes]]


def _read(stream: Stream, name: str | None = None) -> Iterator[ConfusionNetwork]:
    """A mesh without a name of its own gets `name`, or else its number from 0."""
    lines: list[_Line] = []
    count, has_size = 0, False
    for line_number, line in stream.lines():
        fields = line.split()
        if fields[0].startswith(b"#"):
            continue
        if fields[0] in (b"name", b"numaligns") and has_size:
            yield _mesh(stream, lines, name or str(count))
            lines, count, has_size = [], count + 1, False
        has_size |= fields[0] == b"numaligns"
        lines.append((line_number, fields))
    if lines:
        yield _mesh(stream, lines, name or str(count))


def _mesh(stream: Stream, lines: list[_Line], name: str) -> ConfusionNetwork:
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
    in_order = [column_of(*columns[at], masses.get(at) or total) for at in sorted(columns)]
    return ConfusionNetwork(name, in_order)


FORMAT = LatticeFormat(
    lambda stream, _: _read(stream),
    lambda stream: _SIGNATURE.match(stream.head),
    suffixes=(".mesh",),
    read_in_folder=lambda stream, _: _read(stream, name_of_file(stream)),
)
