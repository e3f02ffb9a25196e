"""The whole experiment in one call: train or open models, rescore, tune on dev, rerank, and compare."""

import logging
import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cslm.disk.outputs import output_folder
from cslm.interfaces import SentenceScorer
from cslm.jobs.job import job
from cslm.jobs.train import trained
from cslm.runtime.decisions import recorded_decisions
from cslm.runtime.figures import Figures, Result
from cslm.runtime.options import declared_keys, listed
from cslm.scorers.loading import open_for_linking, open_scorers, origin_of
from cslm.text.files.joining import read_sources
from rescoring.features.chosen import SourceSide
from rescoring.features.language_models import count_target_models
from rescoring.features.scoring import FeatureSettings
from rescoring.features.sources import check_source_keys, trained_lexicon
from rescoring.jobs import run_training
from rescoring.jobs.options.lists import RunOptions
from rescoring.lexicon import Bitext, write_lexicon
from rescoring.metrics.catalogue import all_metrics, metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.evaluation import signatures
from rescoring.metrics.targets import tuning_metric
from rescoring.nbest.options import ReadingSettings
from rescoring.report.page import ModelInfo, Report
from rescoring.reranking import run_folder
from rescoring.reranking.comparison import Comparison, ListFiles
from rescoring.reranking.leaks import LeakCheck
from rescoring.tuning.search import WeightSearch
from rescoring.tuning.tuner import Tuner

# The page shows these keys, and any other that is given and may change the figures.
_ALWAYS_SHOWN = ("method", "restarts", "seed")
_NEVER_SHOWN = ("model", "ensemble", "out", "report", "overwrite", "device", "threads", "memory", "logger")

_log = logging.getLogger(__name__)


class RunResult(Result):
    """The scores of the `first_pass`, the `control`, the `rescored` system and the `oracle`, by metric."""

    dev: Figures  # as in `result.dev["rescored"]["wer"]`
    test: Figures  # the same, if test has references
    metric: str  # the one that was tuned for
    decisions: list[str]  # what the run worked out for itself
    best: dict[str, str]  # the chosen text of each test sentence, by its id
    page: Report  # all that report.html shows


@job(RunOptions)
def run(options: RunOptions) -> RunResult:
    """Rescore dev and test, tune on dev, rerank both, and compare the result with a control.

    The models are those of `model`, or are trained on `train_text`. The folder `out` keeps all that
    `Reranker.load` needs to choose in the same way among new hypotheses, and a report.
    """
    scoring, conventions = FeatureSettings.from_options(options), Conventions.from_options(options)
    run_training.check_source_of_models(options, scoring)
    metric_named(options.metric, conventions)  # so that a wrong name does not wait for the lists to be read
    trained_from = run_training.fingerprint(options)
    with (
        recorded_decisions() as decisions,
        ExitStack() as checkpoints,
        output_folder(options.out, partial(_may_replace, options, trained_from)) as folder,
    ):
        models = [
            open_for_linking(model, lambda given: open_scorers([given], options)[0])
            for model in listed(options.model)
        ]
        origins = list(map(origin_of, models))
        infos = [ModelInfo.of(*_name_and_place(model), model) for model in models]
        is_source_aware = options.trains_on_source or any(model.reads_source for model in models)
        _check_source_keys(options, scoring, is_source_aware)
        comparison = _read_lists(options)
        scoring.check(comparison.lists["dev"], count_target_models(models) or bool(options.train_text))
        dev, *others = [(comparison.lists[part], each) for part, each in comparison.references.items()]
        target = tuning_metric(options.metric, conventions, *dev, *others)
        metrics, leaks = (
            all_metrics(target.conventions),
            LeakCheck(comparison.references, options.keep_references),
        )
        needs_sources = is_source_aware or scoring.needs_lexicon
        sources = _source_sides(options, scoring, comparison, leaks, folder) if needs_sources else {}

        for name, own_options, texts, beside in run_training.plans(options, comparison, sources, leaks):
            if model := checkpoints.enter_context(trained(own_options, texts, folder / name, beside)):
                note = run_training.perplexity_line(model.figures)
                _log.info("%s: %s", name, note)
                models.append(model)
                infos.append(ModelInfo.of(str(Path(str(options.out), name)), folder / name, model, note))

        tuner = Tuner(target, WeightSearch.from_options(options))
        outcome = comparison.run(models, scoring, sources, tuner, metrics, folder, leaks.seen)
        references = list(comparison.references.values())[-1]
        shown = _shown_settings(options) | {"metric": target.name, "signature": target.signature(references)}
        page = Report(shown, metrics, target, outcome.parts, infos, outcome.weights, decisions)
        settings = run_folder.RunSettings(
            outcome.scoring,
            comparison.reading,
            options.unknown_mass,
            options.ids,
            outcome.test_scoring.matchings,
        )
        figures = run_folder.finish(folder, origins, settings, page, trained_from, sources.get("dev"))
    figures |= {"metric": target.name, "decisions": decisions, **signatures(references, target.conventions)}
    return RunResult(figures, best=outcome.best, page=page)


def _may_replace(options: RunOptions, trained_from: dict[str, Any] | None, earlier: Path) -> bool:
    is_run = run_folder.holds_only_a_run(earlier)
    if is_run and not options.overwrite:
        run_folder.check_models_are_remade(earlier, trained_from)
    return is_run


def _name_and_place(model: SentenceScorer) -> tuple[str, Path]:
    return model.name, model.origin.path if model.origin else Path(os.devnull)


def _read_lists(options: RunOptions) -> Comparison:
    reading = partial(ReadingSettings.from_options, options)
    return Comparison.read(
        ListFiles(options.dev_nbest, options.dev_refs, reading(manifest=options.dev_manifest)),
        ListFiles(options.test_nbest, options.test_refs, reading(manifest=options.test_manifest)),
        options=options,
    )


def _check_source_keys(options: RunOptions, scoring: FeatureSettings, is_source_aware: bool) -> None:
    lists = {"dev.source": options.dev_source, "test.source": options.test_source}
    bitext = {"train.source": options.train_source, "train.target": options.train_target}
    if scoring.needs_lexicon and options.train_text:
        del bitext["train.target"]
    check_source_keys(scoring, is_source_aware, lists, {} if options.trains_on_source else bitext)


def _source_sides(
    options: RunOptions, scoring: FeatureSettings, comparison: Comparison, leaks: LeakCheck, folder: Path
) -> dict[str, SourceSide]:
    """The sources of dev and test. If a feature needs Model 1, it is trained and left in `folder`."""
    sentences = {
        part: read_sources(options.value_of(f"{part}.source"), nbest.ids, options.ids)
        for part, nbest in comparison.lists.items()
    }
    lexicon = None
    key, target = run_training.target_side(options)
    if scoring.needs_lexicon and options.train_source:
        bitext = Bitext.read(options.train_source, target, has_ids=options.ids)
        lexicon = trained_lexicon(bitext.take(np.flatnonzero(leaks.kept_lines(bitext.target, key))), scoring)
        write_lexicon(lexicon, folder / run_folder.LEXICON)
    return {part: SourceSide(sources, lexicon) for part, sources in sentences.items()}


def _shown_settings(options: RunOptions) -> dict[str, str]:
    return {
        key: ", ".join(map(str, listed(options.value_of(key))))
        for key, declared in declared_keys(RunOptions).items()
        if key in _ALWAYS_SHOWN
        or (key not in _NEVER_SHOWN and options.value_of(key) != declared.metadata["default"])
    }
