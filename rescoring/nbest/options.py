"""What a list's file may leave unsaid."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from cslm.disk.files import COMPRESSIONS, FilePath
from cslm.errors import InputError, check_choice

FORMATS = (
    *("moses", "marian", "joshua", "cdec", "fairseq", "fairseq-tokens"),
    *("espnet", "kaldi", "nemo", "mlm-scoring", "hyporadise", "jsonl"),
)
BARRED_FORMATS = ("moses", "marian", "joshua", "cdec")  # with ||| between their fields
SPEECH_FORMATS = ("espnet", "kaldi", "nemo", "mlm-scoring", "hyporadise")
ZERO_OMITTING_FORMATS = ("joshua", "cdec")
REMEMBERED_TOOLKITS = (
    SPEECH_FORMATS + ZERO_OMITTING_FORMATS
)  # a written list names these, as they matter later
OUT_FORMATS = ("moses", "jsonl")
RANKINGS = ("score", "cost", "order")
KALDI_ACOUSTIC_SCALE = 1 / 12  # that of steps/rnnlmrescore.sh

_MOSES_SUFFIX = re.compile(r"\.(moses|txt|n?best\d*|\d+-?best)")


@dataclass(frozen=True)
class Reading:
    format: str | None = None  # by default, recognised
    manifest: FilePath | None = None  # NeMo's, like the next
    beam_size: int | None = None
    acoustic_scale: float | None = None  # Kaldi's; by default, one that agrees with the ranks
    rank_by: str | None = None  # the first pass; by default the score, unless the order contradicts it
    earlier: "Reading | None" = None  # that of the list that the weights were tuned on

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(
                f"format={self.format}: no such format; choose one of {', '.join(FORMATS)} "
                "(Whisper's lists are usually hyporadise)"
            )
        for key in ("beam_size", "acoustic_scale"):
            if (value := getattr(self, key)) is not None and not 0 < value < math.inf:
                raise InputError(f"{key}={value}: must be a number above 0")
        if self.rank_by is not None:
            check_choice("rank_by", self.rank_by, RANKINGS)

    def record(self) -> dict[str, Any]:
        """The keys that hold for other lists of the same decoder. `Reading(**record)` takes them back."""
        keys = ("format", "beam_size", "acoustic_scale", "rank_by")
        return {key: getattr(self, key) for key in keys if getattr(self, key) is not None}

    def after(self, earlier: "Reading | None") -> Self:
        """What this leaves open is as in `earlier`, if the list turns out to have the same format."""
        return replace(self, earlier=earlier)

    def for_format(self, name: str) -> Self:
        """With the format that the list has, and those of the earlier keys that apply to it."""
        earlier = self.earlier if self.earlier and self.earlier.format in (None, name) else Reading()
        return replace(
            self,
            format=name,
            beam_size=self.beam_size or (None if self.manifest else earlier.beam_size),
            acoustic_scale=self.acoustic_scale or earlier.acoustic_scale,
            rank_by=self.rank_by or earlier.rank_by,
            earlier=None,
        )


RECOGNISED = Reading()


def output_format(out: FilePath, name: str | None, list_format: str | None = None) -> str:
    """By `out_format=`, or else by the suffix. Where neither says, JSON Lines stays JSON Lines."""
    if name:
        check_choice("out_format", name, OUT_FORMATS)
        return name
    suffixes = ["", *(suffix for suffix in Path(str(out).lower()).suffixes if suffix not in COMPRESSIONS)]
    if suffixes[-1] in (".jsonl", ".json", ".ndjson"):
        return "jsonl"
    return "jsonl" if list_format == "jsonl" and not _MOSES_SUFFIX.fullmatch(suffixes[-1]) else "moses"
