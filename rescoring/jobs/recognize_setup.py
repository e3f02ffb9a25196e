"""Opens the recogniser that the options of `recognize` ask for."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from cslm.errors import InputError
from cslm.runtime.compute import Compute
from cslm.runtime.decisions import announce, announced_on_success
from rescoring.hotwords.reading import read_hotwords
from rescoring.jobs.options.recognition import WHISPER_BEAM, RecognizeOptions
from rescoring.recognition.audio.decoding import AudioReader, require_av
from rescoring.recognition.ctc.decoder import CtcDecoder
from rescoring.recognition.inputs.recordings import Recording
from rescoring.recognition.inputs.score_files import ScoreReader
from rescoring.recognition.recognizers import (
    CtcAudio,
    CtcSearch,
    Recognizer,
    Segmenter,
    StoredScores,
    WhisperAudio,
)

_NOT_FOR_WHISPER = {
    ("model",): "joins only a CTC search; leave it out, and give Whisper's lists and the model to `cslm run`",
    ("hotwords",): "joins only a CTC search; leave it out, and give it to `cslm rerank` with Whisper's lists",
    ("weights",): "is for a CTC search; leave it out, and give it to `cslm rerank` with Whisper's lists",
    ("labels", "blank"): "is for CTC scores, and Whisper has none; leave it out",
}

_log = logging.getLogger(__name__)


@announced_on_success()
def open_recognizer(
    options: RecognizeOptions, recordings: Sequence[Recording], stack: ExitStack
) -> tuple[Recognizer, Any]:
    """The recogniser, which works until `stack` is closed, and what identifies it beyond the options."""
    if options.acoustic is not None:
        return _of_audio(options, recordings, stack)
    given = _labels_beside(recordings) if options.labels is None else options.labels
    search = _ctc_search(options, recordings, given, options.blank)
    labels = search.decoder.labels
    reader = stack.enter_context(ScoreReader())
    return StoredScores(search, reader, labels, options.frame_seconds), labels


def _of_audio(
    options: RecognizeOptions, recordings: Sequence[Recording], stack: ExitStack
) -> tuple[Recognizer, Any]:
    require_av()
    _log.debug("loading the acoustic model")
    from cslm.pretrained.checkpoint import Kind
    from rescoring.recognition.acoustic import CtcModel, read_acoustic, running_on
    from rescoring.recognition.whisper.model import Whisper

    def check_kind(kind: Kind) -> None:
        if kind is Kind.CTC:
            options.refuse(["language"], "is for Whisper, and acoustic= is a CTC model; leave it out")
        else:
            for keys, reason in _NOT_FOR_WHISPER.items():
                options.refuse(keys, reason)

    def segmenter(rate: int) -> Segmenter:
        return Segmenter(stack.enter_context(AudioReader(rate, options.channel)), options.segment_seconds)

    assert options.acoustic is not None
    compute = Compute.from_options(options)
    checkpoint = read_acoustic(options.acoustic, compute, options, check_kind)
    run, identity = stack.enter_context(running_on(compute)), checkpoint.origin.hub_name
    if checkpoint.kind is Kind.WHISPER:
        hypotheses = options.hypotheses or options.beam or WHISPER_BEAM
        beam = options.beam or max(hypotheses, WHISPER_BEAM)
        if beam < hypotheses:
            raise InputError(
                f"beam={beam}: Whisper needs a beam for each hypothesis; give at least {hypotheses}"
            )
        whisper = Whisper(checkpoint, compute, hypotheses, beam, options.language)
        return WhisperAudio(segmenter(whisper.rate), whisper, run), identity
    model = CtcModel(checkpoint, compute)
    labels, blank = (model.labels, model.blank) if options.labels is None else (options.labels, None)
    search = _ctc_search(options, recordings, labels, blank if options.blank is None else options.blank)
    return CtcAudio(search, segmenter(model.rate), model, run), identity


def _ctc_search(
    options: RecognizeOptions, recordings: Sequence[Recording], labels: Any, blank: int | str | None
) -> CtcSearch:
    ids = [recording.id for recording in recordings]
    by_id = {} if options.hotwords is None else read_hotwords(options.hotwords).for_ids(ids)
    decoder = CtcDecoder(labels, options.model, **vars(options.for_ctc()) | {"blank": blank})
    return CtcSearch(decoder, by_id, options.threads)


def _labels_beside(recordings: Sequence[Recording]) -> Path:
    folders = {recording.path.parent for recording in recordings if recording.path}
    if len(folders) != 1 or not (path := folders.pop() / "vocab.json").is_file():
        raise InputError(
            "labels= is needed for CTC scores; give the model's vocab.json, or a list of its labels"
        )
    announce(f"the labels are taken from {path}; labels= names others")
    return path
