"""Scores and comparisons as a header and rows of text, for a terminal or a page."""

from collections.abc import Mapping, Sequence

from rescoring.metrics.alignments import ErrorCounts
from rescoring.metrics.catalogue import METRICS
from rescoring.metrics.significance import Difference

Table = tuple[list[str], list[list[str]]]


def score_table(scores: Mapping[str, float], intervals: Mapping[str, Sequence[float]]) -> Table:
    """A row for each metric that `intervals` names."""
    rows = [
        [METRICS[name].label, _number(name, scores[name]), _interval(name, interval)]
        for name, interval in intervals.items()
    ]
    return ["", "score", "95% interval"], rows


def comparison_table(
    differences: Mapping[str, Difference], system: str = "hypotheses", baseline: str = "baseline"
) -> Table:
    """A row for each metric. `system` and `baseline` head their columns."""
    rows = [
        [
            METRICS[name].label,
            _number(name, found["score"]),
            _number(name, found["baseline"]),
            _number(name, found["difference"], "+"),
            _interval(name, found["interval"], "+"),
            f"{max(found['p_value'], 0.001):.3f}",  # never zero
        ]
        for name, found in differences.items()
    ]
    return ["", system, baseline, "difference", "95% interval", "p"], rows


def error_table(systems: Mapping[str, ErrorCounts], metric: str) -> Table:
    """A row for each system, by its label: its rate by the `metric` of this name, and its errors by kind."""
    rows = []
    for label, own in systems.items():
        kinds = own["substitutions"], own["deletions"], own["insertions"]
        rate = _number(metric, 100 * sum(kinds) / max(own["length"], 1))
        rows.append([label, rate, *(f"{count:,}" for count in (*kinds, own["wrong_sentences"]))])
    return ["", METRICS[metric].label, "substitutions", "deletions", "insertions", "wrong sentences"], rows


def rate_cell(errors: int, words: int) -> str:
    """An error rate in percent, with its counts as the second line. Without words, there is no rate."""
    rate = f"{100 * errors / words:.2f}" if words else "-"
    return f"{rate}\n{errors:,} in {words:,}"


def _number(metric: str, value: float, sign: str = "") -> str:
    return f"{value:{sign}z.{METRICS[metric].decimals}f}"


def _interval(metric: str, ends: Sequence[float], sign: str = "") -> str:
    return f"[{', '.join(_number(metric, end, sign) for end in ends)}]"
