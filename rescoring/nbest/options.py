"""The options that say what a list's file does not. `--help` imports this, so it imports nothing heavy."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from cslm.disk.files import COMPRESSIONS, FilePath
from cslm.errors import InputError
from cslm.runtime.options import Options, above, at_least, one_of, option
from rescoring.nbest.formats.catalogue import LIST_FORMATS, OUT_FORMATS, writer_named

RANKINGS = ("score", "cost", "order")
SEGMENT_CHOICES = ("join", "split")
KALDI_ACOUSTIC_SCALE = 1 / 12  # that of steps/rnnlmrescore.sh


def _check_format(key: str, name: str) -> None:
    if name not in LIST_FORMATS:
        raise InputError(
            f"{key}={name}: no such format; choose one of {', '.join(LIST_FORMATS)} "
            "(Whisper's lists are usually hyporadise)"
        )


class NemoOptions(Options):
    beam_size: int | None = option(
        "how many lines each list has, in a file without ids; for NeMo, by default told from the manifest",
        default=None,
        check=above(0),
    )


class FormatOptions(NemoOptions):
    """The options that hold for all the lists of one decoder."""

    format: str | None = option(
        f"the lists' format, by default recognised from the file: {', '.join(LIST_FORMATS)}",
        default=None,
        check=_check_format,
    )
    acoustic_scale: float | None = option(
        "the weight of Kaldi's acoustic cost in the first pass; by default, one that fits its ranks",
        default=None,
        check=above(0),
    )
    rank_by: str | None = option(
        "what ranks the first pass: score, cost (lower is better) or order; by default, told from the lists",
        default=None,
        check=one_of(RANKINGS),
    )
    segments: str | None = option(
        "join a recording's segments into one list, or split them; by default, only a lone one is split",
        default=None,
        check=one_of(SEGMENT_CHOICES),
    )
    hypotheses: int | None = option(
        "keep only this many of the first pass's best hypotheses in each list; by default, all",
        default=None,
        check=at_least(1),
    )


class ManifestOptions(Options):
    manifest: FilePath | None = option(
        "the manifest that gives ids and references to a file of NeMo's beams", default=None
    )


class ReadingOptions(FormatOptions, ManifestOptions):
    """The options for reading one list."""


class ReadingSettings(ReadingOptions):
    """The options for reading one list. A list that was read holds them with the open ones filled in."""

    earlier: "ReadingSettings | None" = None  # how the list that the weights were tuned on was read
    has_scores: bool = True  # or else the ranks stand in for them

    def record(self) -> dict[str, Any]:
        """The keys that hold for other lists of the same decoder. The constructor takes them back."""
        settled = {
            key: value for key, value in vars(FormatOptions.from_options(self)).items() if value is not None
        }
        return settled if self.has_scores else settled | {"has_scores": False}

    def check_scores_agree(self, earlier: "ReadingSettings | None", path: FilePath) -> None:
        """Refuse the list at `path` if only one of it and the list that was tuned on has scores."""
        if earlier and earlier.format and earlier.has_scores != self.has_scores:
            own, other = ("", "none") if self.has_scores else ("no ", "them")
            raise InputError(
                f"{path}: has {own}scores, but the list that the weights are tuned on has {other}; "
                "give scores in both, or in neither"
            )

    def after(self, earlier: "ReadingSettings | None") -> Self:
        """These options, with `earlier` to fill the open ones if the list turns out to have its format."""
        return replace(self, earlier=earlier)

    def for_format(self, name: str) -> Self:
        """These options for a list of the format `name`, with those of the earlier keys that apply to it."""
        earlier = self.earlier if self.earlier and self.earlier.format in (None, name) else ReadingSettings()
        return replace(
            self,
            format=name,
            beam_size=self.beam_size or (None if self.manifest else earlier.beam_size),
            acoustic_scale=self.acoustic_scale or earlier.acoustic_scale,
            rank_by=self.rank_by or earlier.rank_by,
            segments=self.segments or earlier.segments,
            hypotheses=self.hypotheses or (self.earlier.hypotheses if self.earlier else None),
            earlier=None,
            has_scores=True,
        )


DEFAULT_READING = ReadingSettings()  # leaves everything to be told from the list


def output_format(out: FilePath, name: str | None, list_format: str | None = None) -> str:
    """The format that a list is written in.

    Args:
        out: The file to write. Its suffix decides, unless `name` does.
        name: The value of `out_format=`.
        list_format: The format that the list was read as. It is kept if nothing else decides and it can be
            written. Moses's is the last resort.
    """
    if name:
        return name
    suffixes = ["", *(suffix for suffix in Path(str(out).lower()).suffixes if suffix not in COMPRESSIONS)]
    by_suffix = (
        each for each in OUT_FORMATS if re.fullmatch(writer_named(each).suffix_pattern, suffixes[-1])
    )
    return next(by_suffix, list_format if list_format in OUT_FORMATS else "moses")
