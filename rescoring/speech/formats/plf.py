"""The Python Lattice Format: a line for each lattice. It is scanned, and never evaluated."""

import re
from collections.abc import Iterator

from cslm.disk.stream import Stream
from cslm.errors import InputError
from rescoring.speech.formats.words import log_of, number, spoken
from rescoring.speech.lattices import MOST_ARCS, Arc, Lattice, too_large

SCORES = ("logs", "probabilities")

_ROUNDING = 1e-3  # logs of 1 come out slightly above 0
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# An arc's word, first score and jump; or else one other sign. cdec puts its scores in a dictionary.
_TOKEN = re.compile(
    rf"\(\s*u?({_QUOTED})\s*,\s*(?:\{{\s*(?:{_QUOTED})\s*:\s*)?([^\s,(){{}}]++)[^()]*,\s*(-?\d{{1,9}})[\s,]*\)|[^\s,]"
)


def read(stream: Stream, scores: str | None, scale: float) -> Iterator[Lattice]:
    """Unless `scores` says what they are, the whole file decides, and is held until then."""
    places = (
        (f"{stream.path}:{line}: utterance {line - 1}", text.decode()) for line, text in stream.all_lines()
    )
    parsed = ((place, *_parsed(text, place)) for place, text in places)
    if scores is None:
        held = list(parsed)
        scores, parsed = (
            _kind_of({arc.score for _, arcs, _ in held for arc in arcs}, stream),
            (each for each in held),
        )
    for index, (place, arcs, last) in enumerate(parsed):
        values = (arc.score if scores == "logs" else log_of(arc.score, place) for arc in arcs)
        scaled = [Arc(*arc[:3], scale * value) for arc, value in zip(arcs, values, strict=True)]
        yield Lattice.of(place, str(index), scaled, 0, last)


def _parsed(line: str, place: str) -> tuple[list[Arc], int]:
    """Its arcs, and its last node."""
    arcs: list[Arc] = []
    depth = node = 0
    is_closed = False
    for token in _TOKEN.finditer(line):
        word, score, jump = token.groups()
        if word and depth == 2:
            arcs.append(
                Arc(node, node + int(jump), spoken(re.sub(r"\\(.)", r"\1", word[1:-1])), number(score, place))
            )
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
    return arcs, node if arcs else 0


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
