"""The experiment of Schwenk 2006, section 4, with a control: the same tuning without the new models."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cslm.arrays.strings import Strings
from cslm.runtime.decisions import announce, unannounced
from rescoring.corrections.gate import corrections_gain
from rescoring.features.cascade import contenders, scored_share
from rescoring.features.cheating import with_cheating_model
from rescoring.features.language_models import SOURCE_STEM
from rescoring.hotwords.runs import RunHotWords
from rescoring.hotwords.untuned import with_hot_words
from rescoring.metrics.metric import Metric
from rescoring.nbest.lists import NBest
from rescoring.nbest.proposals import Edit
from rescoring.nbest.writing import fitting_format, write_nbest
from rescoring.report.cascade import CascadeResults
from rescoring.report.depths import BestAtDepth
from rescoring.report.results import ListResults, compare_systems
from rescoring.report.systems import (
    CHEATING,
    CONTROL,
    FIRST_PASS,
    RESCORED,
    WITHOUT_CORRECTIONS,
    WITHOUT_CSTM,
    label_of,
)
from rescoring.reranking.best import best_edits, best_texts, write_best, write_edits
from rescoring.reranking.dev_tuning import DevTuning
from rescoring.reranking.parts import Parts
from rescoring.reranking.rescorer import Rescorer
from rescoring.reranking.run_folder import CONTROL_WEIGHTS, WEIGHTS
from rescoring.tuning.first_pass import first_pass_weights
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weights import Weights

_log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    parts: dict[str, ListResults]  # dev, and test if it has references
    weights: dict[str, Weights]  # of the control and the rescored system
    rescorer: Rescorer  # with the units that the lists called for, and with corrections only if they gain
    best: dict[str, str]  # the chosen text of each test sentence, by its id
    edits: dict[str, tuple[Edit, ...]]  # of those that the decoder did not list
    cascade: CascadeResults | None = None


class _Setup(NamedTuple):
    """How the lists of one system are rescored. A run has one with its corrections, and one without."""

    rescorer: Rescorer
    cascade: CascadeResults | None = None


class _Choices(NamedTuple):
    """What is kept of a part once it is reranked, so that its features need not stay in memory."""

    hypotheses: NBest  # the decoder's, with any that were added
    rankings: dict[str, np.ndarray]  # each system's scores
    best: dict[str, str]
    edits: dict[str, tuple[Edit, ...]]


@dataclass(frozen=True)
class Comparison:
    """Compares the rescored system with the first pass and the control, on dev and test."""

    parts: Parts
    tuner: Tuner
    metrics: Sequence[Metric]
    hotwords: RunHotWords
    seen: Mapping[str, np.ndarray]  # for each part's lists, whether a model has learnt from their references
    folder: Path  # takes each step's output

    def run(self, rescorer: Rescorer, cascades: bool) -> Outcome:
        """Rescore, tune on dev and rerank. With `cascades`, costly models score only what can still win."""
        lists, references = self.parts
        rescorer = rescorer.matched_to(lists)
        # A list with a replaced feature no longer shows the decoder's weights.
        start = first_pass_weights(lists["dev"]) if rescorer.scorings["dev"].replace else None
        tuning = DevTuning(lists["dev"], references["dev"], self.tuner, start)
        setups = _setups(tuning.with_prose_settled(rescorer), tuning, cascades)
        setups, weights, dev = self._tuned_on_dev(setups, tuning)
        rescorer, cascade = setups[RESCORED]
        results = {"dev": self._results("dev", dev)}
        del dev

        test = self._choices("test", self._systems("test", setups, self._rescored("test", setups)), weights)
        if "test" in references:
            # Dev has no such curve, since its corrections may be those of whole lists.
            at_depth = partial(_best_at_depth, lists["test"], rescorer, weights[RESCORED], self.hotwords)
            results["test"] = self._results("test", test, at_depth)
        weights[CONTROL].save(self.folder / CONTROL_WEIGHTS)
        weights[RESCORED].save(self.folder / WEIGHTS)
        if cascade:
            announce(cascade.summary(self.tuner.metric))
        kept = {system: weights[system] for system in (CONTROL, RESCORED)}
        return Outcome(results, kept, rescorer, test.best, test.edits, cascade)

    def _tuned_on_dev(
        self, setups: dict[str, _Setup], tuning: DevTuning
    ) -> tuple[dict[str, _Setup], dict[str, Weights], _Choices]:
        """The setups that dev bears out, the weights of each system, and their choices on dev."""
        rescored = self._rescored("dev", setups)
        if WITHOUT_CORRECTIONS in setups and not _corrections_gain(rescored, tuning):
            setups, rescored = (
                {RESCORED: setups[WITHOUT_CORRECTIONS]},
                {RESCORED: rescored[WITHOUT_CORRECTIONS]},
            )
        systems, weights = self._systems("dev", setups, rescored), {}
        for system, features in systems.items():
            _log.info("tuning: %s", label_of(system))
            if system == CONTROL:
                weights[system] = self.tuner.weights(features, tuning.references)
            else:
                cascade = (
                    None if system == CHEATING else setups.get(system, setups[RESCORED]).rescorer.cascade
                )
                weights[system] = tuning.weights(features, cascade)
        return setups, weights, self._choices("dev", systems, weights)

    def _rescored(self, part: str, setups: Mapping[str, _Setup]) -> dict[str, NBest]:
        nbest, rescored = self.parts.lists[part], {}
        _log.info("rescoring %d hypotheses of %s", len(nbest), part)
        for system, (rescorer, cascade) in setups.items():
            rescored[system] = rescorer(part, nbest)
            if cascade:
                cascade.scored[part] = scored_share(rescored[system])
        return rescored

    def _systems(
        self, part: str, setups: Mapping[str, _Setup], rescored: Mapping[str, NBest]
    ) -> dict[str, NBest]:
        """Each system's lists, which have the decoder's hypotheses or else those of the rescored system."""
        nbest, rescorer = self.parts.lists[part], setups[RESCORED].rescorer
        systems = {CONTROL: nbest}
        source_aware = [name for name in rescored[RESCORED].edited if name.startswith(SOURCE_STEM)]
        if source_aware and not all(model.reads_source for model in rescorer.models):
            systems[WITHOUT_CSTM] = rescored[RESCORED].without_features(source_aware)
        if WITHOUT_CORRECTIONS in rescored and not rescorer.proposers:
            systems[WITHOUT_CORRECTIONS] = rescored[WITHOUT_CORRECTIONS]
        systems[RESCORED] = rescored[RESCORED]
        if part in self.parts.references:
            systems[CHEATING] = with_cheating_model(
                nbest, self.parts.references[part], rescorer.scorings[part]
            )
        return systems

    def _choices(self, part: str, systems: Mapping[str, NBest], weights: Mapping[str, Weights]) -> _Choices:
        """Rank each system's lists, and write the rescored system's lists and choices."""
        nbest, rescored = self.parts.lists[part], systems[RESCORED]
        rankings = {FIRST_PASS: nbest.totals}
        rankings |= {system: weights[system].scores_even_if_tied(own) for system, own in systems.items()}
        with (self.folder / f"{part}.rescored").open("wb") as file:
            write_nbest(rescored, file, fitting_format(rescored), tell_losses=False)
        if untuned := self.hotwords.untuned(part):
            rescored, rankings[RESCORED] = with_hot_words(
                rescored, rankings[RESCORED], untuned, weights[RESCORED]
            )
            for system in WITHOUT_CSTM, WITHOUT_CORRECTIONS:  # they would lack the hot words too
                rankings.pop(system, None)
        best, edits = _write_choices(part, rescored, rankings[RESCORED], self.folder)
        return _Choices(nbest if rescored.edits is None else rescored, rankings, best, edits)

    def _results(self, part: str, choices: _Choices, best_at_depth: BestAtDepth | None = None) -> ListResults:
        return compare_systems(
            choices.hypotheses,
            self.parts.references[part],
            choices.rankings,
            self.metrics,
            self.tuner.metric,
            self.tuner.search.seed,
            self.seen.get(part),
            self.hotwords.by_part.get(part),
            best_at_depth,
        )


def _setups(rescorer: Rescorer, tuning: DevTuning, cascades: bool) -> dict[str, _Setup]:
    rescorers = {RESCORED: rescorer}
    if rescorer.corrections:
        rescorers[WITHOUT_CORRECTIONS] = rescorer.without_corrections()
    if not cascades:
        return {system: _Setup(own) for system, own in rescorers.items()}
    _log.info("choosing the cascade's margin")
    # Without corrections the lists have other features, and so other cheap weights.
    return {system: _Setup(*tuning.with_cascade(own)) for system, own in rescorers.items()}


def _corrections_gain(rescored: Mapping[str, NBest], tuning: DevTuning) -> bool:
    corrected, plain = contenders(rescored[RESCORED]), contenders(rescored[WITHOUT_CORRECTIONS])
    return corrections_gain(corrected, plain, tuning.references, tuning.tuner, tuning.start)


def _best_at_depth(
    test: NBest, rescorer: Rescorer, weights: Weights, hotwords: RunHotWords, depth: int
) -> Strings:
    """What the run would have chosen, had the decoder listed only `depth` hypotheses a sentence."""
    _log.debug("rescoring the best %d of each list, for the report", depth)
    rescored = rescorer("test", test.cut(depth))
    scores = weights.scores_even_if_tied(rescored)
    if untuned := hotwords.untuned("test"):
        rescored, scores = with_hot_words(rescored, scores, untuned, weights)
    return rescored.texts.take(rescored.best(scores))


def _write_choices(
    part: str, rescored: NBest, scores: np.ndarray, folder: Path
) -> tuple[dict[str, str], dict[str, tuple[Edit, ...]]]:
    """Write the best hypotheses, and return those with their edits."""
    best, edits = best_texts(rescored, scores), best_edits(rescored, scores)
    # How the lines are numbered matters for test's file, which is the run's output.
    with (folder / f"{part}.best").open("wb") as file, nullcontext() if part == "test" else unannounced():
        write_best(best, file, toolkit=rescored.toolkit)
    if rescored.edits is not None:
        with (folder / f"{part}.edits").open("wb") as file:
            write_edits(edits, file)
    return best, edits
