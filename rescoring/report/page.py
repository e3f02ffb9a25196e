"""A run's report, as one HTML page."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self
from xml.etree.ElementTree import Element

from cslm.disk.manifest import CURVES
from cslm.interfaces import SentenceScorer
from cslm.training.curves import read_curves
from rescoring.metrics.metric import Metric
from rescoring.report.changes import change_lists
from rescoring.report.curves import chart
from rescoring.report.markup import definitions, document, table, tag
from rescoring.report.results import Judged
from rescoring.tuning.weights import Weights

_LEGEND = (
    "The control is tuned again on dev without the new features, so gains are measured against it. "
    "The cheating LM is a back-off model of the references; the oracle is the best choice from each list. "
    "Brackets are 95% intervals, by resampling sentences."
)


class ModelInfo(NamedTuple):
    name: str
    path: Path
    weights: Mapping[str, float]  # of its members
    perplexity: str = ""  # in words, if the run trained it

    @classmethod
    def of(cls, name: str, path: Path, model: SentenceScorer, perplexity: str = "") -> Self:
        return cls(name, path, model.member_weights, perplexity)


class Report(NamedTuple):
    settings: Mapping[str, str]
    metrics: Sequence[Metric]
    target: Metric
    parts: Mapping[str, Judged]
    models: Sequence[ModelInfo]
    weights: Mapping[str, Weights]
    decisions: Sequence[str] = ()  # what the run worked out for itself

    def html(self) -> str:
        sections = (*self._decisions(), *self._results(), *self._models(), *self._weights(), *self._changes())
        return document("Rescoring report", definitions(self.settings), *sections)

    def _decisions(self) -> Iterator[Element]:
        if self.decisions:
            yield tag("h2", "Found in the input")
            yield tag("ul", *(tag("li", decision) for decision in self.decisions))

    def _results(self) -> Iterator[Element]:
        yield tag("h2", "Results")
        yield tag("p", _LEGEND)
        for part, judged in reversed(list(self.parts.items())):
            caution = " (tuned on, so its gains are overstated)" if part == "dev" else ""
            lost = f", {judged.undecoded} of them without a list" if judged.undecoded else ""
            yield tag("h3", f"{part.capitalize()}, {judged.sentences} sentences{lost}{caution}")
            yield table(*judged.table(self.metrics, with_intervals=True))
            yield from (table(*each) for each in judged.gain_tables())

    def _models(self) -> Iterator[Element]:
        for model in self.models:
            yield tag("h2", f"Model: {model.name}")
            if model.perplexity:
                yield tag("p", f"Without unknown words: {model.perplexity}.")
            if weights := model.weights:
                yield table(["", *weights], [["mixture weight", *(f"{w:.3f}" for w in weights.values())]])
            if curves := read_curves(model.path / CURVES):
                yield tag(
                    "p", "Each network's perplexity: on dev (solid), and on its training batches (dashed)."
                )
                yield chart(curves)

    def _weights(self) -> Iterator[Element]:
        by_system = [_by_label(weights) for weights in self.weights.values()]
        labels = dict.fromkeys(label for weights in by_system for label in weights)
        yield tag("h2", "Feature weights")
        yield table(
            ["", *self.weights], ([label, *(w.get(label, "") for w in by_system)] for label in labels)
        )

    def _changes(self) -> Iterator[Element]:
        part, judged = list(self.parts.items())[-1]
        yield tag("h2", f"Changed sentences of {part}: {len(judged.changes)} of {judged.sentences}")
        yield from change_lists(judged.changes, self.target.label)


def _by_label(weights: Weights) -> dict[str, str]:
    values = {
        name if len(row) == 1 else f"{name} ({number})": value
        for name, row in weights.dense.items()
        for number, value in enumerate(row, 1)
    }
    values |= weights.sparse | ({"first-pass total": weights.total} if weights.total else {})
    return {label: f"{value:z.4f}" for label, value in values.items()}
