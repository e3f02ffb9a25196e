"""Every metric's score for a system's output, with its error bar."""

from typing import Any

import numpy as np

from cslm.arrays.strings import Strings
from rescoring.metrics.catalogue import all_metrics, metric_named
from rescoring.metrics.conventions import EXACT, Conventions
from rescoring.metrics.metric import Metric
from rescoring.metrics.references import References
from rescoring.metrics.significance import RESAMPLES, Resampled, resampled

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
    outputs = [hypotheses] if baseline is None else [hypotheses, baseline]
    tables = [_packed_statistics(metric, texts, references) for texts in outputs for metric in metrics]
    sums = resampled(tables, seed, resamples)
    ours, theirs = sums[: len(metrics)], sums[len(metrics) :]

    def measured(system: list[Resampled]) -> dict[str, Any]:
        pairs = list(zip(metrics, system, strict=True))
        scores = {metric.name: metric.score(own.total) for metric, own in pairs}
        return {
            **scores,
            "intervals": {metric.name: own.interval(metric) for metric, own in pairs},
            **settings,
        }

    figures = measured(ours)
    if baseline is not None:
        figures["baseline"] = measured(theirs)
        significance = {
            metric.name: own.difference_from(other, metric)
            for metric, own, other in zip(metrics, ours, theirs, strict=True)
        }
        figures["difference"] = {name: found["difference"] for name, found in significance.items()}
        figures["significance"] = significance
    return figures


def signatures(references: References, conventions: Conventions) -> dict[str, str]:
    """The signatures of scores under these settled conventions, by the names of their figures."""
    return {key: metric_named(name, conventions).signature(references) for name, key in SIGNATURES.items()}


def _packed_statistics(metric: Metric, texts: Strings, references: References) -> np.ndarray:
    """A row for each sentence, in the smallest type that is exact. Most statistics are small counts."""
    blocks = metric.statistics_in_blocks(texts, np.arange(len(texts) + 1), references)
    return np.concatenate([_narrowed(np.ascontiguousarray(rows.T)) for rows in blocks], axis=1).T


def _narrowed(values: np.ndarray) -> np.ndarray:
    narrow = values.astype(np.min_scalar_type(int(values.max())))
    return narrow if (narrow == values).all() else values
