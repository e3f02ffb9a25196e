"""CTranslate2's results, also those of the Whisper models that faster-whisper runs with it.

A score is the natural log of the probability, over length ** length_penalty. Only translate_file writes a
file itself. The other results are objects, whose attributes are read here as the keys of a JSON record.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from cslm.disk.stream import Stream
from cslm.runtime.decisions import announce
from rescoring.nbest.formats.base import SCORE_PATTERN, ListSource, SentenceFormat
from rescoring.nbest.formats.records import Hypotheses, Record, RecordFormat
from rescoring.nbest.formats.rows import in_groups
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.sentences import SentenceList, finite

_LINE = re.compile(rb"\s*(" + SCORE_PATTERN + rb") \|\|\|(?P<text>.*)")
_RISES_TO_BE_SURE = 10

# Whisper's tokens spell each byte as one visible character, as GPT-2's do.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF = dict(enumerate((byte for byte in range(0x100) if byte not in _VISIBLE), 0x100))
_SPECIAL_TOKEN = re.compile(r"<\|[^|\s]*\|>")  # a time, a language or a task


class CTranslate2(SentenceFormat):
    """Lines of `score ||| text`. Every sentence has num_hypotheses of them, and nothing marks its last."""

    own_keys = ("beam_size",)

    def recognises(self, source: ListSource) -> bool:
        lines = [line for line in source.head.split(b"\n", 50)[:50] if line.strip()]
        lines = lines[:-1] or lines  # the last may be cut off
        are_pairs = bool(lines) and all(_LINE.match(line) and line.count(b"|||") == 1 for line in lines)
        return are_pairs and not all(line.partition(b"|")[0].strip().isdigit() for line in lines)

    def sentences(self, source: ListSource) -> Iterator[SentenceList]:
        stream, size = source.stream, source.reading.beam_size or _list_size(source)
        for sentence, lines in enumerate(in_groups(stream.lines(), size, stream)):
            scores, texts = zip(*(_fields(stream, number, line) for number, line in lines), strict=True)
            if (rise := next(iter(_rises(scores)), None)) and not source.reading.rank_by:
                raise stream.error(
                    lines[rise][0],
                    f"has a better score than the line before, so the lists seem not to have {size} lines "
                    "each; give num_hypotheses as beam_size=, or rank_by=score if they are not sorted",
                )
            yield SentenceList(f"{stream.path}:{lines[0][0]}", str(sentence), texts, finite(list(scores)))

    def settled(self, sample: NBest, source: ListSource) -> ReadingSettings:
        return replace(source.reading, beam_size=int(sample.offsets[1]))


class CTranslate2Json(RecordFormat):
    """Its hypotheses are lists of tokens, or strings beside `scores`, which our own JSON Lines lacks."""

    telling_key = (
        rb'"hypotheses"\s*:\s*\[\s*(\[|"[^{}]*\]\s*,\s*"scores"\s*:\s*\[)'
        rb'|"scores"\s*:\s*\[[^][]*\]\s*,\s*"hypotheses"\s*:\s*\[\s*"'
    )
    precedence = 3
    example = '{"hypotheses": [["first", "one"], ["second", "one"]], "scores": [-0.3, -0.7]}'
    list_keys = ("hypotheses", "scores")

    def hypotheses(self, record: Record) -> Hypotheses:
        texts = [
            each if isinstance(each, str) else " ".join(each) for each in list.copy(record["hypotheses"])
        ]
        return Hypotheses(texts, finite(record.get("scores") or []) or None)


class FasterWhisper(RecordFormat):
    is_speech = True
    telling_key = rb'"sequences"\s*:\s*\['
    example = '{"sequences": ["first", "second"], "scores": [-0.3, -0.7]}, or with lists of tokens'
    list_keys = ("sequences", "scores")

    def hypotheses(self, record: Record) -> Hypotheses:
        texts = [each if isinstance(each, str) else _decoded(each) for each in list.copy(record["sequences"])]
        without_marks = [" ".join(_SPECIAL_TOKEN.sub("", text).split()) for text in texts]
        return Hypotheses(without_marks, finite(record.get("scores") or []) or None)


def _decoded(tokens: list[str]) -> str:
    return "".join(tokens).translate(_BYTE_OF).encode("latin-1").decode(errors="replace")


def _fields(stream: Stream, number: int, line: bytes) -> tuple[float, bytes]:
    if not (found := _LINE.match(line)):
        raise stream.error(number, "is not 'score ||| text'; write it with translate_file(with_scores=True)")
    return float(found[1]), found["text"].strip()


def _rises(scores: Sequence[float]) -> list[int]:
    return [row for row, (before, score) in enumerate(pairwise(scores), 1) if score > before]


def _list_size(source: ListSource) -> int:
    """A score can rise only where a list starts, so the size divides the place of each rise."""
    lines = filter(bytes.strip, source.head.rpartition(b"\n")[0].split(b"\n"))
    rises = _rises([float(found[1]) for found in map(_LINE.match, lines) if found])
    size = math.gcd(*rises)
    has_one_reading = all(size % smaller for smaller in range(2, size))
    if size < 2 or not (has_one_reading or len(rises) >= _RISES_TO_BE_SURE):
        raise source.error("CTranslate2's lines have no ids; give its num_hypotheses as beam_size=")
    announce(f"{source.path}: its scores show lists of {size} lines; beam_size= gives another number")
    return size
