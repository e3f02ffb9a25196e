"""Every metric's score for a system's output, with its error bar."""

from itertools import zip_longest
from typing import Any

import numpy as np

from cslm.arrays.strings import Strings
from rescoring.metrics.catalogue import all_metrics
from rescoring.metrics.conventions import EXACT, Conventions
from rescoring.metrics.references import References
from rescoring.metrics.significance import RESAMPLES, confidence_interval, paired_comparison


def evaluate(
    hypotheses: Strings,
    references: References,
    conventions: Conventions = EXACT,
    *,
    baseline: Strings | None = None,
    seed: int = 0,
    resamples: int = RESAMPLES,
) -> dict[str, Any]:
    """For one text a sentence: each metric's score by its name, their "intervals", and two signatures.

    A baseline adds the same under "baseline", and each metric's "difference" and "significance".
    """
    metrics, settings = all_metrics(conventions), _signatures(references, conventions)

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


def _signatures(references: References, conventions: Conventions) -> dict[str, str]:
    """The settings that give the same scores in sacrebleu: BLEU's "signature" and the "chrf_signature"."""
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF

    # sacrebleu learns the number of references only by reading some. None is an absent one.
    stand_ins = list(zip_longest(*(["a"] * count for count in np.unique(np.diff(references.offsets)))))
    bleu = BLEU(tokenize=conventions.tokenize, lowercase=conventions.ignore_case, references=stand_ins)
    chrf = CHRF(lowercase=conventions.ignore_case, references=stand_ins)
    ours = "|punct:ignored" * conventions.ignore_punctuation + "|subwords:joined" * conventions.join_subwords
    return {"signature": f"{bleu.get_signature()}{ours}", "chrf_signature": f"{chrf.get_signature()}{ours}"}
