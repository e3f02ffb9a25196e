"""Which format a recogniser's output has, told from its first bytes and then from its name."""

import re
from pathlib import Path

from cslm.disk.files import in_natural_order
from cslm.disk.stream import PIECE, Stream
from cslm.errors import InputError

_NUMBER = rb"-?[\d.]+([eE][+-]?\d+)?"
_SUFFIXES = {".plf": "plf", ".slf": "slf", ".lat": "slf", ".mesh": "mesh"}  # .cn is often Chinese
_SIGNS = {
    "plf": rb"\A(\s|\(\s*\))*+\(\s*\(\s*\(\s*u?['\"]",
    "slf": rb"\A(\s*+#.*+|\s*+(?!(N|NODES|I)=)\w++=\S*+)*+\s*(N|NODES|I)=\d",
    "mesh": rb"\A(\s*+#.*+)*+\s*(name\s.*\s+)?numaligns\s+\d",
}
# Formats that have no reader, and would otherwise pass for text.
_UNREAD = {
    rb"\A\s*\S+\s+\d+[ \t]+\d+([ \t]+\S+){1,2}[ \t]+[-\d.e+]+,[-\d.e+]+(,[\d_]*)?\s": (
        "Kaldi's lattices as text; convert them to HTK's format with utils/convert_slf.pl"
    ),
    rb"\A\s*\S+( +\[( +\S+ +[\d.e-]+)+ +\])+ *\r?(\n|\Z)": (
        "Kaldi's sausages; convert their lattices to HTK's format with utils/convert_slf.pl"
    ),
    rb"\A(#.*\n)*+Frames \d+\s": "a lattice in Sphinx's own format; write it with -outlatfmt htk",
    rb"\A\s*(name .*\s+nodes \d+ |version 2\s+(name .*\s+)?initial \d)": (
        "a lattice in SRILM's own format; convert it with lattice-tool -write-htk"
    ),
    rb'\A\s*\[\s*\[\s*\[\s*"': "lattices in JSON; convert them to PLF or to HTK's format",
}
_FST = (
    "arcs in the text form of k2 or OpenFst; convert them to HTK's format or to PLF, or give an n-best list"
)
_ARC = re.compile(rb"(?:k2\.Fsa:)?\s*(\d+)\s+(\d+)(?:\s+\S+){1,4}\s*")
_FINAL_STATE = re.compile(rb"\s*(\d+)(?:\s+%s)?\s*" % _NUMBER)


def file_format(stream: Stream) -> str:
    if name := _signed_format(stream.head):
        return name
    lines = [line for line in stream.head.split(b"\n") if line.strip()]
    is_cut = len(stream.head) >= PIECE - 3  # which a byte-order mark may have taken
    lines = lines[:-1] if is_cut else lines
    unread = next((what for sign, what in _UNREAD.items() if re.match(sign, stream.head)), None)
    if unread or _is_fst(lines, is_cut):
        raise stream.error(None, f"holds {unread or _FST} (input_format=text reads it as sentences)")
    if name := _named_format(Path(stream.path)):
        return name
    columns = [line.split() for line in lines[:100]]
    numbers = [field for fields in columns for field in fields[1::2]]
    if any(len(fields) % 2 for fields in columns) or not all(re.fullmatch(_NUMBER, each) for each in numbers):
        return "cn" if b"*EPS* " in stream.head else "text"
    has_fractions = any(re.match(rb"-?[01]?\.\d", number) for number in numbers)
    is_certain = set(numbers) == {b"1"} and (len(numbers) > 1 or ".cn" in Path(stream.path).suffixes)
    return "cn" if has_fractions or is_certain else "text"


def folder_formats(folder: Path) -> dict[Path, str]:
    """Its HTK lattices and word meshes, in order. SRILM gives its files no suffix but .gz."""
    paths = in_natural_order(path for path in folder.iterdir() if path.is_file() and path.name[0] != ".")
    named = {path: _named_format(path) for path in paths}
    if not any(named.values()):
        named = {path: _signed_format(Stream(path).head) for path in paths}
    for wanted in ("slf", "mesh"):
        if found := [path for path, name in named.items() if name == wanted]:
            return dict.fromkeys(found, str(wanted))
    raise InputError(f"{folder}: has no .lat, .slf or .mesh file; for n-best lists, give input_format=nbest")


def _signed_format(head: bytes) -> str | None:
    return next((name for name, sign in _SIGNS.items() if re.match(sign, head)), None)


def _named_format(path: Path) -> str | None:
    return next(filter(None, (_SUFFIXES.get(suffix.lower()) for suffix in path.suffixes)), None)


def _is_fst(lines: list[bytes], is_cut: bool) -> bool:
    """Whether the lines are arcs that connect, and final states. Sentences of digits do not connect."""
    others = [line for line in lines if not _ARC.fullmatch(line)]
    arcs = [match.groups() for match in map(_ARC.fullmatch, lines) if match]
    finals = {match[1] for match in map(_FINAL_STATE.fullmatch, others) if match}
    if not arcs or any(len(line.split()) > 1 and not _FINAL_STATE.fullmatch(line) for line in others):
        return False  # a word alone may be an utterance's name
    starts, ends = ({arc[side] for arc in arcs} for side in range(2))
    return b"0" in starts and (is_cut or (starts - {b"0"} <= ends and bool(finals & ends)))
