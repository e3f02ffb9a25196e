"""What a list's file may leave unsaid."""

import math
from dataclasses import dataclass
from pathlib import Path

from cslm.disk.files import COMPRESSIONS, FilePath
from cslm.errors import InputError, check_choice

FORMATS = (
    *("moses", "marian", "joshua", "cdec", "fairseq", "fairseq-tokens"),
    *("espnet", "kaldi", "nemo", "mlm-scoring", "hyporadise", "jsonl"),
)
SPEECH_FORMATS = ("espnet", "kaldi", "nemo", "mlm-scoring", "hyporadise")
ZERO_OMITTING_FORMATS = ("joshua", "cdec")
OUT_FORMATS = ("moses", "jsonl")
KALDI_ACOUSTIC_SCALE = 1 / 12  # that of steps/rnnlmrescore.sh


@dataclass(frozen=True)
class Reading:
    format: str | None = None  # by default, recognised
    manifest: FilePath | None = None  # NeMo's, like the next
    beam_size: int | None = None
    acoustic_scale: float | None = None  # Kaldi's

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(
                f"format={self.format}: no such format; choose one of {', '.join(FORMATS)} "
                "(Whisper's lists are usually hyporadise)"
            )
        for key in ("beam_size", "acoustic_scale"):
            if (value := getattr(self, key)) is not None and not 0 < value < math.inf:
                raise InputError(f"{key}={value}: must be a number above 0")


RECOGNISED = Reading()


def output_format(out: FilePath, name: str | None) -> str:
    check_choice("out_format", name or "moses", OUT_FORMATS)
    suffixes = [suffix for suffix in Path(str(out).lower()).suffixes if suffix not in COMPRESSIONS]
    return name or ("jsonl" if suffixes[-1:] in ([".jsonl"], [".json"]) else "moses")
