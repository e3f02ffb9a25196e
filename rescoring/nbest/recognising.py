"""What a list's beginning tells: its format, where it leaves no doubt, its toolkit and its first scores."""

import re
from itertools import groupby
from pathlib import Path

import numpy as np

from cslm.arrays.spans import offsets_of
from cslm.disk.files import check_utf8
from cslm.disk.stream import Stream
from cslm.errors import InputError
from rescoring.nbest.formats import espnet, kaldi, nemo
from rescoring.nbest.lists import TOOLKIT_LABEL
from rescoring.nbest.options import BARRED_FORMATS, FORMATS

_NUMBER = rb"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_LINES_FOR_TOTALS = 500
_JSON_KEYS = {"jsonl": rb'"hypotheses"\s*:', "mlm-scoring": rb'"hyp_\d+"\s*:', "hyporadise": rb'"input"\s*:'}


def folder_format(folder: Path) -> str:
    if espnet.rank_folders(folder):
        return "espnet"
    if kaldi.text_files(folder):
        return "kaldi"
    raise InputError(
        f"{folder}: holds neither ESPnet's 1best_recog folders nor Kaldi's text and costs; "
        "name a list's file, or such a folder"
    )


def file_format(stream: Stream, earlier: str | None = None) -> str:
    """`earlier` is the format of another list from the same decoder. It settles what the file does not."""
    head = stream.head.lstrip()
    first = head.partition(b"\n")[0]
    if re.search(rb"^H-\d+\t", head, re.MULTILINE):
        return "fairseq-tokens" if earlier == "fairseq-tokens" else "fairseq"
    if re.match(rb'(\[\s*)?\{\s*"', head):
        return _json_format(stream, earlier)
    if b"|||" in first:
        lines = [[field.strip() for field in line.split(b"|||")] for line in head.split(b"\n", 50)[:50]]
        fields = next((fields for fields in lines if any(fields[2:3])), lines[0])
        name = _barred_format(stream, fields)
        is_alike = (name, earlier) == ("joshua", "cdec") or (
            earlier == "marian" and len(fields) == 4 and barred_toolkit(stream) == "marian"
        )
        return earlier if earlier and is_alike else name
    if re.search(rb"\t" + _NUMBER + rb"\s*$", b"\t" + first[-100:]) and b"\t" in stream.head:
        return "nemo"
    if kaldi.has_costs(Path(stream.path)):
        return "kaldi"
    if Path(stream.path).parent.name.endswith("best_recog"):
        raise stream.error(None, "is one rank of ESPnet's lists; name the whole decoding folder")
    if not head:
        raise stream.error(None, "the file is empty; check the step that wrote it")
    if re.search(rb"\Ammap lm|^\\data\\", head, re.MULTILINE):
        raise stream.error(None, "is a language model, not an n-best list; give it as model=")
    check_utf8(stream.head.rpartition(b"\n")[0], stream.path)
    if earlier == "kaldi":  # a text without costs
        return earlier
    nemo.check_table(stream)
    raise stream.error(
        None,
        "is no n-best list that can be recognised, such as 'id ||| text ||| features ||| total'; "
        f"if it is one, give format= as one of {', '.join(FORMATS)}",
    )


def barred_toolkit(stream: Stream) -> str:
    """The toolkit that made a list in Moses's format."""
    fields = [field.strip() for field in stream.head.lstrip().partition(b"\n")[0].split(b"|||")]
    label, _, name = fields[-1].decode(errors="replace").partition(" ")
    if label == TOOLKIT_LABEL and name in FORMATS:
        return name
    return "marian" if b"".join(fields[2:3]).startswith(b"F0=") else "moses"


def first_totals(stream: Stream, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Those of a barred or fairseq file's first lines, and where each list starts among them."""
    head = stream.head.rpartition(b"\n")[0]
    if name in BARRED_FORMATS:
        lines = (line.split(b"|||") for line in head.split(b"\n", _LINES_FOR_TOTALS)[:_LINES_FOR_TOTALS])
        rows = [
            (each[0].strip(), each[-1 if name == "marian" else 3].strip()) for each in lines if len(each) > 3
        ]
    else:
        rows = re.findall(rb"^H-(\d+)\t(\S+)", head, re.MULTILINE)[:_LINES_FOR_TOTALS]
    rows = [row for row in rows if len(row[1]) < 40 and re.fullmatch(_NUMBER, row[1])]
    sizes = [len(list(own)) for _, own in groupby(sentence for sentence, _ in rows)]
    return np.nan_to_num([float(total) for _, total in rows], posinf=0, neginf=0), offsets_of(
        np.array(sizes, np.int64)
    )


def _json_format(stream: Stream, earlier: str | None) -> str:
    found = [name for name, key in _JSON_KEYS.items() if re.search(key, stream.head)]
    if len(found) > 1:  # a key of the user's own may be named like another format's
        is_array = stream.head.lstrip().startswith(b"[")
        found = [name for name in found if (name == "hyporadise") == is_array]
    if earlier in found:
        return earlier
    if len(found) == 1:
        return found[0]
    if b'"audio_filepath"' in stream.head and not found:
        raise stream.error(None, "is a NeMo manifest; give it as manifest=, and the beams as the list")
    raise stream.error(None, f"is JSON of an unclear kind; give format= as one of {', '.join(_JSON_KEYS)}")


def _barred_format(stream: Stream, fields: list[bytes]) -> str:
    if len(fields) > 4 and not re.fullmatch(_NUMBER, fields[3]):
        if re.search(rb"\bF0=", fields[-2]):
            return "marian"
        if fields[1].isdigit():
            raise stream.error(
                None, "is cdec's list for MIRA, with encoded features; write it with --k_best alone"
            )
    features = b"".join(fields[2:3])
    if re.search(rb"(^|\s)(WordScores=|F0=\S)", features):
        return "marian"
    pairs = features.split()
    return "joshua" if pairs and all(re.fullmatch(rb"\S+=" + _NUMBER, pair) for pair in pairs) else "moses"
