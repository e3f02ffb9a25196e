"""The table of list formats. `--help` reads it, so a format's module is imported only when it is used."""

from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from rescoring.nbest.formats.base import ListFormat, WritableFormat

# Each `format=`, and its class in this folder. A file has the first format that recognises it. The later
# ones ask little of a file, so a new one belongs at the top.
_CLASSES = {
    "cslm-recognize": "recognized:Recognized",
    "fairseq-tokens": "fairseq:FairseqTokens",
    "fairseq": "fairseq:Fairseq",
    "wenet": "wenet:Wenet",
    "jsonl": "jsonl:JsonLines",
    "mlm-scoring": "mlm_scoring:MlmScoring",
    "hyporadise": "hyporadise:HyPoradise",
    "hypr": "hypr:HypR",
    "espnet1": "espnet1:Espnet1",
    "nemo-manifest": "nemo_manifest:NemoManifest",
    "sockeye": "sockeye:Sockeye",
    "ctranslate2-json": "ctranslate2:CTranslate2Json",
    "faster-whisper": "ctranslate2:FasterWhisper",
    "vosk": "vosk:Vosk",
    "wenet-json": "wenet:WenetJson",
    "google": "services:Google",
    "azure": "services:Azure",
    "amazon": "services:Amazon",
    "ctranslate2": "ctranslate2:CTranslate2",
    "marian": "marian:Marian",
    "cdec": "joshua:Cdec",
    "joshua": "joshua:Joshua",
    "zmert": "zmert:ZMert",
    "moses": "moses:Moses",
    "hyporadise-csv": "hyporadise:HyPoradiseCsv",
    "table": "table.reader:HeadedTable",
    "espnet": "espnet:Espnet",
    "kaldi": "kaldi:Kaldi",
    "nemo": "nemo:Nemo",
    "plain": "plain:PlainLines",
}
LIST_FORMATS = tuple(sorted(_CLASSES))
OUT_FORMATS = ("moses", "jsonl")  # their classes are WritableFormats


@cache
def format_named(name: str) -> "ListFormat":
    """The format that one of LIST_FORMATS names."""
    return resolve_name(f"{__package__}.{_CLASSES[name]}")(name)


def writer_named(name: str) -> "WritableFormat":
    """The format that one of OUT_FORMATS names."""
    return cast("WritableFormat", format_named(name))


def all_formats() -> list["ListFormat"]:
    """Every format, in the order in which they are asked to recognise a file."""
    return list(map(format_named, _CLASSES))
