"""The whole experiment in one call: train or open models, rescore, tune on dev, rerank, and compare."""

import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from cslm.backoff.arpa_writing import write_arpa
from cslm.disk.outputs import output_folder, scratch_folder
from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from cslm.jobs.job import job
from cslm.runtime.decisions import announce, recorded_decisions
from cslm.runtime.figures import Figures, Result
from cslm.runtime.options import declared_keys, listed
from cslm.scorers.loading import open_for_linking, open_scorers, origin_of
from cslm.text.bitexts import read_texts
from cslm.text.corpus import Corpus
from cslm.text.files.joining import read_sources
from rescoring.corrections.store import write_corrections
from rescoring.features.chosen import SourceSide
from rescoring.features.earlier import Earlier, earlier_sentences
from rescoring.features.language_models import count_target_models
from rescoring.features.lodr import LODR, transcript_table
from rescoring.features.scoring import FeatureSettings
from rescoring.features.sources import check_source_keys, trained_lexicon
from rescoring.hotwords.runs import RunHotWords
from rescoring.jobs import run_training
from rescoring.jobs.options.lists import RunOptions
from rescoring.jobs.run_lists import check_given_models, learnt_corrections, read_lists
from rescoring.lexicon import Bitext, write_lexicon
from rescoring.metrics.catalogue import all_metrics, metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.evaluation import signatures
from rescoring.metrics.targets import tuning_metric
from rescoring.nbest.proposals import Edit
from rescoring.report.page import ModelInfo, Report
from rescoring.report.systems import RESCORED
from rescoring.reranking import run_folder
from rescoring.reranking.comparison import Comparison
from rescoring.reranking.earlier_run import may_replace
from rescoring.reranking.leaks import LeakCheck
from rescoring.reranking.rescorer import Fold, Rescorer
from rescoring.tuning.search import WeightSearch
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weights import Weights

# The page shows these keys, and any other that is given and may change the figures.
_ALWAYS_SHOWN = ("method", "restarts", "seed")
_NEVER_SHOWN = ("model", "ensemble", "out", "report", "overwrite", "device", "threads", "memory", "logger")


class RunResult(Result):
    """The scores of the `first_pass`, the `control`, the `rescored` system and the `oracle`, by metric."""

    dev: Figures  # as in `result.dev["rescored"]["wer"]`
    test: Figures  # the same, if test has references
    metric: str  # the one that was tuned for
    decisions: list[str]  # what the run worked out for itself
    best: dict[str, str]  # the chosen text of each test sentence, by its id
    corrections: bool  # with training lists: whether learnt corrections are applied
    edits: dict[str, tuple[Edit, ...]]  # how each choice that was not in its list was made, by its id
    cascade: Figures  # with one: the share `scored` of each part, and its `cost` on a sample of dev
    page: Report  # all that report.html shows


@job(RunOptions)
def run(options: RunOptions) -> RunResult:
    """Rescore dev and test, tune on dev, rerank both, and compare the result with a control.

    The models are those of `model`, or are trained on `train_text`. The lists of `train_nbest` and their
    references train a model and corrections, and without `dev_nbest` their held-out folds are dev. The folder
    `out` keeps all that `Reranker.load` needs to choose in the same way among new hypotheses, and a report.
    """
    scoring, conventions = FeatureSettings.from_options(options), Conventions.from_options(options)
    run_training.check_source_of_models(options, scoring)
    metric_named(options.metric, conventions)  # so that a wrong name does not wait for the lists to be read
    trained_from = run_training.fingerprint(options)
    is_replaceable = partial(may_replace, trained_from=trained_from, overwrite=options.overwrite)
    with (
        recorded_decisions() as decisions,
        ExitStack() as checkpoints,
        output_folder(options.out, is_replaceable) as folder,
    ):
        models = [
            open_for_linking(model, lambda given: open_scorers([given], options)[0])
            for model in listed(options.model)
        ]
        origins = list(map(origin_of, models))
        infos = [ModelInfo.of(*_name_and_place(model), model) for model in models]
        is_source_aware = options.trains_on_source or any(model.reads_source for model in models)
        _check_source_keys(options, scoring, is_source_aware)
        scoring.check_models_read(models)
        comparison, training, leaks = lists = read_lists(options)
        earlier = _earlier_sentences(options, comparison)
        lodr = _lodr_models(options, scoring, leaks, folder)
        scoring.check(comparison.lists["dev"], count_target_models([*models, *lodr]) + options.trains_model)
        check_given_models(options, lists, models)
        dev, *others = [(comparison.lists[part], each) for part, each in comparison.references.items()]
        hotwords = RunHotWords.read(options, comparison.lists, comparison.references["dev"])
        target = tuning_metric(options.metric, conventions, *dev, *others)
        metrics = all_metrics(target.conventions)
        needs_sources = is_source_aware or scoring.needs_lexicon
        sources = _source_sides(options, scoring, comparison, leaks, folder) if needs_sources else {}
        options.announce_idle_keys()

        with scratch_folder(options.out) as scratch:
            plans = run_training.plans(options, lists, sources, target.conventions, scratch)
            own = run_training.own_models(plans, folder, checkpoints)
        models = [model.remembering() for model in models]
        folds = [Fold(held_out, [*models, stand_in]) for held_out, stand_in in own.stand_ins]
        corrector, corrections = learnt_corrections(options, training, target.conventions)
        rescorer = Rescorer(
            [*models, *own.models, *lodr],
            {"dev": scoring},
            sources,
            corrections,
            hotwords.proposers,
            folds,
            earlier,
            {part: hotwords.untuned(part) for part in comparison.lists},
        )

        tuner = Tuner(target, WeightSearch.from_options(options))
        outcome = comparison.run(rescorer, tuner, metrics, folder, leaks.seen, hotwords, options.cascade)
        if lodr:
            _tell_if_added(outcome.weights[RESCORED])
        hotwords.write(folder)
        if corrector and outcome.rescorer.corrections:
            write_corrections(corrector, folder)
        references = list(comparison.references.values())[-1]
        shown = _shown_settings(options) | {"metric": target.name, "signature": target.signature(references)}
        page = Report(
            shown,
            metrics,
            target,
            outcome.parts,
            infos + own.infos,
            outcome.weights,
            decisions,
            outcome.cascade,
        )
        settings = run_folder.RunSettings(
            outcome.rescorer.scorings["dev"],
            comparison.reading,
            options.unknown_mass,
            options.ids,
            outcome.rescorer.scorings["test"].matchings,
            outcome.rescorer.cascade,
            bool(lodr),
        )
        figures = run_folder.finish(folder, origins, settings, dev[0], page, trained_from, sources.get("dev"))
    if outcome.cascade:
        figures["cascade"] = outcome.cascade.figures()
    if training:
        figures["corrections"] = bool(outcome.rescorer.corrections)
    figures |= {"metric": target.name, "decisions": decisions, **signatures(references, target.conventions)}
    return RunResult(figures, best=outcome.best, edits=outcome.edits, page=page)


def _name_and_place(model: SentenceScorer) -> tuple[str, Path]:
    return model.name, model.origin.path if model.origin else Path(os.devnull)


def _earlier_sentences(options: RunOptions, comparison: Comparison) -> dict[str, Earlier]:
    keys = {"dev": "dev.nbest" if options.dev_nbest else "train.nbest", "test": "test.nbest"}
    lists = comparison.lists if options.context else {}
    return {part: earlier_sentences([nbest], options.context, keys[part]) for part, nbest in lists.items()}


def _lodr_models(
    options: RunOptions, scoring: FeatureSettings, leaks: LeakCheck, folder: Path
) -> list[SentenceScorer]:
    """The model of `lodr=`, if any. It is read back from `folder`, to score as it will for later lists."""
    if not options.lodr:
        return []
    texts = leaks.cleaned(list(map(Corpus.of, read_texts(options.lodr, has_ids=options.ids))), "lodr")
    write_arpa(
        transcript_table([each.whole() for each in texts], scoring.units), folder / run_folder.LODR_MODEL
    )
    return [run_folder.read_lodr(folder)]


def _tell_if_added(weights: Weights) -> None:
    if [row for name, row in weights.dense.items() if name.rstrip("0123456789") == LODR][-1][0] > 0:
        announce("lodr: dev gains by adding the model of these transcripts, so it is not subtracted")


def _check_source_keys(options: RunOptions, scoring: FeatureSettings, is_source_aware: bool) -> None:
    if options.dev_nbest is None and (is_source_aware or scoring.needs_lexicon):
        raise InputError(
            "a run that reads the source needs dev.nbest= and dev.source=, to tune on; give them"
        )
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
