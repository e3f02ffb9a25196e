"""Scoring a file of hypotheses."""

from cslm.disk.files import FilePath, Files
from rescoring import metrics
from rescoring.figures import Figures
from rescoring.metrics.outputs import read_outputs
from rescoring.metrics.significance import RESAMPLES


def evaluate(
    hyp: FilePath,
    refs: Files,
    *,
    baseline: FilePath | None = None,
    tokenize: str = "none",
    ignore_case: bool = False,
    ignore_punctuation: bool = False,
    join_subwords: bool = False,
    ids: bool | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Figures:
    """Every metric's score and interval for a file with one hypothesis a line, and its gain on a baseline."""
    outputs, references = read_outputs([hyp] if baseline is None else [hyp, baseline], refs, ids)
    return metrics.evaluate(
        outputs[0],
        references,
        metrics.Conventions(tokenize, ignore_case, ignore_punctuation, join_subwords),
        baseline=None if baseline is None else outputs[1],
        seed=seed,
        resamples=resamples,
    )
