"""What a format of lattices provides, and how the format of a file or a folder is found."""

from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from cslm.disk.files import in_natural_order
from cslm.disk.stream import Stream
from cslm.errors import InputError
from rescoring.speech.confusion_networks import Utterance
from rescoring.speech.formats import LATTICE_FORMATS
from rescoring.speech.formats.unsupported import refuse_unsupported
from rescoring.speech.options import LatticeOptions

ReadUtterances = Callable[[Stream, LatticeOptions], Iterator[Utterance]]


class LatticeFormat(NamedTuple):
    """A file format of lattices or of confusion networks."""

    read: ReadUtterances
    recognises: Callable[[Stream], object]  # true if the stream's `head` is in this format
    suffixes: tuple[str, ...] = ()
    is_guessed: bool = False  # whether its files have no signature, so that any other evidence wins
    read_in_folder: ReadUtterances | None = None  # for a format that toolkits write as one file an utterance
    has_acoustic_scores: bool = False


def lattice_format(name: str) -> LatticeFormat:
    return import_module(f"{__package__}.{LATTICE_FORMATS[name]}").FORMAT


def format_of_file(stream: Stream) -> str:
    """The name of the format, or "text". A signature counts first, then a suffix, and then a guess."""
    name = _format_of_content(stream)
    if name and not lattice_format(name).is_guessed:
        return name
    refuse_unsupported(stream)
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
