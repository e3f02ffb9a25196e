"""Statistics for each hypothesis, and corpus scores from their sums."""

from rescoring.metrics.evaluation import evaluate, metric_named
from rescoring.metrics.metric import Metric
from rescoring.metrics.oracles import oracle
from rescoring.metrics.references import References, read_references

__all__ = ["Metric", "References", "evaluate", "metric_named", "oracle", "read_references"]
