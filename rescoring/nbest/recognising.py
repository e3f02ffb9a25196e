"""Which format a list is in, where its beginning leaves no doubt."""

import re
from pathlib import Path

from cslm.disk.files import check_utf8
from cslm.disk.stream import Stream
from cslm.errors import InputError
from rescoring.nbest.formats import espnet, kaldi
from rescoring.nbest.options import FORMATS

_NUMBER = rb"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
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


def file_format(stream: Stream) -> str:
    head = stream.head.lstrip()
    first = head.partition(b"\n")[0]
    if re.search(rb"^H-\d+\t", head, re.MULTILINE):
        return "fairseq"
    if re.match(rb'(\[\s*)?\{\s*"', head):
        return _json_format(stream)
    if b"|||" in first:
        lines = [[field.strip() for field in line.split(b"|||")] for line in head.split(b"\n", 50)[:50]]
        return _barred_format(stream, next((fields for fields in lines if any(fields[2:3])), lines[0]))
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
    raise stream.error(
        None,
        "is no n-best list that can be recognised, such as 'id ||| text ||| features ||| total'; "
        f"if it is one, give format= as one of {', '.join(FORMATS)}",
    )


def _json_format(stream: Stream) -> str:
    found = [name for name, key in _JSON_KEYS.items() if re.search(key, stream.head)]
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
