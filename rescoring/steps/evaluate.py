"""Scoring a file of hypotheses."""

from cslm.disk.files import FilePath, Files
from cslm.disk.guard import guarded
from rescoring import metrics
from rescoring.figures import Figures
from rescoring.metrics.outputs import read_outputs
from rescoring.metrics.significance import RESAMPLES


@guarded
def evaluate(
    hyp: FilePath,
    refs: Files,
    *,
    baseline: FilePath | None = None,
    tokenize: str | None = None,
    ignore_case: bool | None = None,
    ignore_punctuation: bool | None = None,
    join_subwords: bool | None = None,
    unescape: bool | None = None,
    ignore_noise: bool | None = None,
    ignore_spaces: bool | None = None,
    alternations: bool | None = None,
    ids: bool | None = None,
    ignore_undecoded: bool = False,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Figures:
    """Every metric's score and interval for a file with one hypothesis a line, and its gain on a baseline.

    The keywords from `tokenize` to `alternations` are told from the files where they are None.
    """
    keys = metrics.Conventions(
        tokenize,
        ignore_case,
        ignore_punctuation,
        join_subwords,
        unescape,
        ignore_noise,
        ignore_spaces,
        alternations,
    )
    paths = [hyp] if baseline is None else [hyp, baseline]
    outputs, references = read_outputs(paths, refs, ids, ignore_undecoded=ignore_undecoded)
    return metrics.evaluate(
        outputs[0],
        references,
        metrics.settle(keys, *((texts, references) for texts in outputs)),
        baseline=None if baseline is None else outputs[1],
        seed=seed,
        resamples=resamples,
    )
