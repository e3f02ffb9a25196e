"""What a format of lattices provides, and how the format of a file or a folder is found."""

import re
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from cslm.disk.files import in_natural_order
from cslm.disk.stream import PIECE, Stream
from cslm.errors import InputError
from rescoring.speech.confusion_networks import Utterance
from rescoring.speech.formats import LATTICE_FORMATS
from rescoring.speech.options import LatticeOptions

ReadUtterances = Callable[[Stream, LatticeOptions], Iterator[Utterance]]
NUMBER_LIKE = rb"-?[\d.]+([eE][+-]?\d+)?"  # loose, so that a file with a damaged number is still recognised

# These formats have no reader. They are refused by name, or they would pass for text.
_UNSUPPORTED = {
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
_FINAL_STATE = re.compile(rb"\s*(\d+)(?:\s+%s)?\s*" % NUMBER_LIKE)


class LatticeFormat(NamedTuple):
    """A file format of lattices or of confusion networks."""

    read: ReadUtterances
    recognises: Callable[[Stream], object]  # true if the stream's `head` is in this format
    suffixes: tuple[str, ...] = ()
    is_guessed: bool = False  # whether its files have no signature, so that any other evidence wins
    read_in_folder: ReadUtterances | None = None  # for a format that toolkits write as one file an utterance
    has_acoustic_scores: bool = False


def lattice_format(name: str) -> LatticeFormat:
    """The format that `name`, a key of LATTICE_FORMATS, stands for. Its module is imported on first use."""
    return import_module(f"{__package__}.{LATTICE_FORMATS[name]}").FORMAT


def format_of_file(stream: Stream) -> str:
    """The name of the format, or "text". A signature counts first, then a suffix, and then a guess."""
    name = _format_of_content(stream)
    if name and not lattice_format(name).is_guessed:
        return name
    _refuse_unsupported(stream)
    return _format_of_suffix(Path(stream.path)) or name or "text"


def read_folder(folder: Path, options: LatticeOptions) -> Iterator[Utterance]:
    """The utterances of a folder's files, in the order of their names. Only one format's files are read."""
    paths = in_natural_order(path for path in folder.iterdir() if path.is_file() and path.name[0] != ".")
    formats = {path: _format_of_suffix(path) for path in paths}
    if not any(formats.values()):  # SRILM gives its files no suffix but .gz
        formats = {path: _format_of_content(Stream(path)) for path in paths}
    for name in LATTICE_FORMATS:
        if name in formats.values() and (read := lattice_format(name).read_in_folder):
            return (each for path in paths if formats[path] == name for each in read(Stream(path), options))
    raise InputError(f"{folder}: has no .lat, .slf or .mesh file; for n-best lists, give input_format=nbest")


def _format_of_content(stream: Stream) -> str | None:
    return next((name for name in LATTICE_FORMATS if lattice_format(name).recognises(stream)), None)


def _format_of_suffix(path: Path) -> str | None:
    names = {suffix: name for name in LATTICE_FORMATS for suffix in lattice_format(name).suffixes}
    return next((names[suffix] for suffix in map(str.lower, path.suffixes) if suffix in names), None)


def head_lines(stream: Stream) -> tuple[list[bytes], bool]:
    """The whole lines of the stream's head that are not blank, and whether the file goes on after them."""
    lines = [line for line in stream.head.split(b"\n") if line.strip()]
    is_cut = len(stream.head) >= PIECE - 3  # which a byte-order mark may have taken
    return lines[:-1] if is_cut else lines, is_cut


def _refuse_unsupported(stream: Stream) -> None:
    """Raise an InputError that says how to convert the file, if it is in a format that has no reader."""
    found = next((what for signature, what in _UNSUPPORTED.items() if re.match(signature, stream.head)), None)
    if found or _is_fst(*head_lines(stream)):
        raise stream.error(None, f"holds {found or _FST} (input_format=text reads it as sentences)")


def _is_fst(lines: list[bytes], is_cut: bool) -> bool:
    """Whether the lines are arcs that connect, and final states. Sentences of digits do not connect."""
    others = [line for line in lines if not _ARC.fullmatch(line)]
    arcs = [match.groups() for match in map(_ARC.fullmatch, lines) if match]
    finals = {match[1] for match in map(_FINAL_STATE.fullmatch, others) if match}
    if not arcs or any(len(line.split()) > 1 and not _FINAL_STATE.fullmatch(line) for line in others):
        return False  # a word alone may be an utterance's name
    starts, ends = ({arc[side] for arc in arcs} for side in range(2))
    return b"0" in starts and (is_cut or (starts - {b"0"} <= ends and bool(finals & ends)))
