"""Statistics for each hypothesis, corpus scores from their sums, and the scores' error bars."""

from rescoring.metrics.catalogue import all_metrics, metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.evaluation import evaluate, signatures
from rescoring.metrics.metric import Metric
from rescoring.metrics.oracles import oracle
from rescoring.metrics.references import References, read_references
from rescoring.metrics.settling import settle
from rescoring.metrics.significance import Difference, confidence_interval, paired_comparison
from rescoring.metrics.tables import comparison_table, score_table
from rescoring.metrics.targets import tuning_metric

__all__ = [
    "Conventions",
    "Difference",
    "Metric",
    "References",
    "all_metrics",
    "comparison_table",
    "confidence_interval",
    "evaluate",
    "metric_named",
    "oracle",
    "paired_comparison",
    "read_references",
    "score_table",
    "settle",
    "signatures",
    "tuning_metric",
]
