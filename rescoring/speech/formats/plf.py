"""The Python Lattice Format: a line for each lattice. It is scanned, and never evaluated.

A blank line or () is an empty lattice, and keeps its place. Only an arc's first score counts, and an arc
without a score costs nothing.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cslm.disk.stream import Stream
from cslm.errors import InputError
from rescoring.speech.formats.fields import LEAST_LOG, log_of, number, word_of
from rescoring.speech.formats.lookup import LatticeFormat
from rescoring.speech.lattices import MOST_ARCS, Arc, Lattice, too_large
from rescoring.speech.options import LatticeOptions

_SIGNATURE = re.compile(rb"(\s|\(\s*\))*+\(\s*\(\s*\(\s*u?['\"]")
_ROUNDING = 1e-3  # logs of 1 come out slightly above 0
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# An arc's word and the rest of its fields; or else one other sign.
_TOKEN = re.compile(rf"\(\s*u?({_QUOTED})\s*,((?:[^()'\"]|{_QUOTED})*+)\)|[^\s,]")
# The first score, and the jump. cdec puts its scores in a dictionary, which may be empty.
_FIELDS = re.compile(
    rf"\s*+(?:\{{\s*\}}\s*,|(?:\{{\s*(?:{_QUOTED})\s*:\s*)?([^\s,{{}}]++).*,)?\s*+(-?\d{{1,9}})[\s,]*"
)
_IMPOSSIBLE = "-9e+20"  # how cdec writes the log of 0


class _RawArc(NamedTuple):
    start: int
    end: int
    word: str
    score: float | None


class _Line(NamedTuple):
    place: str
    arcs: list[_RawArc]
    last_node: int


def _read(stream: Stream, options: LatticeOptions) -> Iterator[Lattice]:
    """Unless `plf_scores` says what the scores are, the whole file decides, and is held until then."""
    lines: Iterable[_Line] = (
        _parsed(text.decode(), f"{stream.path}:{line}: utterance {line - 1}")
        for line, text in stream.all_lines()
    )
    kind, scale = options.plf_scores, options.lattice_scale or 1.0
    if kind is None:
        lines = list(lines)
        kind = _kind_of({arc.score for line in lines for arc in line.arcs if arc.score is not None}, stream)
    for index, (place, arcs, last_node) in enumerate(lines):
        scaled = [Arc(arc.start, arc.end, arc.word, scale * _log(arc.score, kind, place)) for arc in arcs]
        yield Lattice.of(place, str(index), scaled, 0, last_node)


def _log(score: float | None, kind: str, place: str) -> float:
    """An arc without a score costs nothing."""
    return 0.0 if score is None else score if kind == "logs" else log_of(score, place)


def _score_and_jump(fields: str, place: str) -> tuple[float | None, int]:
    match = _FIELDS.fullmatch(fields)
    if not match or (
        match[1] is None and int(match[2]) < 1
    ):  # a confusion network's arcs may leave out the jump
        return number(fields.strip(", "), place), 1
    if match[1] is None:
        return None, int(match[2])
    return LEAST_LOG if match[1] == _IMPOSSIBLE else number(match[1], place), int(match[2])


def _parsed(line: str, place: str) -> _Line:
    arcs: list[_RawArc] = []
    depth = node = 0
    is_closed = False
    for token in _TOKEN.finditer(line):
        word, fields = token.groups()
        if word and depth == 2:
            score, jump = _score_and_jump(fields, place)
            arcs.append(_RawArc(node, node + jump, word_of(re.sub(r"\\(.)", r"\1", word[1:-1])), score))
            if len(arcs) > MOST_ARCS:
                raise too_large(place)
        elif token[0] == "(" and depth < 2 and not is_closed:
            depth += 1
        elif token[0] == ")" and depth:
            depth, node, is_closed = depth - 1, node + (depth == 2), depth == 1
        else:
            shown = line[token.start() :][:30]
            raise InputError(f"{place}: is not PLF at {shown!r}; write ((('word', score, jump),),)")
    if depth:
        raise InputError(f"{place}: ends before its brackets do; the line is truncated")
    for arc in arcs:
        if not arc.start < arc.end <= node:
            fault = (
                "jumps past the end" if arc.end > node else "does not jump forward, which would make a cycle"
            )
            raise InputError(f"{place}: the arc {arc.word!r} of node {arc.start} {fault}; correct its jump")
    return _Line(place, arcs, node if arcs else 0)


def _kind_of(values: set[float], stream: Stream) -> str:
    lowest, highest = min(values, default=-1.0), max(values, default=0.0)
    if lowest < 0 and highest <= _ROUNDING:
        return "logs"
    if lowest >= 0 and _ROUNDING < highest <= 1 + _ROUNDING and values != {0, 1}:
        return "probabilities"
    raise stream.error(
        None,
        f"its scores, from {lowest:g} to {highest:g}, could be logs or probabilities; "
        "give plf_scores=logs or plf_scores=probabilities",
    )


FORMAT = LatticeFormat(_read, lambda stream: _SIGNATURE.match(stream.head), suffixes=(".plf",))
