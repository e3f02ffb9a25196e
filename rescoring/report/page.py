"""A run's report, as one HTML page."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from cslm.disk.manifest import CURVES_FILE
from cslm.interfaces import SentenceScorer
from cslm.training.curves import read_curves
from rescoring.metrics.metric import Metric
from rescoring.metrics.tables import Table
from rescoring.report.cascade import CascadeResults
from rescoring.report.rendering import render_page
from rescoring.report.results import ListResults
from rescoring.tuning.weights import Weights


class ModelInfo(NamedTuple):
    """What the page shows of one model."""

    name: str
    path: Path  # a folder here may hold its training curves
    weights: Mapping[str, float]  # of its members
    perplexity: str = ""  # in words, if the run trained it

    @classmethod
    def of(cls, name: str, path: Path, model: SentenceScorer, perplexity: str = "") -> Self:
        return cls(name, path, model.member_weights, perplexity)

    def weight_table(self) -> Table:
        return ["", *self.weights], [["mixture weight", *(f"{each:.3f}" for each in self.weights.values())]]

    def curves_svg(self) -> str:
        """The plot of its training curves. A model without any gives "", and does not import matplotlib."""
        if not (curves := read_curves(self.path / CURVES_FILE)):
            return ""
        from rescoring.report.curves import curves_svg

        return curves_svg(curves)


class Report(NamedTuple):
    """All that report.html shows. templates/run.html lays it out."""

    settings: Mapping[str, str]  # by key
    metrics: Sequence[Metric]
    target: Metric  # the one that was tuned for
    parts: Mapping[str, ListResults]  # dev, and then test if it has references
    models: Sequence[ModelInfo]
    weights: Mapping[str, Weights]  # by system
    decisions: Sequence[str] = ()  # what the run worked out for itself
    cascade: CascadeResults | None = None

    def html(self) -> str:
        return render_page("run.html", report=self)

    def weight_table(self) -> Table:
        """A row for each feature value, and a column for each system."""
        columns = [_by_label(weights) for weights in self.weights.values()]
        labels = dict.fromkeys(label for column in columns for label in column)
        rows = [[label, *(column.get(label, "") for column in columns)] for label in labels]
        return ["", *self.weights], rows


def _by_label(weights: Weights) -> dict[str, str]:
    values = {
        name if len(row) == 1 else f"{name} ({number})": value
        for name, row in weights.dense.items()
        for number, value in enumerate(row, 1)
    }
    values |= weights.sparse | ({"first-pass total": weights.total} if weights.total else {})
    return {label: f"{value:z.4f}" for label, value in values.items()}
