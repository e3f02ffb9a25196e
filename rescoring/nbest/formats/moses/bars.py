"""What Moses's format shares with the others that have `|||` between the fields of a line."""

from rescoring.nbest.formats.base import SAMPLE_LINES, ArrayFormat, ListSource
from rescoring.nbest.formats.moses.reader import MosesParser
from rescoring.nbest.lists import NumberedWindows

_HEAD_LINES = 50


class BarredFormat(ArrayFormat):
    """A list format with `|||` between the fields of a line. The parser of Moses's lists reads it."""

    has_bars = True
    total_field = 3

    def first_totals(self, lines: bytes) -> list[tuple[bytes, bytes]]:
        rows = (line.split(b"|||") for line in lines.split(b"\n", SAMPLE_LINES)[:SAMPLE_LINES])
        return [(fields[0].strip(), fields[self.total_field].strip()) for fields in rows if len(fields) > 3]

    def windows(self, source: ListSource) -> NumberedWindows:
        return MosesParser(source).windows()


def head_fields(source: ListSource) -> list[list[bytes]]:
    """The trimmed fields of each of the file's first lines."""
    lines = source.head.split(b"\n", _HEAD_LINES)[:_HEAD_LINES]
    return [[field.strip() for field in line.split(b"|||")] for line in lines]


def sample_fields(source: ListSource) -> list[bytes]:
    """The fields of an early line that has features, if one has. A file without bars has no fields."""
    lines = head_fields(source)
    return next((fields for fields in lines if any(fields[2:3])), lines[0]) if len(lines[0]) > 1 else []
