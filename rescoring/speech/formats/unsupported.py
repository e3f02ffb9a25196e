"""Lattice formats that have no reader. They are refused by name, or they would pass for text."""

import re

from cslm.disk.stream import Stream
from rescoring.speech.formats.fields import NUMBER_LIKE, head_lines

_SIGNATURES = {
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


def refuse_unsupported(stream: Stream) -> None:
    """Raise an InputError that says how to convert the file, if it is in one of these formats."""
    found = next((what for signature, what in _SIGNATURES.items() if re.match(signature, stream.head)), None)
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
