"""HTK's Standard Lattice Format: a file for each lattice, or several in one."""

import re
from collections.abc import Iterator

from cslm.disk.stream import Stream
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from rescoring.nbest.options import KALDI_ACOUSTIC_SCALE
from rescoring.speech.formats.fields import name_of_file, number, word_of
from rescoring.speech.formats.lookup import LatticeFormat
from rescoring.speech.formats.slf_scores import Fields, LinkScores
from rescoring.speech.lattices import MOST_ARCS, Arc, Lattice, too_large
from rescoring.speech.options import LatticeOptions

_SIGNATURE = re.compile(rb"(\s*+#.*+|\s*+(?!(N|NODES|I)=)\w++=\S*+)*+\s*(N|NODES|I)=\d")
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


def _read(stream: Stream, options: LatticeOptions) -> Iterator[Lattice]:
    """A lattice without a name gets the file's, or its number from 0 if the file has several."""
    draft, count = _Draft(stream, name_of_file(stream)), 0
    for line_number, line in stream.lines():
        if line.lstrip().startswith(b"#"):
            continue
        pairs = ((key.decode(), _unquoted(value)) for key, value in _FIELD.findall(line))
        if not (fields := {_SHORT_KEYS.get(key, key): value for key, value in pairs}):
            place = draft.place(line_number)
            raise InputError(f"{place}: is no line of an HTK lattice; write fields as KEY=VALUE")
        if draft.ends_before(fields):
            draft.default_name, count = str(count), count + 1
            yield draft.lattice(options.lattice_scale, options.acoustic_scale)
            draft = _Draft(stream, str(count))
        draft.add(line_number, fields)
    yield draft.lattice(options.lattice_scale, options.acoustic_scale)


class _Draft:
    """The lines of one lattice, as far as they have been read."""

    def __init__(self, stream: Stream, default_name: str) -> None:
        self._path, self.default_name = stream.path, default_name
        self._header: Fields = {}
        self._links: list[tuple[int, Fields]] = []
        self._nodes: dict[int, Fields] = {}

    @property
    def name(self) -> str:
        return word_of(self._header.get("U", "")) or self.default_name

    def place(self, line: int | None = None) -> str:
        return f"{self._path}{f':{line}' if line else ''}: utterance {self.name}"

    def ends_before(self, fields: Fields) -> bool:
        """Whether this line starts the next lattice. The CSLM toolkit writes part of the header last."""
        if not self._nodes or "J" in fields:
            return False
        if "I" in fields:
            return bool(self._links) and fields["I"].isdecimal() and int(fields["I"]) in self._nodes
        return any(key in self._header or key in ("VERSION", "V", "U") for key in fields)

    def add(self, line: int, fields: Fields) -> None:
        if "J" in fields:
            self._links.append((line, fields))
        elif "SUBLAT" in fields or fields.keys() >= {"I", "L"}:
            raise InputError(
                f"{self.place(line)}: sub-lattices are not supported; expand them with lattice-tool"
            )
        elif "I" in fields:
            self._nodes[int(number(fields["I"], self.place(line)))] = fields
        else:
            self._header |= fields
        if max(len(self._links), len(self._nodes), self._value("L", 0) if "L" in fields else 0) > MOST_ARCS:
            raise too_large(self.place(line))

    def lattice(self, scale: float | None, acoustic_scale: float | None) -> Lattice:
        links = [(self.place(line), fields) for line, fields in self._links]
        spans = [(self._node(own.get("S"), place), self._node(own.get("E"), place)) for place, own in links]
        for key, noun, count in (("N", "nodes", len(self._nodes)), ("L", "links", len(links))):
            if self._value(key, count) != count or not self._nodes:
                stated = self._header.get(key, "?")
                raise InputError(f"{self.place()}: has {count} {noun}, but {key}={stated}; copy it again")
        scores = LinkScores(self.place(), self._header, links)
        # A node's time is when its word ends; PocketSphinx's is when it begins.
        words_lead = "p" in scores.keys and "a" in scores.keys and not scores.keys & {"W", "l", "n"}
        words = [
            word_of(fields.get("W") or self._nodes[start if words_lead else end].get("W", ""))
            for (_, fields), (start, end) in zip(links, spans, strict=True)
        ]

        def scored(values: list[float]) -> Lattice:
            rows = zip(spans, words, values, strict=True)
            return self._joined([Arc(*span, word, value) for span, word, value in rows], words_lead)

        if "a" in scores.keys and acoustic_scale:
            return scored(scores.weighted(words, scale, acoustic_scale))
        if scores.needs_posteriors:
            if "a" in scores.keys:
                announce(
                    "the lattices have no weighted language model scores, so their posteriors (p=) are used; "
                    "acoustic_scale= uses the other scores instead"
                )
            return scored(scores.from_posteriors(scale))
        lattice = scored(scores.weighted(words, scale, None))
        if scores.lacks_scale and len(lattice.words) >= lattice.nodes:  # with one path, no scale matters
            usual = scored(scores.weighted(words, scale, KALDI_ACOUSTIC_SCALE))
            if scores.is_from_kaldi or (scores.seems_unscaled and usual.best_words() != lattice.best_words()):
                raise InputError(
                    f"{self.place()}: has raw acoustic scores and no lmscale, as Kaldi writes them; give the "
                    "recogniser's acoustic_scale=, such as 0.083, or 1 for a chain model"
                )
        return lattice

    def _joined(self, arcs: list[Arc], words_lead: bool) -> Lattice:
        """The lattice of these arcs, with one more for any word on its first or last node."""
        starts, ends = {arc.start for arc in arcs}, {arc.end for arc in arcs}
        first = self._terminal("start", self._nodes.keys() - ends, starts)
        last = self._terminal("end", self._nodes.keys() - starts, ends)
        place = self.place()
        times = {node: number(fields["t"], place) for node, fields in self._nodes.items() if "t" in fields}
        if word := word_of(self._nodes[last if words_lead else first].get("W", "")):  # no link carries it
            added = min(self._nodes) - 1
            times = times and times | {added: max(times.values()) if words_lead else 0.0}
            if words_lead:
                arcs, last = [*arcs, Arc(last, added, word, 0.0)], added
            else:
                arcs, first = [Arc(added, first, word, 0.0), *arcs], added
        return Lattice.of(place, self.name, arcs, first, last, times)

    def _node(self, spelled: str | None, place: str) -> int:
        if spelled is None or (node := int(number(spelled, place))) not in self._nodes:
            raise InputError(
                f"{place}: the node {spelled or 'of a link'} is missing; give each node an I= line"
            )
        return node

    def _terminal(self, key: str, candidates: set[int], linked: set[int]) -> int:
        """The start or the end node: the one that the header names, or else the only candidate."""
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


FORMAT = LatticeFormat(
    _read,
    lambda stream: _SIGNATURE.match(stream.head),
    suffixes=(".slf", ".lat"),
    read_in_folder=_read,
    has_acoustic_scores=True,
)
