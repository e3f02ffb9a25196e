"""Make n-best lists from audio, with a CTC model or Whisper; or from a CTC model's stored scores.

Example: cslm recognize input=recordings acoustic=hf:facebook/wav2vec2-base-960h out=test.jsonl
"""

import logging
import sys
import time
from dataclasses import replace

import rescoring
from cslm.errors import InputError
from cslm.runtime.figures import Figures
from cslm.runtime.plurals import counted
from cslm.training.options import Progress
from rescoring.cli.display import training_progress
from rescoring.jobs.options.recognition import RecognizeOptions

OPTIONS = RecognizeOptions
_SECONDS_BETWEEN_LINES = 10
_log = logging.getLogger(__name__)


def execute(options: RecognizeOptions) -> Figures:
    with training_progress() as progress:
        shown = progress if sys.stderr.isatty() else _now_and_then(progress)
        result = rescoring.recognize(**vars(replace(options, progress=shown)))
    _log.info(
        "%s: %s, as %s with %s",
        options.out,
        counted(result.recordings, "recording"),
        counted(result.sentences, "list"),
        counted(result.hypotheses, "hypothesis"),
    )
    if result.failed:
        raise InputError(
            f"{len(result.failed)} of {len(result.failed) + result.recordings} recordings failed, and are "
            f"not in {options.out}; mend or remove them, and run this again"
        )
    return result


def _now_and_then(progress: Progress) -> Progress:
    """For a log, which would otherwise get a line for each recording. The first and the last are shown."""
    due = 0.0

    def sometimes(name: str, done: float, status: str) -> None:
        nonlocal due
        if time.monotonic() >= due or done == 1:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            progress(name, done, status)

    return sometimes
