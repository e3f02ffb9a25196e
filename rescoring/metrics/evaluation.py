"""Every metric's score for a system's output, with its error bar."""

from typing import Any

import numpy as np

from cslm.arrays.strings import Strings
from rescoring.metrics.catalogue import all_metrics, metric_named
from rescoring.metrics.conventions import EXACT, Conventions
from rescoring.metrics.references import References
from rescoring.metrics.significance import RESAMPLES, confidence_interval, paired_comparison

# The figure that holds each metric's signature. NIST reads words as BLEU does, and mWER and mPER as WER does.
SIGNATURES = {"bleu": "signature", "chrf": "chrf_signature", "wer": "wer_signature", "cer": "cer_signature"}


def scores_by_metric(
    hypotheses: Strings,
    references: References,
    conventions: Conventions = EXACT,
    *,
    baseline: Strings | None = None,
    seed: int = 0,
    resamples: int = RESAMPLES,
) -> dict[str, Any]:
    """Score one hypothesis a sentence by every metric.

    Args:
        hypotheses: The system's output.
        references: Those of each sentence.
        conventions: How words are compared, as `settle` has decided.
        baseline: Another system's output to compare with.
        seed: That of the bootstrap.
        resamples: How many the bootstrap draws.

    Returns:
        Each metric's score by its name, their "intervals", and the signatures. A baseline adds the same
        under "baseline", and each metric's "difference" and "significance".
    """
    metrics, settings = all_metrics(conventions), signatures(references, conventions)

    def measure(texts: Strings) -> tuple[dict[str, Any], list[np.ndarray]]:
        statistics = [metric.statistics(texts, np.arange(len(texts) + 1), references) for metric in metrics]
        scores, intervals = {}, {}
        for metric, rows in zip(metrics, statistics, strict=True):
            scores[metric.name] = metric.score(rows.sum(axis=0))
            intervals[metric.name] = confidence_interval(metric, rows, seed, resamples)
        return {**scores, "intervals": intervals, **settings}, statistics

    figures, statistics = measure(hypotheses)
    if baseline is not None:
        figures["baseline"], baseline_statistics = measure(baseline)
        significance = {
            metric.name: paired_comparison(metric, ours, theirs, seed, resamples)
            for metric, ours, theirs in zip(metrics, statistics, baseline_statistics, strict=True)
        }
        figures["difference"] = {name: found["difference"] for name, found in significance.items()}
        figures["significance"] = significance
    return figures


def signatures(references: References, conventions: Conventions) -> dict[str, str]:
    """The signatures of scores under these settled conventions, by the names of their figures."""
    return {key: metric_named(name, conventions).signature(references) for name, key in SIGNATURES.items()}
