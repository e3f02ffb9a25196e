"""The experiment of Schwenk 2006, section 4, with a control: the same tuning without the new models."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from cslm.errors import InputError
from cslm.files import FilePath
from cslm.interfaces import SentenceScorer
from rescoring.features.language_models import Scoring, with_language_models
from rescoring.metrics import Metric, References, oracle, read_references
from rescoring.nbest.lists import NBest
from rescoring.nbest.moses import read_nbest, write_nbest
from rescoring.steps.rerank import best_texts, write_best
from rescoring.steps.run_folder import WEIGHTS
from rescoring.steps.tune import Tuner
from rescoring.tuning import first_pass_weights

Results = dict[str, dict[str, dict[str, float]]]  # by dev or test, then system, then metric

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    """Lists that have been read and checked, so that no mistake in them waits for training to end."""

    lists: dict[str, NBest]
    references: dict[str, References]

    @classmethod
    def read(
        cls, dev: FilePath, dev_refs: Sequence[FilePath], test: FilePath, test_refs: Sequence[FilePath] | None
    ) -> Self:
        lists = {"dev": read_nbest(dev), "test": read_nbest(test)}
        dev_features, test_features = map(_features, lists.values())
        if sorted(dev_features) != sorted(test_features):
            raise InputError(
                f"{test}: has the features {' '.join(test_features)}, "
                f"but {dev} has {' '.join(dev_features)}; give lists from one decoder"
            )
        paths = {"dev": dev_refs, "test": test_refs}
        return cls(
            lists, {part: read_references(refs, lists[part].ids) for part, refs in paths.items() if refs}
        )

    def run(
        self,
        models: Sequence[SentenceScorer],
        scoring: Scoring,
        tuner: Tuner,
        metrics: Sequence[Metric],
        folder: Path,
    ) -> Results:
        """Rescore, tune on dev and rerank, leaving each step's output in `folder`."""
        dev, dev_references = self.lists["dev"], self.references["dev"]
        _log.info("tuning the control")
        control = tuner.weights(dev, dev_references, None)
        control.save(folder / "control.json")

        results = {}
        for part, nbest in self.lists.items():
            _log.info("rescoring %d hypotheses of %s", len(nbest), part)
            rescored = with_language_models(nbest, models, scoring)
            if part == "dev":
                _log.info("tuning with the new features")
                # A replaced feature's list no longer shows the decoder's weights.
                start = first_pass_weights(dev) if scoring.replace else None
                weights = tuner.weights(rescored, dev_references, start)
                weights.save(folder / WEIGHTS)
            rankings = {
                "first pass": nbest.totals,
                "control": control.scores(nbest),
                "rescored": weights.scores(rescored),
            }
            with (folder / f"{part}.rescored").open("wb") as file:
                write_nbest(rescored, file)
            with (folder / f"{part}.best").open("wb") as file:
                write_best(best_texts(nbest, rankings["rescored"]), file)
            if part in self.references:
                results[part] = _scores(nbest, self.references[part], rankings, metrics)
        return results


def _features(nbest: NBest) -> list[str]:
    return [f"{name}({columns.stop - columns.start})" for name, columns in nbest.names.items()]


def _scores(
    nbest: NBest, references: References, rankings: dict[str, np.ndarray], metrics: Sequence[Metric]
) -> dict[str, dict[str, float]]:
    """Each ranking's scores, and those of each metric's own oracle."""
    choices = {system: nbest.best(scores) for system, scores in rankings.items()}
    scores: dict[str, dict[str, float]] = {}
    for metric in metrics:
        statistics = metric.statistics(nbest.texts, nbest.offsets, references)
        choices["oracle"] = oracle(metric, statistics, nbest.offsets)
        for system, rows in choices.items():
            scores.setdefault(system, {})[metric.name] = metric.score(statistics[rows].sum(axis=0))
    return scores
