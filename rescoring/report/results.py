"""Scores, intervals and significance for the rankings of one list."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rescoring.metrics import Difference, Metric, References, confidence_interval, oracle, paired_comparison
from rescoring.metrics.tables import Table
from rescoring.nbest.lists import NBest

FIRST_PASS, CONTROL, RESCORED, CHEATING, ORACLE = "first_pass", "control", "rescored", "cheating_lm", "oracle"
WITHOUT_CSTM = "without_cstm"  # all the new features but those of source-aware models
SIGNIFICANCE = {WITHOUT_CSTM: f"significance_{WITHOUT_CSTM}", RESCORED: "significance"}
_LABELS = {FIRST_PASS: "first pass", CHEATING: "cheating LM", WITHOUT_CSTM: "without CSTM"}


def label_of(system: str) -> str:
    return _LABELS.get(system, system)


class Change(NamedTuple):
    """A sentence for which the new features chose other words than the control."""

    id: str
    control: str
    rescored: str
    references: list[str]
    gain: float  # what this change alone does to the tuned metric's corpus score; higher is better


class Judged(NamedTuple):
    scores: dict[str, dict[str, float]]  # by system, then metric
    intervals: dict[str, dict[str, list[float]]]
    gains: dict[str, dict[str, Difference]]  # over the control: by system, then metric
    sentences: int
    changes: list[Change]

    def figures(self) -> dict[str, Any]:
        significance = {SIGNIFICANCE[system]: gains for system, gains in self.gains.items()}
        return {**self.scores, "intervals": self.intervals, **significance}

    def table(self, metrics: Sequence[Metric], with_intervals: bool = False) -> Table:
        def cell(system: str, metric: Metric) -> str:
            score, low, high = (
                f"{value:.{metric.decimals}f}"
                for value in (self.scores[system][metric.name], *self.intervals[system][metric.name])
            )
            return f"{score}\n[{low}, {high}]" if with_intervals else score

        rows = [[label_of(system), *(cell(system, metric) for metric in metrics)] for system in self.scores]
        return ["", *(metric.label for metric in metrics)], rows


def judge(
    nbest: NBest,
    references: References,
    rankings: Mapping[str, np.ndarray],
    metrics: Sequence[Metric],
    target: Metric,
    seed: int,
) -> Judged:
    """Each ranking, and each metric's own oracle. `target` is one of the metrics."""
    choices = {system: nbest.best(scores) for system, scores in rankings.items()}
    judged = Judged({}, {}, {}, len(nbest.ids), [])
    for metric in metrics:
        statistics = metric.statistics(nbest.texts, nbest.offsets, references)
        choices[ORACLE] = oracle(metric, statistics, nbest.offsets)
        chosen = {system: statistics[rows] for system, rows in choices.items()}
        for system, rows in chosen.items():
            judged.scores.setdefault(system, {})[metric.name] = metric.score(rows.sum(axis=0))
            judged.intervals.setdefault(system, {})[metric.name] = confidence_interval(metric, rows, seed)
            if system in SIGNIFICANCE:
                gain = paired_comparison(metric, rows, chosen[CONTROL], seed)
                judged.gains.setdefault(system, {})[metric.name] = gain
        if metric.name == target.name:
            before = chosen[CONTROL].sum(axis=0, keepdims=True)
            gains = metric.merits(before + chosen[RESCORED] - chosen[CONTROL]) - metric.merits(before)

    texts = (nbest.texts.take(choices[system]) for system in (CONTROL, RESCORED))
    sentences = map(Change, nbest.ids, *texts, references.by_sentence(), gains.tolist())
    judged.changes.extend(change for change in sentences if change.control.split() != change.rescored.split())
    return judged
