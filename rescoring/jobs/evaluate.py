"""Scoring hypotheses against references."""

from cslm.jobs.job import job
from cslm.runtime.figures import Result
from rescoring.jobs.options.lists import EvaluateOptions
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.evaluation import scores_by_metric
from rescoring.metrics.outputs import read_outputs
from rescoring.metrics.settling import settle
from rescoring.metrics.significance import Difference


class EvaluateResult(Result):
    """It has each metric's score under the metric's name."""

    bleu: float
    wer: float
    signature: str  # sacrebleu's, for BLEU
    intervals: dict[str, tuple[float, float]]  # by metric
    significance: dict[str, Difference]  # from a baseline, by metric


@job(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> EvaluateResult:
    """Compute every metric's score and interval for one hypothesis a sentence, and the gain on a baseline."""
    paths = [options.hyp] if options.baseline is None else [options.hyp, options.baseline]
    outputs, references = read_outputs(paths, options.refs, options)
    figures = scores_by_metric(
        outputs[0],
        references,
        settle(Conventions.from_options(options), *((texts, references) for texts in outputs)),
        baseline=None if options.baseline is None else outputs[1],
        seed=options.seed,
        resamples=options.resamples,
    )
    return EvaluateResult(figures)
