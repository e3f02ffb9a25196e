"""Rescoring a file, one window of whole sentences at a time."""

from collections.abc import Sequence
from typing import Any

from cslm.files import FilePath, output_file
from cslm.interfaces import SentenceScorer
from cslm.model import DEFAULT_MEMORY
from cslm.stopwatch import Stopwatch
from rescoring.features.language_models import Scoring, with_language_models
from rescoring.nbest.moses import read_windows, write_nbest


def rescore(
    nbest: FilePath,
    model: SentenceScorer | Sequence[SentenceScorer],
    out: FilePath,
    *,
    replace: str | None = None,
    members: bool = False,
    lowercase: bool = False,
    memory: int = DEFAULT_MEMORY,
) -> dict[str, Any]:
    """Write the list with the score and the unknown-word count of each model that `cslm.load` opened."""
    models = model if isinstance(model, Sequence) else [model]
    scoring, watch = Scoring(replace, members, lowercase), Stopwatch()
    sentences = hypotheses = 0
    with output_file(out) as file:
        for window in read_windows(nbest, window_bytes(memory)):
            watch.lap("read")
            window = with_language_models(window, models, scoring)
            watch.lap("score")
            write_nbest(window, file)
            sentences, hypotheses = sentences + len(window.ids), hypotheses + len(window)
            features = [name for name in window.names if name in window.edited]
            del window  # or it would stay in memory beside the next
            watch.lap("write")
    return {"sentences": sentences, "hypotheses": hypotheses, "features": features, "seconds": watch.seconds}


def window_bytes(memory: int) -> int:
    """How much of a file to hold at once, within a budget in megabytes."""
    return (memory << 20) // 8
