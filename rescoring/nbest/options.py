"""What a list's file may leave unsaid."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from cslm.disk.files import COMPRESSIONS, FilePath
from cslm.errors import InputError
from cslm.runtime.options import Options, above, one_of, option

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


def _check_format(key: str, name: str) -> None:
    if name not in FORMATS:
        raise InputError(
            f"{key}={name}: no such format; choose one of {', '.join(FORMATS)} "
            "(Whisper's lists are usually hyporadise)"
        )


class NemoOptions(Options):
    beam_size: int | None = option(
        "the rows of each utterance in NeMo's beams; by default, told from the manifest",
        default=None,
        check=above(0),
    )


class FormatOptions(NemoOptions):
    """The options that hold for all the lists of one decoder."""

    format: str | None = option(
        f"by default recognised: {', '.join(FORMATS)}", default=None, check=_check_format
    )
    acoustic_scale: float | None = option(
        "the weight of Kaldi's acoustic cost in the first pass; by default, one that fits its ranks",
        default=None,
        check=above(0),
    )
    rank_by: str | None = option(
        "the first pass: score, cost (lower is better) or order; by default, as the list's order says",
        default=None,
        check=one_of(RANKINGS),
    )


class ManifestOptions(Options):
    manifest: FilePath | None = option("NeMo's manifest, for its beams", default=None)


class ReadingOptions(FormatOptions, ManifestOptions):
    """The options for reading one list."""


class Reading(ReadingOptions):
    """How a list is read, and what was settled as it was read."""

    earlier: "Reading | None" = None  # that of the list that the weights were tuned on

    def record(self) -> dict[str, Any]:
        """The keys that hold for other lists of the same decoder. `Reading(**record)` takes them back."""
        return {
            key: value for key, value in vars(FormatOptions.from_options(self)).items() if value is not None
        }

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
        return name
    suffixes = ["", *(suffix for suffix in Path(str(out).lower()).suffixes if suffix not in COMPRESSIONS)]
    if suffixes[-1] in (".jsonl", ".json", ".ndjson"):
        return "jsonl"
    return "jsonl" if list_format == "jsonl" and not _MOSES_SUFFIX.fullmatch(suffixes[-1]) else "moses"
