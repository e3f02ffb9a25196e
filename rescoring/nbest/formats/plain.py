"""The same number of plain lines for each sentence, best first, as tools for sampling and MBR write them."""

import re
from collections.abc import Iterator

from cslm.disk.stream import Stream
from cslm.errors import InputError
from rescoring.nbest.formats.base import SAMPLE_LINES, ListSource, SentenceFormat
from rescoring.nbest.formats.rows import in_groups, leading_id
from rescoring.nbest.sentences import SentenceList

_SCORE_AT_AN_END = re.compile(rb"^\(?-?\d+\.\d+[\s,;:)]|[\s,;(]-?\d+[.,]\d+\)?$")


class PlainLines(SentenceFormat):
    own_keys = ("beam_size",)

    def recognises(self, source: ListSource) -> bool:
        """Any text has this form, so it takes `beam_size=` or an earlier list. Tabs show a table instead."""
        is_asked_for = source.reading.beam_size or source.earlier_format == self.name
        if not (is_asked_for and source.head) or 2 * source.head.count(b"\t") > source.head.count(b"\n"):
            return False
        lines = list(filter(bytes.strip, source.head.split(b"\n", SAMPLE_LINES)[:SAMPLE_LINES]))
        if found := leading_id(lines):
            raise _not_plain(source, f"start with an id, such as {found[:60]!r}")
        if 2 * sum(bool(_SCORE_AT_AN_END.search(line.strip())) for line in lines) > len(lines):
            raise _not_plain(source, "hold a score")
        return True

    def sentences(self, source: ListSource) -> Iterator[SentenceList]:
        stream = source.stream
        if not (size := source.reading.beam_size):
            raise source.error("plain lines have no ids; give the lines of each sentence as beam_size=")
        for sentence, lines in enumerate(in_groups(_hypothesis_lines(stream, size), size, stream)):
            texts = [text.strip() for _, text in lines]
            yield SentenceList(f"{stream.path}:{lines[0][0]}", str(sentence), texts, None)


def _not_plain(source: ListSource, fault: str) -> InputError:
    return source.error(
        f"its lines seem to {fault}; save it as a table with a header such as id,hypothesis,score, "
        "or give format=plain if they are only words"
    )


def _hypothesis_lines(stream: Stream, size: int) -> Iterator[tuple[int, bytes]]:
    """A blank line is an empty hypothesis, unless one follows each of the first lists."""
    head = [line.strip() for line in stream.head.split(b"\n")[:-1]]
    gaps = head[size :: size + 1]
    is_spaced = bool(gaps) and not any(gaps) and any(head[size + 1 :])
    for number, line in stream.all_lines():
        if not is_spaced or number % (size + 1):
            yield number, line
        elif line:
            fault = f"is not blank, as the line after each of the first lists of {size} is"
            raise stream.error(number, f"{fault}; give every list as many lines, and check beam_size=")
