"""The experiment of Schwenk 2006, section 4, with a control: the same tuning without the new models."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from cslm.disk.files import FilePath, Files
from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from rescoring.features.cheating import with_cheating_model
from rescoring.features.chosen import SourceSide
from rescoring.features.language_models import SOURCE_STEM
from rescoring.features.matching import WindowScorer, matched
from rescoring.features.scoring import FeatureSettings
from rescoring.metrics.conventions import ReferenceOptions
from rescoring.metrics.metric import Metric
from rescoring.metrics.references import References, needed_references, references_for
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import DEFAULT_READING, ReadingSettings
from rescoring.nbest.reading import read_nbest
from rescoring.nbest.writing import fitting_format, write_nbest
from rescoring.report.results import (
    CHEATING,
    CONTROL,
    FIRST_PASS,
    RESCORED,
    WITHOUT_CSTM,
    ListResults,
    compare_systems,
    label_of,
)
from rescoring.reranking.best import best_texts, write_best
from rescoring.reranking.run_folder import CONTROL_WEIGHTS, WEIGHTS
from rescoring.tuning.first_pass import first_pass_weights
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weights import Weights

_log = logging.getLogger(__name__)


class ListFiles(NamedTuple):
    nbest: FilePath
    refs: Files | None
    reading: ReadingSettings = DEFAULT_READING


class Outcome(NamedTuple):
    parts: dict[str, ListResults]  # dev, and test if it has references
    weights: dict[str, Weights]  # of the control and the rescored system
    scoring: FeatureSettings  # with the units that dev called for
    test_scoring: FeatureSettings  # and with any more that test called for
    best: dict[str, str]  # the chosen text of each test sentence, by its id


@dataclass(frozen=True)
class Comparison:
    """Lists that have been read and checked, so that no mistake in them waits for training to end."""

    lists: dict[str, NBest]
    references: dict[str, References]

    @classmethod
    def read(cls, dev: ListFiles, test: ListFiles, *, options: ReferenceOptions | None = None) -> Self:
        """Read both lists, and match their references with them as `options` say."""
        options = options or ReferenceOptions()
        first = read_nbest(dev.nbest, dev.reading)
        second = read_nbest(test.nbest, test.reading.after(first.reading))
        lists = {"dev": first.with_omitted(second.names), "test": second.with_omitted(first.names)}
        dev_features, test_features = (nbest.labels for nbest in lists.values())
        if sorted(dev_features) != sorted(test_features):
            raise InputError(
                f"{test.nbest}: has the features {' '.join(test_features)}, "
                f"but {dev.nbest} has {' '.join(dev_features)}; give lists from one decoder"
            )
        references = {"dev": needed_references(first, dev.refs, "dev.refs", options)}
        if (of_test := references_for(second, test.refs, "test.refs", options)) is not None:
            references["test"] = of_test
        return cls(lists, references)

    @property
    def reading(self) -> ReadingSettings:
        """Dev's, as it was settled."""
        return self.lists["dev"].reading or DEFAULT_READING

    def run(
        self,
        models: Sequence[SentenceScorer],
        scoring: FeatureSettings,
        sources: Mapping[str, SourceSide],
        tuner: Tuner,
        metrics: Sequence[Metric],
        folder: Path,
        seen: Mapping[str, np.ndarray] | None = None,
    ) -> Outcome:
        """Rescore, tune on dev and rerank, leaving each step's output in `folder`.

        `seen` tells for each part's lists whether a model has learnt from their references.
        """
        dev = self.lists["dev"]
        on_dev = matched(scoring, dev, models, sources.get("dev"))
        # Test starts from dev's units, as later lists will.
        scorings = {"dev": on_dev, "test": matched(on_dev, self.lists["test"], models, sources.get("test"))}
        # A list with a replaced feature no longer shows the decoder's weights.
        start = first_pass_weights(dev) if scoring.replace else None
        weights: dict[str, Weights] = {}
        parts = {}
        for part, nbest in self.lists.items():
            _log.info("rescoring %d hypotheses of %s", len(nbest), part)
            rescored = WindowScorer(models, scorings[part], sources.get(part), is_settled=True)(nbest)
            systems = {CONTROL: nbest}
            source_aware = [name for name in rescored.edited if name.startswith(SOURCE_STEM)]
            if source_aware and not all(model.reads_source for model in models):
                systems[WITHOUT_CSTM] = rescored.without_features(source_aware)
            systems[RESCORED] = rescored
            if part in self.references:
                systems[CHEATING] = with_cheating_model(nbest, self.references[part], scoring)
            rankings = {FIRST_PASS: nbest.totals}
            for system, features in systems.items():
                if part == "dev":
                    _log.info("tuning: %s", label_of(system))
                    weights[system] = tuner.weights(
                        features, self.references[part], None if system == CONTROL else start
                    )
                rankings[system] = weights[system].scores_even_if_tied(features)

            with (folder / f"{part}.rescored").open("wb") as file:
                write_nbest(rescored, file, fitting_format(nbest), tell_losses=False)
            best = best_texts(nbest, rankings[RESCORED])
            with (folder / f"{part}.best").open("wb") as file:
                write_best(best, file, toolkit=nbest.toolkit)
            del systems, features, rescored  # only the rankings are needed from here on
            if part in self.references:
                references, seed, own_seen = self.references[part], tuner.search.seed, (seen or {}).get(part)
                parts[part] = compare_systems(
                    nbest, references, rankings, metrics, tuner.metric, seed, own_seen
                )
        weights[CONTROL].save(folder / CONTROL_WEIGHTS)
        weights[RESCORED].save(folder / WEIGHTS)
        kept = {system: weights[system] for system in (CONTROL, RESCORED)}
        return Outcome(parts, kept, on_dev, scorings["test"], best)
