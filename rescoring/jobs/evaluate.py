"""Scoring hypotheses against references."""

from cslm.jobs.job import job
from cslm.runtime.figures import Result
from rescoring.hotwords.reading import read_hotwords
from rescoring.jobs.options.lists import EvaluateOptions
from rescoring.metrics.alignments import ErrorCounts
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.error_rates import Wer
from rescoring.metrics.evaluation import scores_by_metric
from rescoring.metrics.outputs import read_outputs
from rescoring.metrics.settling import settle
from rescoring.metrics.significance import Difference
from rescoring.report.hot_words import HotWordErrors, as_compared, hot_word_errors


class EvaluateResult(Result):
    """It has each metric's score under the metric's name."""

    bleu: float
    wer: float
    signature: str  # sacrebleu's, for BLEU
    intervals: dict[str, tuple[float, float]]  # by metric
    significance: dict[str, Difference]  # from a baseline, by metric
    errors: ErrorCounts  # those of WER, by kind
    hotwords: HotWordErrors  # if any were given


@job(EvaluateOptions)
def evaluate(options: EvaluateOptions) -> EvaluateResult:
    """Compute every metric's score and interval for one hypothesis a sentence, and the gain on a baseline."""
    paths = [options.hyp] if options.baseline is None else [options.hyp, options.baseline]
    lined_up = read_outputs(paths, options.refs, options)
    outputs, references = lined_up.hypotheses, lined_up.references
    ids = [] if options.hotwords is None else lined_up.ids
    hotwords = None if options.hotwords is None else read_hotwords(options.hotwords).for_ids(ids)
    conventions = settle(Conventions.from_options(options), *((texts, references) for texts in outputs))
    figures = scores_by_metric(
        outputs[0],
        references,
        conventions,
        baseline=None if options.baseline is None else outputs[1],
        seed=options.seed,
        resamples=options.resamples,
    )
    wer = Wer(conventions)
    listed = hotwords and as_compared([hotwords[name] for name in ids], wer)
    for own, texts in zip([figures, figures.get("baseline", {})], outputs, strict=False):
        own["errors"] = wer.error_counts(texts, references)
        if listed:
            own["hotwords"] = hot_word_errors(wer.align(texts, references), listed)
    return EvaluateResult(figures)
