"""How a run knows a scorer that has no file to take a checksum of: by its scores for a few hypotheses."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.errors import InputError
from cslm.interfaces import Lines, SentenceScorer
from cslm.text.matching import Matching
from cslm.text.sentences import as_text
from rescoring.features.chosen import SourceSide
from rescoring.nbest.lists import NBest

_EVENLY_SPREAD = 8
# A score may differ by these shares of itself and of the largest, as on another device or in bfloat16.
_OF_ITSELF, _OF_THE_LARGEST = 0.01, 0.001


class NamedScorer(NamedTuple):
    """The entry of such a scorer in a run's manifest, which never holds its code or its module."""

    scorer: str
    installed: bool  # so the name opens it; otherwise the caller must give the scorer again
    probes: list[str]
    sources: list[str]  # of each probe, if the run has sources
    scores: list[list[float]]  # each row of scores for the probes, and then their unknown words

    @classmethod
    def of(cls, model: SentenceScorer, matching: Matching, probes: list[str], sources: list[str]) -> Self:
        """The entry for `model`, which the run scored with the switches of `matching`."""
        lines = Lines(as_text(probes, sources or probes), probes, sources or probes)
        scores = np.vstack(model.score_lines(lines, matching, say=lambda decision: None))
        return cls(model.name, model.is_installed, probes, sources, scores.tolist())

    def check(self, model: SentenceScorer, matching: Matching, folder: Path) -> None:
        """Refuse a `model` that scores otherwise than this scorer of the run in `folder` did."""
        scores = self.of(model, matching, self.probes, self.sources).scores
        if len(scores) != len(self.scores) or not all(map(_are_close, scores, self.scores)):
            remedy = "install the version that it had" if self.installed else "check model= and its order"
            raise InputError(
                f"{folder}: was tuned with the scorer {self.scorer}, which gave other scores than "
                f"{model.name} does now; {remedy}, or make the run again"
            )


def probes_of(dev: NBest, source: SourceSide | None) -> tuple[list[str], list[str]]:
    """A few hypotheses of the rescored `dev`, and their sources if it has any.

    A scorer has taken these before. Each feature's extremes are among them, as it may be 0 nearly everywhere.
    """
    spread = np.linspace(0, len(dev) - 1, _EVENLY_SPREAD, dtype=np.int64)
    rows = np.unique(np.concatenate([spread, dev.features.argmin(axis=0), dev.features.argmax(axis=0)]))
    texts, lists = list(dev.texts.take(rows)), row_numbers(dev.offsets)[rows]
    return texts, [source.sentences[dev.ids[number]] for number in lists] if source else []


def _are_close(found: list[float], stored: list[float]) -> bool:
    return np.allclose(found, stored, _OF_ITSELF, _OF_THE_LARGEST * np.abs(stored).max())
