"""Train or open a model, rescore the dev and test lists, tune on dev, rerank, and compare the results.

Example: cslm run train.text=train.en dev.nbest=dev.1000best dev.refs=dev.en \\
             test.nbest=test.1000best test.refs=test.en out=run
"""

import logging
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cslm.disk.files import paths_of
from cslm.errors import InputError
from cslm.runtime.decisions import recorded_decisions
from cslm.runtime.figures import Figures
from cslm.training.recipe import Recipe
from rescoring.cli.commands.evaluate import TranscriptKeys
from rescoring.cli.commands.rescore import BitextKeys, ScoringKeys
from rescoring.cli.commands.train import Corpora, TrainingKeys, trained
from rescoring.cli.commands.tune import TuningKeys
from rescoring.cli.config import Paths, ReadingKeys, ReferenceKeys, called
from rescoring.cli.models import load_models
from rescoring.cli.run_display import perplexity_line, show_outcome, shown_settings

if TYPE_CHECKING:
    from cslm.interfaces import SentenceScorer
    from cslm.text.sentences import Text
    from rescoring.features.chosen import SourceSide
    from rescoring.features.scoring import Scoring
    from rescoring.report.page import ModelInfo
    from rescoring.reranking.comparison import Comparison
    from rescoring.reranking.leaks import LeakCheck

# All that a trained model depends on. The test references are among it, as they may be left out of its text.
_TRAINING_FILES = (
    *("train.text", "train.source", "train.target", "backoff", "init"),
    *("dev.text", "dev.refs", "dev.nbest", "dev.manifest", "dev.source"),
    *("test.refs", "test.nbest", "test.manifest"),
)
_TRAINING_SETTINGS = ("train.weights", "seed", "source_aware", "keep_references", "ids")

_log = logging.getLogger(__name__)


@dataclass
class Train(Corpora, BitextKeys):
    pass


@dataclass
class Lists:
    nbest: Path
    refs: Paths
    source: Path | None
    manifest: Path | None


@dataclass
class Dev(Lists):
    text: Paths


@dataclass
class Config(TrainingKeys, ScoringKeys, TuningKeys, TranscriptKeys, ReadingKeys, ReferenceKeys):
    train: Train
    model: Paths
    dev: Dev
    test: Lists
    source_aware: bool
    overwrite: bool
    out: Path


def execute(config: Config) -> Figures:
    from rescoring.reranking.run_folder import PAGE

    results = compared(config)
    _log.info("%s has the report, and %s the best hypotheses", config.out / PAGE, config.out / "test.best")
    return results


def compared(config: Config) -> Figures:
    scoring = config.scoring()
    _check_source_of_model(config, scoring)
    from cslm.disk.outputs import output_folder
    from cslm.scorers.loading import load_linked
    from rescoring.features.language_models import count_target_models
    from rescoring.metrics.catalogue import all_metrics, metric_named
    from rescoring.metrics.conventions import Conventions
    from rescoring.metrics.evaluation import signatures
    from rescoring.metrics.targets import tuning_metric
    from rescoring.report.page import Report
    from rescoring.reranking import run_folder
    from rescoring.reranking.leaks import LeakCheck
    from rescoring.tuning.search import Search
    from rescoring.tuning.tuner import Tuner

    conventions, search = called(Conventions, config), called(Search, config)
    metric_named(config.metric, conventions)  # so that a wrong name does not wait for the lists to be read
    trained_from = _trained_from(config)

    def may_replace(earlier: Path) -> bool:
        if (is_run := run_folder.holds_only_a_run(earlier)) and not config.overwrite:
            run_folder.check_models_are_remade(earlier, trained_from)
        return is_run

    with (
        recorded_decisions() as decisions,
        ExitStack() as training,
        output_folder(config.out, may_replace) as folder,
    ):
        models = [
            load_linked(path, lambda path: load_models([path], config)[0]) for path in config.model or ()
        ]
        origins = [model.origin for model in models if model.origin]
        is_source_aware = _trains_on_source(config) or any(model.reads_source for model in models)
        _check_sources(config, scoring, is_source_aware)
        comparison = _comparison(config)
        scoring.check(comparison.lists["dev"], count_target_models(models) or bool(config.train.text))
        dev, *others = [(comparison.lists[part], each) for part, each in comparison.references.items()]
        target = tuning_metric(config.metric, conventions, *dev, *others)
        metrics, leaks = (
            all_metrics(target.conventions),
            LeakCheck(comparison.references, config.keep_references),
        )
        needs_sources = is_source_aware or scoring.needs_lexicon
        sources = _source_sides(config, scoring, comparison, leaks, folder) if needs_sources else {}
        perplexities = [""] * len(models)
        for name, keys, (*texts, dev_text) in _trainings(config, comparison, sources, leaks):
            beside = config.out if name == run_folder.MODEL else Path(f"{config.out}.{name}")
            if result := training.enter_context(trained(keys, texts, dev_text, folder / name, beside)):
                models.append(result.model)
                perplexities.append(perplexity_line(result))
                _log.info("%s: %s", name, perplexities[-1])
        outcome = comparison.run(models, scoring, sources, Tuner(target, search), metrics, folder, leaks.seen)
        judged_by = list(comparison.references.values())[-1]
        shown = shown_settings(config) | {"metric": target.name, "signature": target.signature(judged_by)}
        infos = _infos(config, models, perplexities, folder)
        report = Report(shown, metrics, target, outcome.parts, infos, outcome.weights, decisions)
        settings = run_folder.RunSettings(
            outcome.scoring, comparison.reading, config.unknown_mass, config.ids
        )
        results = run_folder.finish(folder, origins, settings, report, trained_from)
    show_outcome(outcome, metrics)
    print(f"\n{target.label} signature: {shown['signature']}")
    return (
        results | {"metric": target.name, "decisions": decisions} | signatures(judged_by, target.conventions)
    )


def _comparison(config: Config) -> "Comparison":
    from rescoring.reranking.comparison import Comparison, ListFiles

    dev, test = (
        ListFiles(part.nbest, part.refs, config.reading(part.manifest)) for part in (config.dev, config.test)
    )
    return Comparison.read(
        dev,
        test,
        check_references=config.check_references,
        ignore_undecoded=config.ignore_undecoded,
        has_ids=config.ids,
    )


def _trained_from(config: Config) -> dict[str, Any] | None:
    """By key, the checksums and settings that decide the run's own models. A pipe's are unknown: None."""
    from rescoring.jobs.shards import stamp

    if config.model or not config.train.text:
        return None
    found: dict[str, Any] = dict.fromkeys(_TRAINING_FILES)
    for key in _TRAINING_FILES:
        with suppress(InputError):
            found[key] = list(map(stamp, paths_of(attrgetter(key)(config) or ())))
    settings = {key: attrgetter(key)(config) for key in _TRAINING_SETTINGS} | config.unit_keys()
    settings |= {f"ensemble.{key}": value for key, value in asdict(config.ensemble).items()}
    return found | {key: str(value) for key, value in settings.items()}


def _check_source_of_model(config: Config, scoring: "Scoring") -> None:
    training = {
        "train.text": config.train.text,
        "train.weights": config.train.weights,
        "dev.text": config.dev.text,
        "backoff": config.backoff,
        "init": config.init,
        "ensemble": None if config.ensemble == Recipe.preset("default") else config.ensemble,
    }
    if scoring.needs_lexicon and not config.train.target:
        del training["train.text"]  # it is the bitext's target side
    given = [key for key, value in training.items() if value is not None]
    if config.model and given:
        raise InputError(f"model= needs no training, so {given[0]}= would be ignored; give one or the other")
    if not config.model and not config.train.text and (given or not scoring.features):
        alternative = "" if scoring.features else ", or features="
        raise InputError(f"run needs train.text= or model={alternative}; see `cslm run --help`")


def _trains_on_source(config: Config) -> bool:
    return bool(config.source_aware and config.train.text and config.train.source and not config.model)


def _target_key(config: Config) -> str:
    return "train.target" if config.train.target else "train.text"


def _trainings(
    config: Config, comparison: "Comparison", sources: "dict[str, SourceSide]", leaks: "LeakCheck"
) -> "list[tuple[str, Config, list[Text]]]":
    """Each model's folder, keys and texts: its corpora, and then dev."""
    from cslm.arrays.ragged import row_numbers
    from cslm.text.bitexts import read_texts
    from cslm.text.sentences import Text
    from rescoring.reranking.run_folder import MODEL, SOURCE_MODEL

    if config.model or not config.train.text:
        return []
    references = comparison.references["dev"]
    refs = Text.of(references.texts)
    dev = Text.read(*config.dev.text, has_ids=config.ids) if config.dev.text else refs.without_blanks()
    texts = leaks.cleaned(read_texts(config.train.text, has_ids=config.ids), "train.text")
    trainings = [(MODEL, config, [*texts, dev])]
    if _trains_on_source(config):
        dev = refs.translating(Text.of(sources["dev"].sentences.values()), row_numbers(references.offsets))
        texts = read_texts(config.train.target or config.train.text, config.train.source, config.ids)
        texts = leaks.cleaned(texts, _target_key(config))
        train = replace(config.train, weights=None) if config.train.target else config.train
        trainings.append(
            (
                SOURCE_MODEL,
                replace(config, train=train, init=None, backoff=None),
                [*texts, dev.without_blanks()],
            )
        )
    return trainings


def _check_sources(config: Config, scoring: "Scoring", is_source_aware: bool) -> None:
    from rescoring.features.sources import check_source_keys

    lists = {"dev.source": config.dev.source, "test.source": config.test.source}
    bitext = {"train.source": config.train.source, "train.target": config.train.target}
    if scoring.needs_lexicon and config.train.text:
        del bitext["train.target"]
    check_source_keys(scoring, is_source_aware, lists, {} if _trains_on_source(config) else bitext)


def _source_sides(
    config: Config, scoring: "Scoring", comparison: "Comparison", leaks: "LeakCheck", folder: Path
) -> "dict[str, SourceSide]":
    """For dev and test. Model 1's tables are left in `folder`."""
    import numpy as np

    from cslm.text.files.joining import read_sources
    from rescoring.features.chosen import SourceSide
    from rescoring.features.sources import trained_lexicon
    from rescoring.lexicon import Bitext, write_lexicon
    from rescoring.reranking.run_folder import LEXICON

    sentences = {
        part: read_sources(getattr(config, part).source, nbest.ids, config.ids)
        for part, nbest in comparison.lists.items()
    }
    lexicon = None
    if scoring.needs_lexicon:
        bitext = Bitext.read(
            config.train.source, config.train.target or config.train.text, has_ids=config.ids
        )
        kept = np.flatnonzero(leaks.kept_lines(bitext.target, _target_key(config)))
        lexicon = trained_lexicon(bitext.take(kept), scoring)
        write_lexicon(lexicon, folder / LEXICON)
    return {part: SourceSide(sources, lexicon) for part, sources in sentences.items()}


def _infos(
    config: Config, models: "list[SentenceScorer]", notes: list[str], folder: Path
) -> "list[ModelInfo]":
    from rescoring.report.page import ModelInfo
    from rescoring.reranking.run_folder import OWN_MODELS

    own = [(str(config.out / name), folder / name) for name in OWN_MODELS[: len(models)]]
    places = [(str(path), path) for path in config.model] if config.model else own
    return [
        ModelInfo.of(*place, model, note) for place, model, note in zip(places, models, notes, strict=True)
    ]
