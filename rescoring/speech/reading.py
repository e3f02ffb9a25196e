"""Reading what a recogniser heard, in any form: text, lattices, confusion networks or n-best lists."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cslm.arrays.strings import Strings, check_is_text
from cslm.disk.files import FilePath, check_utf8
from cslm.disk.stream import PIECE, Stream
from cslm.errors import InputError, check_choice
from cslm.text import Text
from rescoring.nbest import read_windows
from rescoring.nbest.lists import is_id
from rescoring.speech.clustering import network_of
from rescoring.speech.formats import mesh, moses, plf, slf
from rescoring.speech.from_lists import networks_of_lists
from rescoring.speech.lattices import Lattice
from rescoring.speech.networks import ConfusionNetwork, Pruning

FORMATS = ("text", "plf", "slf", "cn", "mesh", "nbest")

_LONGEST_LINE, _WINDOW_BYTES = 1 << 26, 1 << 27
_NUMBER = rb"-?[\d.]+([eE][+-]?\d+)?"
_SUFFIXES = {".plf": "plf", ".slf": "slf", ".lat": "slf", ".mesh": "mesh"}  # .cn is often Chinese
_SIGNS = {
    "plf": rb"\A(\s|\(\s*\))*+\(\s*\(\s*\(\s*u?['\"]",
    "slf": rb"\A(\s*+#.*+|\s*+(?!(N|NODES|I)=)\w++=\S*+)*+\s*(N|NODES|I)=\d",
    "mesh": rb"\A\s*(name .*\s+)?numaligns \d",
}


@dataclass(frozen=True)
class Hearing:
    """How a file becomes confusion networks."""

    input_format: str | None = None  # by default, recognised
    plf_scores: str | None = None
    lattice_scale: float | None = None  # multiplies the scores before they become posteriors
    least_posterior: float = Pruning.least_posterior
    most_empty: float = Pruning.most_empty

    def __post_init__(self) -> None:
        for key, choices in (("input_format", FORMATS), ("plf_scores", plf.SCORES)):
            check_choice(key, getattr(self, key) or choices[0], choices)
        if self.lattice_scale is not None and not 0 < self.lattice_scale < math.inf:
            raise InputError(f"lattice_scale={self.lattice_scale}: must be a number above 0")
        self.pruning()

    def pruning(self) -> Pruning:
        return Pruning(self.least_posterior, self.most_empty)

    def read(self, path: FilePath) -> Strings | Iterator[Lattice | ConfusionNetwork]:
        """Lines of text, or else each utterance as the file has it."""
        heard = self._read(path)
        return heard if isinstance(heard, Strings) else _with_distinct_ids(heard, path)

    def _read(self, path: FilePath) -> Strings | Iterator[Lattice | ConfusionNetwork]:
        if self.input_format == "nbest":
            windows = read_windows(path, _WINDOW_BYTES)
            found = [
                each for nbest in windows for each in networks_of_lists(nbest, self.lattice_scale or 1.0)
            ]
            is_numbered = all(network.id.isdecimal() for network in found)  # fairseq's come in batch order
            return iter(sorted(found, key=lambda network: int(network.id)) if is_numbered else found)
        if Path(path).is_dir():
            return slf.read_folder(Path(path), self.lattice_scale)
        stream = Stream(path)
        stream.longest_line = _LONGEST_LINE
        if not stream.head:
            raise stream.error(None, "the file is empty; check the step that wrote it")
        match self.input_format or _recognised(stream):
            case "plf":
                return plf.read(stream, self.plf_scores, self.lattice_scale or 1.0)
            case "slf":
                return slf.read(stream, self.lattice_scale)
            case "cn":
                return moses.read(stream)
            case "mesh":
                return mesh.read(stream)
        check_is_text(stream.head, path, "give input_format=nbest to make networks of it")
        content = bytearray().join(stream.blocks())
        check_utf8(content, path)
        return Strings.lines_of(content, path)

    def network(self, heard: Lattice | ConfusionNetwork) -> ConfusionNetwork:
        return (network_of(heard) if isinstance(heard, Lattice) else heard).pruned(self.pruning())


def networks_of_text(text: Text) -> list[ConfusionNetwork]:
    return [
        ConfusionNetwork.of_words(str(number), filter(None, line.split(" ")))
        for number, line in enumerate(text)
    ]


def _recognised(stream: Stream) -> str:
    for name, sign in _SIGNS.items():
        if re.match(sign, stream.head):
            return name
    suffixes = Path(stream.path).suffixes
    for suffix in filter(_SUFFIXES.__contains__, suffixes):
        return _SUFFIXES[suffix]
    lines = [line.split() for line in stream.head.split(b"\n")[:100] if line.strip()]
    lines = lines[:-1] if len(stream.head) == PIECE else lines  # the last may be cut
    numbers = [field for fields in lines for field in fields[1::2]]
    if not all(len(fields) % 2 == 0 for fields in lines) or not all(
        re.fullmatch(_NUMBER, each) for each in numbers
    ):
        return "cn" if b"*EPS* " in stream.head else "text"
    has_fractions = any(re.match(rb"-?[01]?\.\d", number) for number in numbers)
    is_certain = set(numbers) == {b"1"} and (len(numbers) > 1 or ".cn" in suffixes)
    return "cn" if has_fractions or is_certain else "text"


def _with_distinct_ids(
    heard: Iterator[Lattice | ConfusionNetwork], path: FilePath
) -> Iterator[Lattice | ConfusionNetwork]:
    seen: set[str] = set()
    for each in heard:
        if each.id in seen or not is_id(each.id):
            raise InputError(
                f"{path}: utterance {each.id[:40]!r} occurs twice, or is no name; give each its own"
            )
        seen.add(each.id)
        yield each
