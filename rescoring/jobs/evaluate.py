"""Scoring a file of hypotheses."""

from typing import Any

from cslm.disk.files import FilePath, Files
from cslm.disk.guard import guarded
from cslm.runtime.figures import Figures
from rescoring.metrics import evaluation
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.outputs import read_outputs
from rescoring.metrics.settling import settle
from rescoring.metrics.significance import RESAMPLES


@guarded
def evaluate(
    hyp: FilePath,
    refs: Files,
    *,
    baseline: FilePath | None = None,
    ids: bool | None = None,
    ignore_undecoded: bool = False,
    resamples: int = RESAMPLES,
    seed: int = 0,
    **comparing: Any,
) -> Figures:
    """Every metric's score and interval for a file with one hypothesis a line, and its gain on a baseline.

    `comparing` are the metrics' keys, such as `tokenize` and `ignore_case`.
    They are told from the files unless they are given.
    """
    keys = Conventions.of_keys(comparing)
    paths = [hyp] if baseline is None else [hyp, baseline]
    outputs, references = read_outputs(paths, refs, ids, ignore_undecoded=ignore_undecoded)
    return evaluation.evaluate(
        outputs[0],
        references,
        settle(keys, *((texts, references) for texts in outputs)),
        baseline=None if baseline is None else outputs[1],
        seed=seed,
        resamples=resamples,
    )
