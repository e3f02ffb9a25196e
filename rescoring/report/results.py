"""Scores, intervals and significance for the rankings of one list."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import numpy as np

from rescoring.metrics.metric import Metric, with_undecoded_statistics
from rescoring.metrics.oracles import oracle
from rescoring.metrics.references import References
from rescoring.metrics.significance import Difference, confidence_interval, paired_comparison
from rescoring.metrics.tables import Table, comparison_table, score_table
from rescoring.nbest.lists import NBest

FIRST_PASS, CONTROL, RESCORED, CHEATING, ORACLE = "first_pass", "control", "rescored", "cheating_lm", "oracle"
WITHOUT_CSTM = "without_cstm"  # all the new features but those of source-aware models
WITHOUT_CORRECTIONS = "without_corrections"
# The systems that are compared with the control, and the figure that holds each comparison.
SIGNIFICANCE = {
    WITHOUT_CSTM: f"significance_{WITHOUT_CSTM}",
    WITHOUT_CORRECTIONS: f"significance_{WITHOUT_CORRECTIONS}",
    RESCORED: "significance",
}
_LABELS = {CHEATING: "cheating LM", WITHOUT_CSTM: "without CSTM"}


def label_of(system: str) -> str:
    """What tables and logs call the system."""
    return _LABELS.get(system, system.replace("_", " "))


def score_cell(metric: str, score: float, interval: Sequence[float]) -> str:
    """A table's cell for a score by the metric of this name, with its interval as the second line."""
    _, [[_, *lines]] = score_table({metric: score}, {metric: interval})
    return "\n".join(lines)


class Change(NamedTuple):
    """A sentence for which the new features chose other words than the control."""

    id: str
    control: str
    rescored: str
    references: list[str]
    gain: float  # what this change alone does to the tuned metric's corpus score; higher is better

    def spans(self) -> list[list[tuple[str, bool]]]:
        """The control's words and the rescored ones, in spans, each with whether the other side differs.

        The page marks those that do, as in Schwenk 2006, Figure 2.
        """
        old, new = self.control.split(), self.rescored.split()
        edits = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        return [
            [(" ".join(old[start:end]), edit != "equal") for edit, start, end, _, _ in edits if start < end],
            [(" ".join(new[start:end]), edit != "equal") for edit, _, _, start, end in edits if start < end],
        ]


class ListResults(NamedTuple):
    """The results of all systems on one list, such as dev's."""

    scores: dict[str, dict[str, float]]  # by system, then metric
    intervals: dict[str, dict[str, list[float]]]
    gains: dict[str, dict[str, Difference]]  # over the control: by system, then metric
    sentences: int
    changes: list[Change]
    undecoded: int  # sentences with a reference and no list, which count as deleted
    seen: int  # sentences whose reference is in the training text
    unseen_gains: dict[str, Difference]  # of the rescored system on the other sentences, if some are seen

    def figures(self) -> dict[str, Any]:
        """The results as `report=` writes them."""
        significance = {SIGNIFICANCE[system]: gains for system, gains in self.gains.items()}
        if self.unseen_gains:
            significance["significance_unseen"] = self.unseen_gains
        counts = {"undecoded": self.undecoded, "references_in_training": self.seen}
        return {**self.scores, "intervals": self.intervals, **significance, **counts}

    def changes_by_kind(self) -> dict[str, list[Change]]:
        """The changes under their headings, the largest first."""
        changes = sorted(self.changes, key=lambda change: -abs(change.gain))
        return {
            "Better": [change for change in changes if change.gain > 0],
            "Worse": [change for change in changes if change.gain < 0],
            "No different": [change for change in changes if change.gain == 0],
        }

    def gain_tables(self) -> list[Table]:
        """Each system against the control. A table's first heading says if it is of some sentences only."""
        tables = [comparison_table(gains, label_of(system), CONTROL) for system, gains in self.gains.items()]
        if self.unseen_gains:
            (_, *header), rows = comparison_table(self.unseen_gains, RESCORED, CONTROL)
            tables.append(([f"the {self.sentences - self.seen} not in training", *header], rows))
        return tables

    def table(self, metrics: Sequence[Metric], with_intervals: bool = False) -> Table:
        """A row for each system, and a column for each metric. An interval is its cell's second line."""

        def cell(system: str, metric: str) -> str:
            lines = score_cell(metric, self.scores[system][metric], self.intervals[system][metric])
            return lines if with_intervals else lines.partition("\n")[0]

        rows = [[label_of(system), *(cell(system, each.name) for each in metrics)] for system in self.scores]
        return ["", *(metric.label for metric in metrics)], rows


def compare_systems(
    nbest: NBest,
    references: References,
    rankings: Mapping[str, np.ndarray],
    metrics: Sequence[Metric],
    target: Metric,
    seed: int,
    seen: np.ndarray | None = None,
) -> ListResults:
    """Score each system's choices and each metric's oracle, and compare the systems with the control.

    Args:
        nbest: The hypotheses.
        references: Those of its sentences.
        rankings: By system, a score for each hypothesis. `CONTROL` and `RESCORED` are needed.
        metrics: What to score the choices by.
        target: The one of those that was tuned for, by which the changed sentences are ranked.
        seed: Of the resampling.
        seen: For each sentence, whether a model has learnt from its reference.
    """
    choices = {system: nbest.best(scores) for system, scores in rankings.items()}
    lists, undecoded = len(nbest.ids), len(references.undecoded)
    unseen = np.append(np.ones(lists, bool) if seen is None else ~seen, np.ones(undecoded, bool))
    results = ListResults({}, {}, {}, len(unseen), [], undecoded, int((~unseen).sum()), {})
    for metric in metrics:
        statistics = metric.statistics(nbest.texts, nbest.offsets, references)
        choices[ORACLE] = oracle(metric, statistics, nbest.offsets)
        chosen = {
            system: with_undecoded_statistics(statistics[rows], metric, references)
            for system, rows in choices.items()
        }
        for system, rows in chosen.items():
            results.scores.setdefault(system, {})[metric.name] = metric.score(rows.sum(axis=0))
            results.intervals.setdefault(system, {})[metric.name] = confidence_interval(metric, rows, seed)
            if system in SIGNIFICANCE:
                gain = paired_comparison(metric, rows, chosen[CONTROL], seed)
                results.gains.setdefault(system, {})[metric.name] = gain
        if unseen.any() and not unseen.all():
            rescored, control = chosen[RESCORED][unseen], chosen[CONTROL][unseen]
            results.unseen_gains[metric.name] = paired_comparison(metric, rescored, control, seed)
        if metric.name == target.name:
            before = chosen[CONTROL].sum(axis=0, keepdims=True)
            gains = metric.objectives(before + chosen[RESCORED] - chosen[CONTROL]) - metric.objectives(before)

    texts = (nbest.texts.take(choices[system]) for system in (CONTROL, RESCORED))
    sentences = map(Change, nbest.ids, *texts, references.by_sentence(), gains.tolist())
    results.changes.extend(
        change for change in sentences if change.control.split() != change.rescored.split()
    )
    return results
