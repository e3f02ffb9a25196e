"""HTK's Standard Lattice Format: a file for each lattice, or several in one."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from cslm.disk.files import COMPRESSIONS, in_natural_order
from cslm.disk.stream import Stream
from cslm.errors import InputError
from rescoring.speech.formats.words import log_of, number, spoken
from rescoring.speech.lattices import MOST_ARCS, Arc, Lattice, too_large

Fields = dict[str, str]

_SUFFIXES = (".lat", ".slf")
# A quote opens a value only if another closes it: words such as 'em are common.
_FIELD = re.compile(rb"""(?<!\w)(\w++)=("(?:[^"\\]|\\.)*+"(?!\S)|\S*)""")
_ESCAPE = re.compile(rb"\\([0-3][0-7][0-7]|.)")
_SHORT_KEYS = {
    "NODES": "N",
    "LINKS": "L",
    "UTTERANCE": "U",
    "START": "S",
    "END": "E",
    "WORD": "W",
    "time": "t",
    "acoustic": "a",
    "language": "l",
    "ngram": "n",
    "posterior": "p",
}
_SCALES = {"a": "acscale", "l": "lmscale", "n": "ngscale", "r": "prscale"}


def read_folder(folder: Path, scale: float | None) -> Iterator[Lattice]:
    paths = in_natural_order(path for path in folder.iterdir() if set(path.suffixes) & set(_SUFFIXES))
    if not paths:
        raise InputError(f"{folder}: has no .lat or .slf file; for n-best lists, give input_format=nbest")
    for path in paths:
        yield from read(Stream(path), scale)


def read(stream: Stream, scale: float | None) -> Iterator[Lattice]:
    draft = _Draft(stream)
    for line_number, line in stream.lines():
        if line.lstrip().startswith(b"#"):
            continue
        fields = {
            _SHORT_KEYS.get(key.decode(), key.decode()): _unquoted(value)
            for key, value in _FIELD.findall(line)
        }
        if not fields:
            raise InputError(
                f"{draft.place(line_number)}: is no line of an HTK lattice; write fields as KEY=VALUE"
            )
        if draft.nodes and not fields.keys() & {"I", "J"}:
            yield draft.lattice(scale)
            draft = _Draft(stream)
        draft.add(line_number, fields)
    yield draft.lattice(scale)


class _Draft:
    def __init__(self, stream: Stream) -> None:
        self._path = Path(stream.path)
        self._header: Fields = {}
        self._links: list[tuple[int, Fields]] = []
        self.nodes: dict[int, Fields] = {}

    @property
    def name(self) -> str:
        bare = self._path.stem if self._path.suffix in COMPRESSIONS else self._path.name
        return spoken(self._header.get("U", "")) or spoken(Path(bare).stem)

    def place(self, line: int | None = None) -> str:
        return f"{self._path}{f':{line}' if line else ''}: utterance {self.name}"

    def add(self, line: int, fields: Fields) -> None:
        if "J" in fields:
            self._links.append((line, fields))
        elif "SUBLAT" in fields or fields.keys() >= {"I", "L"}:
            raise InputError(
                f"{self.place(line)}: sub-lattices are not supported; expand them with lattice-tool"
            )
        elif "I" in fields:
            self.nodes[int(number(fields["I"], self.place(line)))] = fields
        else:
            self._header |= fields
        if max(len(self._links), len(self.nodes), self._value("L", 0) if "L" in fields else 0) > MOST_ARCS:
            raise too_large(self.place(line))

    def lattice(self, scale: float | None) -> Lattice:
        """Posteriors are usually taken with the language model at a weight of 1."""
        place, scale = self.place(), scale or 1 / max(self._value("lmscale", 1), 1)
        arcs = list(self._arcs(place, scale))
        for key, noun, count in (("N", "nodes", len(self.nodes)), ("L", "links", len(arcs))):
            if self._value(key, count) != count or not self.nodes:
                raise InputError(
                    f"{place}: has {count} {noun}, but {key}={self._header.get(key, '?')}; copy it again"
                )
        first = self._terminal(
            "start", self.nodes.keys() - {arc.end for arc in arcs}, {arc.start for arc in arcs}
        )
        last = self._terminal(
            "end", self.nodes.keys() - {arc.start for arc in arcs}, {arc.end for arc in arcs}
        )
        times = {node: number(fields["t"], place) for node, fields in self.nodes.items() if "t" in fields}
        if word := spoken(self.nodes[first].get("W", "")):  # no link leads there to carry it
            before = min(self.nodes) - 1
            arcs, first, times = (
                [Arc(before, first, word, 0.0), *arcs],
                before,
                times and times | {before: 0.0},
            )
        return Lattice.of(place, self.name, arcs, first, last, times)

    def _arcs(self, place: str, scale: float) -> Iterator[Arc]:
        base, weights = (
            self._value("base", math.e),
            {key: self._value(name, 1) for key, name in _SCALES.items()},
        )
        if base < 0 or base == 1:
            raise InputError(f"{place}: base={base:g} is no base of logarithms; correct it")

        def nats(value: float, where: str) -> float:
            return value * math.log(base) if base else log_of(value, where)

        penalty = nats(self._value("wdpenalty", 0), place) if self._value("wdpenalty", 0) else 0.0
        has_only_posteriors = not any(fields.keys() & _SCALES for _, fields in self._links)
        leaving: Counter[str] = Counter()
        for _, fields in self._links if has_only_posteriors else ():
            leaving.update({fields.get("S", ""): number(fields.get("p", "1"), place)})
        for line, fields in self._links:
            where = self.place(line)
            start, end = (self._node(fields.get(key), where) for key in "SE")
            word = spoken(fields.get("W") or self.nodes[end].get("W", ""))
            if has_only_posteriors:
                score = log_of(number(fields.get("p", "1"), where) / (leaving[fields["S"]] or 1), where)
            else:
                scores = (
                    weights[key] * nats(number(fields[key], where), where) for key in weights if key in fields
                )
                score = scale * (sum(scores) + penalty * bool(word))
            yield Arc(start, end, word, score)

    def _node(self, spelled: str | None, place: str) -> int:
        if spelled is None or (node := int(number(spelled, place))) not in self.nodes:
            raise InputError(
                f"{place}: the node {spelled or 'of a link'} is missing; give each node an I= line"
            )
        return node

    def _terminal(self, key: str, candidates: set[int], linked: set[int]) -> int:
        if key in self._header:
            return self._node(self._header[key], self.place())
        if len(found := candidates & linked or (set() if linked else candidates)) != 1:
            fault = (
                f"has {len(found)} {key} nodes; name one with {key}=" if found else "has a cycle; remove it"
            )
            raise InputError(f"{self.place()}: {fault}")
        return found.pop()

    def _value(self, key: str, default: float) -> float:
        return number(self._header[key], self.place()) if key in self._header else default


def _unquoted(value: bytes) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in b"'\"":
        value = value[1:-1]
    if b"\\" in value:
        value = _ESCAPE.sub(lambda match: bytes([int(match[1], 8)]) if len(match[1]) > 1 else match[1], value)
    return value.decode(errors="replace")
