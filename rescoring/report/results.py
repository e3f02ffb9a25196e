"""Scores, intervals and significance for the rankings of one list."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import numpy as np

from cslm.text.scripts import characters_of
from rescoring.hotwords.matching import HotWords
from rescoring.metrics.error_rates import Cer, Wer
from rescoring.metrics.metric import Metric, with_undecoded_statistics
from rescoring.metrics.references import References
from rescoring.metrics.significance import Difference, paired_comparison, resampled
from rescoring.metrics.tables import Table, comparison_table, error_table, score_table
from rescoring.nbest.lists import NBest
from rescoring.nbest.proposals import Edit
from rescoring.report.corrections import UsedCorrections, used_corrections
from rescoring.report.depths import BestAtDepth, DepthCurves, depth_curves, oracle_rows
from rescoring.report.error_analysis import ErrorAnalysis, analyse_errors
from rescoring.report.systems import (
    CONTROL,
    FIRST_PASS,
    ORACLE,
    ORACLE_WITH_ADDED,
    RESCORED,
    WITHOUT_CORRECTIONS,
    WITHOUT_CSTM,
    label_of,
)

# The systems that are compared with the control, and the figure that holds each comparison.
SIGNIFICANCE = {
    WITHOUT_CSTM: f"significance_{WITHOUT_CSTM}",
    WITHOUT_CORRECTIONS: f"significance_{WITHOUT_CORRECTIONS}",
    RESCORED: "significance",
}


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
    edits: tuple[Edit, ...] = ()  # those that made the rescored text, if it was not in the list

    def spans(self) -> list[list[tuple[str, bool]]]:
        """The control's words and the rescored ones, in spans, each with whether the other side differs.

        The page marks those that do, as in Schwenk 2006, Figure 2. A span keeps any space after it.
        """
        old, new = _pieces(self.control), _pieces(self.rescored)
        bare_old, bare_new = ([piece.rstrip() for piece in side] for side in (old, new))
        edits = SequenceMatcher(None, bare_old, bare_new, autojunk=False).get_opcodes()
        return [
            [("".join(old[start:end]), edit != "equal") for edit, start, end, _, _ in edits if start < end],
            [("".join(new[start:end]), edit != "equal") for edit, _, _, start, end in edits if start < end],
        ]


def _pieces(text: str) -> list[str]:
    """Its words, and each character of a script without spaces. The last piece of a word ends in a space."""
    pieces = []
    for word in text.split():
        *first, last = characters_of(word, attach_marks=True)
        pieces += [*first, f"{last} "]
    return pieces


class SpeechResults(NamedTuple):
    """What a run that was tuned for WER or CER also finds."""

    gain: Difference  # of the rescored system over the first pass
    errors: ErrorAnalysis
    depths: DepthCurves

    def figures(self) -> dict[str, Any]:
        by_depth = {"depths": self.depths.depths, **self.depths.scores}
        return {"gain_on_first_pass": self.gain, **self.errors.figures(), "by_depth": by_depth}


class ListResults(NamedTuple):
    """The results of all systems on one list, such as dev's."""

    scores: dict[str, dict[str, float]]  # by system, then metric
    intervals: dict[str, dict[str, list[float]]]
    gains: dict[str, dict[str, Difference]]  # over the control: by system, then metric
    sentences: int
    changes: list[Change]
    undecoded: int  # sentences with a reference and no list, which count as deleted
    seen: int | None  # sentences whose reference is in the training text, if the run has such a text
    unseen_gains: dict[str, Difference]  # of the rescored system on the other sentences, if some are seen
    speech: SpeechResults | None = None
    corrections: UsedCorrections | None = None  # if any hypotheses were added to the lists

    def figures(self) -> dict[str, Any]:
        """The results as `report=` writes them."""
        significance = {SIGNIFICANCE[system]: gains for system, gains in self.gains.items()}
        if self.unseen_gains:
            significance["significance_unseen"] = self.unseen_gains
        counts = {"undecoded": self.undecoded, "references_in_training": self.seen}
        figures = {**self.scores, "intervals": self.intervals, **significance, **counts}
        figures |= self.speech.figures() if self.speech else {}
        return figures | ({"corrections_used": self.corrections.figures()} if self.corrections else {})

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
        if self.seen and self.unseen_gains:
            (_, *header), rows = comparison_table(self.unseen_gains, RESCORED, CONTROL)
            tables.append(([f"the {self.sentences - self.seen} not in training", *header], rows))
        return tables

    def table(self, metrics: Sequence[Metric], with_intervals: bool = False) -> Table:
        """A row for each system, and a column for each metric. An interval is its cell's second line."""

        def cell(system: str, metric: str) -> str:
            lines = score_cell(metric, self.scores[system][metric], self.intervals[system][metric])
            return lines if with_intervals else lines.partition("\n")[0]

        order = list(self.scores[RESCORED])
        metrics = sorted(metrics, key=lambda each: order.index(each.name))
        rows = [[label_of(system), *(cell(system, each.name) for each in metrics)] for system in self.scores]
        return ["", *(metric.label for metric in metrics)], rows

    def error_table(self, target: Metric, with_intervals: bool = False) -> Table:
        """A row for each system of a run for speech, with its error rate and its errors by kind."""
        counts = self.speech.errors.counts if self.speech else {}
        header, rows = error_table({label_of(system): own for system, own in counts.items()}, target.name)
        for row, (_, rate) in zip(rows, self.table([target], with_intervals)[1], strict=False):
            row[1] = rate
        return header, rows


def compare_systems(
    nbest: NBest,
    references: References,
    rankings: Mapping[str, np.ndarray],
    metrics: Sequence[Metric],
    target: Metric,
    seed: int,
    seen: np.ndarray | None = None,
    hotwords: Mapping[str, HotWords] | None = None,
    best_at_depth: BestAtDepth | None = None,
) -> ListResults:
    """Score each system's choices and each metric's oracle, and compare the systems with the control.

    Args:
        nbest: The hypotheses, with any that were added to the decoder's.
        references: Those of its sentences.
        rankings: By system, a score for each hypothesis, or for each of the decoder's own. `CONTROL` and
            `RESCORED` are needed, and for WER or CER also `FIRST_PASS`.
        metrics: What to score the choices by.
        target: The one of those that was tuned for, by which the changed sentences are ranked.
        seed: Of the resampling.
        seen: For each sentence, whether a model has learnt from its reference.
        hotwords: Those of each sentence, by its id.
        best_at_depth: For `depth_curves`.
    """
    rankings = {system: widened(scores, nbest) for system, scores in rankings.items()}
    choices = {system: nbest.best(scores) for system, scores in rankings.items()}
    lists, undecoded = len(nbest.ids), len(references.undecoded)
    unseen = np.append(np.ones(lists, bool) if seen is None else ~seen, np.ones(undecoded, bool))
    seen_count = None if seen is None else int(seen.sum())
    results = ListResults({}, {}, {}, len(unseen), [], undecoded, seen_count, {})
    for metric in _in_order_shown(metrics, target):
        statistics = metric.statistics(nbest.texts, nbest.offsets, references)
        choices |= _oracles(nbest, metric, statistics)
        chosen = {
            system: with_undecoded_statistics(statistics[rows], metric, references)
            for system, rows in choices.items()
        }
        _add_scores(results, metric, chosen, unseen, seed)
        if metric.name != target.name:
            continue
        gains = metric.gains(chosen[CONTROL], chosen[RESCORED])
        results.changes.extend(_changes(nbest, references, choices, gains))
        results = results._replace(
            corrections=used_corrections(nbest, rankings[RESCORED], metric, statistics)
        )
        if isinstance(metric, Wer | Cer):
            outputs = {system: nbest.texts.take(rows) for system, rows in choices.items()}
            listed = _in_order(hotwords, [*nbest.ids, *references.undecoded]) if hotwords else None
            speech = SpeechResults(
                paired_comparison(metric, chosen[RESCORED], chosen[FIRST_PASS], seed),
                analyse_errors(outputs, references, metric, listed),
                depth_curves(nbest, references, rankings, metric, statistics, best_at_depth),
            )
            results = results._replace(speech=speech)
    return results


def widened(scores: np.ndarray, nbest: NBest) -> np.ndarray:
    """A score for every row. If `scores` are of the decoder's own rows only, the added ones lose to all."""
    if len(scores) == len(nbest):
        return scores
    wide = np.full(len(nbest), -np.inf)
    wide[~nbest.is_proposed] = scores
    return wide


def _in_order_shown(metrics: Sequence[Metric], target: Metric) -> Sequence[Metric]:
    """In a run for speech, the tuned error rate leads, and the metrics of translation come last."""
    if not isinstance(target, Wer | Cer):
        return metrics
    return sorted(
        metrics,
        key=lambda each: (each.name != target.name, not isinstance(each, Wer | Cer), each.higher_is_better),
    )


def _in_order(hotwords: Mapping[str, HotWords], ids: Sequence[str]) -> list[HotWords]:
    """A sentence without a list may be missing from `hotwords`, but a list that all share is its too."""
    first, *others = set(hotwords.values())
    return [hotwords.get(name, HotWords() if others else first) for name in ids]


def _oracles(nbest: NBest, metric: Metric, statistics: np.ndarray) -> dict[str, np.ndarray]:
    allowed = {ORACLE: ~nbest.is_proposed}
    if nbest.is_proposed.any():
        allowed[ORACLE_WITH_ADDED] = np.ones(len(nbest), bool)
    return {system: oracle_rows(metric, statistics, nbest, own) for system, own in allowed.items()}


def _add_scores(
    results: ListResults, metric: Metric, chosen: Mapping[str, np.ndarray], unseen: np.ndarray, seed: int
) -> None:
    """`chosen` has each system's statistics, with a row for each sentence."""
    sums = dict(zip(chosen, resampled(list(chosen.values()), seed), strict=True))
    for system, own in sums.items():
        results.scores.setdefault(system, {})[metric.name] = metric.score(own.total)
        results.intervals.setdefault(system, {})[metric.name] = own.interval(metric)
        if system in SIGNIFICANCE:
            results.gains.setdefault(system, {})[metric.name] = own.difference_from(sums[CONTROL], metric)
    if unseen.any() and not unseen.all():
        rescored, control = chosen[RESCORED][unseen], chosen[CONTROL][unseen]
        results.unseen_gains[metric.name] = paired_comparison(metric, rescored, control, seed)


def _changes(
    nbest: NBest, references: References, choices: Mapping[str, np.ndarray], gains: np.ndarray
) -> list[Change]:
    texts = (nbest.texts.take(choices[system]) for system in (CONTROL, RESCORED))
    edits = [()] * len(nbest.ids) if nbest.edits is None else nbest.edits[choices[RESCORED]]
    sentences = map(Change, nbest.ids, *texts, references.by_sentence(), gains.tolist(), edits)
    return [change for change in sentences if change.control.split() != change.rescored.split()]
