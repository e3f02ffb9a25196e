"""The options of recognition."""

from collections.abc import Iterable

from cslm.disk.files import FilePath, Files
from cslm.errors import InputError
from cslm.options import InMemory, JobOptions, Model
from cslm.runtime.options import above, at_least, option
from cslm.text.units import SWITCHES
from cslm.training.options import Progress
from rescoring.recognition.ctc.options import CtcOptions

WHISPER_BEAM = 5  # as Whisper's authors have it
SEGMENT_SECONDS = 30.0  # the most that Whisper hears at once

_CTC_HYPOTHESES = CtcOptions.hypotheses


class RecognizeOptions(CtcOptions, JobOptions):
    input: Files | InMemory = option(
        "audio with acoustic=, or else CTC scores: a file, a folder or a manifest; or several, [A,B]",
        kw_only=False,
    )
    out: FilePath = option("the n-best lists, as JSON Lines; - is standard output", kw_only=False)
    acoustic: FilePath | None = option(
        "for audio: a CTC model or Whisper, as hf:NAME or a Hugging Face folder", default=None
    )
    labels: FilePath | InMemory | None = option(
        "a file that names the label of each column of scores; by default, the vocab.json beside them",
        default=None,
    )
    model: Model | None = option(
        "a model folder, an ARPA file or a KenLM binary, to join the CTC search", default=None
    )
    hypotheses: int | None = option(  # type: ignore[assignment]
        f"how many distinct texts a list holds; by default {_CTC_HYPOTHESES}, or {WHISPER_BEAM} for Whisper",
        default=None,
        check=at_least(1),
    )
    language: str | None = option(
        "for Whisper, a code such as en or fr; by default, detected in each segment", default=None
    )
    channel: int | None = option(
        "the audio's channel to hear, counted from 0; by default, all are mixed",
        default=None,
        check=at_least(0),
    )
    segment_seconds: float = option(
        "audio that is over a fifth longer than this is cut at quiet places, into segments of at most this",
        default=SEGMENT_SECONDS,
        check=at_least(1.0),
    )
    frame_seconds: float | None = option(
        "the length of a frame of stored scores, for word times; by default 0.02 with wav2vec2's labels",
        default=None,
        check=above(0),
    )
    progress: Progress | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.acoustic is None:
            self.refuse(
                ("language", "channel", "segment_seconds"), "is for audio; add acoustic=, or leave it out"
            )
        else:
            self.refuse(
                ("frame_seconds",), "is for stored scores; leave it out, as acoustic= gives the times"
            )
        if self.model is None:
            self.refuse(SWITCHES, "is for a language model; add model=, or leave it out")
        if len(self.devices) > 1:
            raise InputError("device=: recognize runs on one device; give each its own job and input")

    def refuse(self, keys: Iterable[str], reason: str) -> None:
        """Refuse any of these keys that has been given, so that none is ignored."""
        for key in keys:
            value, default = getattr(self, key), self.__dataclass_fields__[key].default
            if value is not None and (default is None or value != default):
                raise InputError(f"{key}= {reason}")

    def for_ctc(self) -> CtcOptions:
        """The search's share. Hot words go with each recording instead, as they may differ."""
        return CtcOptions.from_options(self, hypotheses=self.hypotheses or _CTC_HYPOTHESES, hotwords=None)
