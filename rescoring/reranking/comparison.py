"""The experiment of Schwenk 2006, section 4, with a control: the same tuning without the new models."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath, Files
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from rescoring.corrections.gate import corrections_gain
from rescoring.features.cascade import contenders, scored_share
from rescoring.features.cheating import with_cheating_model
from rescoring.features.language_models import SOURCE_STEM
from rescoring.hotwords.runs import RunHotWords
from rescoring.hotwords.untuned import with_hot_words
from rescoring.metrics.conventions import ReferenceOptions
from rescoring.metrics.metric import Metric
from rescoring.metrics.references import References, needed_references, references_for
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import DEFAULT_READING, ReadingSettings
from rescoring.nbest.proposals import Edit
from rescoring.nbest.reading import read_nbest
from rescoring.nbest.writing import fitting_format, write_nbest
from rescoring.report.cascade import CascadeResults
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
from rescoring.reranking.rescorer import Rescorer
from rescoring.reranking.run_folder import CONTROL_WEIGHTS, WEIGHTS
from rescoring.tuning.first_pass import first_pass_weights
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weights import Weights

_NO_HOT_WORDS = RunHotWords()

_log = logging.getLogger(__name__)


class ListFiles(NamedTuple):
    nbest: FilePath
    refs: Files | None
    reading: ReadingSettings = DEFAULT_READING


class Outcome(NamedTuple):
    parts: dict[str, ListResults]  # dev, and test if it has references
    weights: dict[str, Weights]  # of the control and the rescored system
    rescorer: Rescorer  # with the units that the lists called for, and with corrections only if they gain
    best: dict[str, str]  # the chosen text of each test sentence, by its id
    edits: dict[str, tuple[Edit, ...]]  # of those that the decoder did not list
    cascade: CascadeResults | None = None


def read_parts(
    files: Mapping[str, ListFiles], options: ReferenceOptions
) -> tuple[dict[str, NBest], dict[str, References]]:
    """The lists of each part, all read as the first part's are, and their references. Test needs none."""
    (first, first_files), *others = files.items()
    lists = {first: read_nbest(first_files.nbest, first_files.reading)}
    lists |= {part: read_nbest(own.nbest, own.reading.after(lists[first].reading)) for part, own in others}
    names = dict.fromkeys(name for nbest in lists.values() for name in nbest.names)
    lists = {part: nbest.with_omitted(names) for part, nbest in lists.items()}
    for part, own in others:
        if sorted(lists[part].labels) != sorted(lists[first].labels):
            raise InputError(
                f"{own.nbest}: has the features {' '.join(lists[part].labels)}, "
                f"but {first_files.nbest} has {' '.join(lists[first].labels)}; give lists from one decoder"
            )
    references = {}
    for part, nbest in lists.items():
        if part == "train" and files[part].refs is None and not any(nbest.references or ()):
            raise InputError(
                f"{files[part].nbest}: the training lists hold no references, and nothing can be learnt "
                "without them; give one line for each sentence as train.refs="
            )
        read = references_for if part == "test" else needed_references
        own_options = replace(options, ignore_undecoded=True) if part == "train" else options
        if (found := read(nbest, files[part].refs, f"{part}.refs", own_options)) is not None:
            references[part] = found
    return lists, references


@dataclass(frozen=True)
class Comparison:
    """Dev and test, read and checked, so that no mistake in them waits for training to end."""

    lists: dict[str, NBest]
    references: dict[str, References]

    @property
    def reading(self) -> ReadingSettings:
        """Dev's, as it was settled."""
        return self.lists["dev"].reading or DEFAULT_READING

    def run(
        self,
        rescorer: Rescorer,
        tuner: Tuner,
        metrics: Sequence[Metric],
        folder: Path,
        seen: Mapping[str, np.ndarray] | None = None,
        hotwords: RunHotWords = _NO_HOT_WORDS,
        cascades: bool = False,
    ) -> Outcome:
        """Rescore, tune on dev and rerank, leaving each step's output in `folder`.

        `seen` tells for each part's lists whether a model has learnt from their references. With
        `cascades`, costly models score only the hypotheses that can still win.
        """
        rescorer = rescorer.matched_to(self.lists)
        # A list with a replaced feature no longer shows the decoder's weights.
        start = first_pass_weights(self.lists["dev"]) if rescorer.scorings["dev"].replace else None
        tuning = DevTuning(self.lists["dev"], self.references["dev"], tuner, start)
        rescorer = tuning.with_prose_settled(rescorer)
        uncorrected = rescorer.without_corrections() if rescorer.corrections else None
        cascade = uncorrected_cascade = None
        if cascades:
            _log.info("choosing the cascade's margin")
            rescorer, cascade = tuning.with_cascade(rescorer)
            if uncorrected:  # its lists have other features, and so other cheap weights
                uncorrected, uncorrected_cascade = tuning.with_cascade(uncorrected)
        weights: dict[str, Weights] = {}
        parts = {}
        for part, nbest in self.lists.items():
            _log.info("rescoring %d hypotheses of %s", len(nbest), part)
            rescored = rescorer(part, nbest)
            plain = uncorrected(part, nbest) if uncorrected else None
            if part == "dev" and uncorrected and plain and not _corrections_gain(rescored, plain, tuning):
                rescorer, rescored, cascade = uncorrected, plain, uncorrected_cascade
                uncorrected = plain = None
            if cascade:
                cascade.scored[part] = scored_share(rescored)
            rankings = {FIRST_PASS: nbest.totals}
            for system, features in self._systems(part, rescorer, rescored, plain):
                if part == "dev":
                    _log.info("tuning: %s", label_of(system))
                    own = uncorrected if uncorrected and system == WITHOUT_CORRECTIONS else rescorer
                    weights[system] = (
                        tuner.weights(features, self.references[part])
                        if system == CONTROL
                        else tuning.weights(features, None if system == CHEATING else own.cascade)
                    )
                rankings[system] = weights[system].scores_even_if_tied(features)

            with (folder / f"{part}.rescored").open("wb") as file:
                write_nbest(rescored, file, fitting_format(rescored), tell_losses=False)
            if untuned := hotwords.untuned(part):
                rescored, rankings[RESCORED] = with_hot_words(
                    rescored, rankings[RESCORED], untuned, weights[RESCORED]
                )
                for system in WITHOUT_CSTM, WITHOUT_CORRECTIONS:  # they would lack the hot words too
                    rankings.pop(system, None)
            best, edits = _write_choices(part, rescored, rankings[RESCORED], folder)
            hypotheses = nbest if rescored.edits is None else rescored
            del features, rescored, plain  # only the rankings are needed from here on
            if part in self.references:
                references, seed, own_seen = self.references[part], tuner.search.seed, (seen or {}).get(part)
                best_at_depth = partial(_best_at_depth, nbest, rescorer, weights[RESCORED], hotwords)
                parts[part] = compare_systems(
                    hypotheses,
                    references,
                    rankings,
                    metrics,
                    tuner.metric,
                    seed,
                    own_seen,
                    hotwords.by_part.get(part),
                    best_at_depth if part == "test" else None,  # dev's corrections may be of whole lists
                )
        weights[CONTROL].save(folder / CONTROL_WEIGHTS)
        weights[RESCORED].save(folder / WEIGHTS)
        if cascade:
            announce(cascade.summary(tuner.metric))
        kept = {system: weights[system] for system in (CONTROL, RESCORED)}
        return Outcome(parts, kept, rescorer, best, edits, cascade)

    def _systems(
        self, part: str, rescorer: Rescorer, rescored: NBest, without_corrections: NBest | None
    ) -> Iterator[tuple[str, NBest]]:
        """Each system's lists, which have the decoder's hypotheses or else those of `rescored`."""
        nbest = self.lists[part]
        yield CONTROL, nbest
        source_aware = [name for name in rescored.edited if name.startswith(SOURCE_STEM)]
        if source_aware and not all(model.reads_source for model in rescorer.models):
            yield WITHOUT_CSTM, rescored.without_features(source_aware)
        if without_corrections and not rescorer.proposers:
            yield WITHOUT_CORRECTIONS, without_corrections
        yield RESCORED, rescored
        if part in self.references:
            yield CHEATING, with_cheating_model(nbest, self.references[part], rescorer.scorings[part])


def _corrections_gain(corrected: NBest, plain: NBest, tuning: DevTuning) -> bool:
    return corrections_gain(
        contenders(corrected), contenders(plain), tuning.references, tuning.tuner, tuning.start
    )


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
    with (folder / f"{part}.best").open("wb") as file:
        write_best(best, file, toolkit=rescored.toolkit)
    if rescored.edits is not None:
        with (folder / f"{part}.edits").open("wb") as file:
            write_edits(edits, file)
    return best, edits
