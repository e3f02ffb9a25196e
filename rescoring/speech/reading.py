"""Reading what a recogniser heard, in any form: text, lattices, confusion networks or n-best lists."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cslm.errors import InputError
from cslm.files import FilePath, check_utf8
from cslm.strings import Strings, check_is_text
from cslm.text import Text
from rescoring.nbest import read_windows
from rescoring.nbest.stream import Stream
from rescoring.speech.clustering import network_of
from rescoring.speech.formats import mesh, moses, plf, slf
from rescoring.speech.from_lists import networks_of_lists
from rescoring.speech.lattices import Lattice
from rescoring.speech.networks import Network, Pruning

FORMATS = ("text", "plf", "slf", "cn", "mesh", "nbest")

_LONGEST_LINE, _WINDOW_BYTES = 1 << 26, 1 << 27
_NUMBER = rb"-?[\d.]+([eE][+-]?\d+)?"
_SIGNS = {
    "plf": rb"\A(\s|\(\s*\))*\(\s*\(\s*\(\s*['\"]",
    "slf": rb"\A(\s*#.*\n|\s*\w+=.*\n){0,50}\s*(\w+=\S+\s+){0,9}(N|NODES|I)=\d",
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
            if getattr(self, key) not in (None, *choices):
                raise InputError(
                    f"{key}={getattr(self, key)}: no such choice; give one of {', '.join(choices)}"
                )
        if self.lattice_scale is not None and not 0 < self.lattice_scale < math.inf:
            raise InputError(f"lattice_scale={self.lattice_scale}: must be a number above 0")
        self.pruning()

    def pruning(self) -> Pruning:
        return Pruning(self.least_posterior, self.most_empty)

    def read(self, path: FilePath) -> Strings | Iterator[Lattice | Network]:
        """Lines of text, or else each utterance as the file has it."""
        if self.input_format == "nbest":
            windows = read_windows(path, _WINDOW_BYTES)
            return (each for nbest in windows for each in networks_of_lists(nbest, self.lattice_scale or 1.0))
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

    def network(self, heard: Lattice | Network) -> Network:
        return (network_of(heard) if isinstance(heard, Lattice) else heard).pruned(self.pruning())


def networks_of_text(text: Text) -> list[Network]:
    return [Network.of_words(str(number), filter(None, line.split(" "))) for number, line in enumerate(text)]


def _recognised(stream: Stream) -> str:
    for name, sign in _SIGNS.items():
        if re.match(sign, stream.head):
            return name
    if ".plf" in Path(stream.path).suffixes:
        return "plf"
    lines = [line.split() for line in stream.head.split(b"\n")[:100] if line.strip()]
    lines = lines[:-1] or lines  # the last may be cut
    numbers = [field for fields in lines for field in fields[1::2]]
    has_pairs = all(len(fields) % 2 == 0 for fields in lines) and all(
        re.fullmatch(_NUMBER, each) for each in numbers
    )
    has_fractions = any(re.match(rb"-?[01]?\.\d", number) for number in numbers)
    is_named = ".cn" in Path(stream.path).suffixes or b"*EPS* " in stream.head
    return "cn" if is_named or (has_pairs and has_fractions) else "text"
