"""Train or open a model, rescore the dev and test lists, tune on dev, rerank, and compare the results.

Example: cslm run train.text=train.en dev.nbest=dev.1000best dev.refs=dev.en \\
             test.nbest=test.1000best test.refs=test.en out=run
"""

import logging
from contextlib import ExitStack
from dataclasses import asdict, dataclass, fields, replace
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from cslm.errors import InputError
from cslm.recipe import Recipe
from rescoring.commands.config import Paths, ReadingKeys, UnitKeys, called
from rescoring.commands.display import print_table
from rescoring.commands.models import load_models
from rescoring.commands.rescore import BitextKeys, ScoringKeys
from rescoring.commands.train import Corpora, TrainingKeys, trained
from rescoring.commands.tune import TuningKeys
from rescoring.figures import Figures

if TYPE_CHECKING:
    from cslm.interfaces import SentenceScorer
    from cslm.model import LanguageModel
    from cslm.text import Text
    from rescoring.features.chosen import SourceSide
    from rescoring.features.scoring import Scoring
    from rescoring.metrics import Metric
    from rescoring.report.page import ModelInfo
    from rescoring.steps.compare import Comparison, Outcome

_SOURCE_KEYS = ("train.source", "train.target", "dev.source", "test.source")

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
class Config(TrainingKeys, ScoringKeys, TuningKeys, ReadingKeys):
    train: Train
    model: Paths
    dev: Dev
    test: Lists
    source_aware: bool
    out: Path


def execute(config: Config) -> Figures:
    from rescoring.steps.run_folder import PAGE

    results = compared(config)
    _log.info("%s has the report, and %s the best hypotheses", config.out / PAGE, config.out / "test.best")
    return results


def compared(config: Config) -> Figures:
    scoring = config.scoring()
    _check_source_of_model(config, scoring)
    from cslm.disk.outputs import output_folder
    from rescoring.features.language_models import rivals
    from rescoring.metrics import Conventions, all_metrics, metric_named
    from rescoring.report.page import Report
    from rescoring.steps import run_folder
    from rescoring.steps.compare import Comparison, ListFiles
    from rescoring.tuning import Search, Tuner

    conventions = called(Conventions, config)
    target, metrics = metric_named(config.metric, conventions), all_metrics(conventions)
    tuner = Tuner(target, called(Search, config))
    with ExitStack() as training, output_folder(config.out, run_folder.holds_only_a_run) as folder:
        models = load_models(config.model, config) if config.model else []
        has_reader = _trains_on_source(config) or any(model.reads_source for model in models)
        _check_sources(config, scoring, has_reader)
        comparison = Comparison.read(
            *(
                ListFiles(part.nbest, part.refs, config.reading(part.manifest))
                for part in (config.dev, config.test)
            )
        )
        scoring.check(comparison.lists["dev"], rivals(models) or bool(config.train.text))
        sources = (
            _source_sides(config, scoring, comparison, folder) if has_reader or scoring.needs_lexicon else {}
        )
        perplexities = [""] * len(models)
        for name, keys, (*texts, dev) in _trainings(config, comparison, sources):
            beside = config.out if name == run_folder.MODEL else Path(f"{config.out}.{name}")
            if model := training.enter_context(trained(keys, texts, dev, folder / name, beside)):
                models.append(model)
                perplexities.append(_perplexity_of(model, dev))
                _log.info("%s: %s", name, perplexities[-1])
        outcome = comparison.run(models, scoring, sources, tuner, metrics, folder)
        infos = _infos(config, models, perplexities, folder)
        report = Report(_settings(config), metrics, target, outcome.parts, infos, outcome.weights)
        results = run_folder.finish(folder, config.model, scoring, report)
    _show(outcome, metrics)
    return results


def _perplexity_of(model: "LanguageModel", dev: "Text") -> str:
    found = model.perplexity(dev)
    line = f"dev perplexity {found.mixture.without_unknown:.2f}"
    backoff = found.members.get("backoff")
    return f"{line}, against the back-off model's {backoff.without_unknown:.2f}" if backoff else line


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


def _trainings(
    config: Config, comparison: "Comparison", sources: "dict[str, SourceSide]"
) -> "list[tuple[str, Config, list[Text]]]":
    """Each model's folder, keys and texts: its corpora, and then dev."""
    from cslm.arrays.ragged import row_numbers
    from cslm.bitexts import read_texts
    from cslm.text import Text
    from rescoring.steps.run_folder import MODEL, SOURCE_MODEL

    if config.model or not config.train.text:
        return []
    references = comparison.references["dev"]
    refs = Text.of(references.texts)  # without their sentence names, if they had any
    dev = Text.read(*config.dev.text) if config.dev.text else refs.without_blanks()
    trainings = [(MODEL, config, [*read_texts(config.train.text), dev])]
    if _trains_on_source(config):
        dev = refs.translating(Text.of(sources["dev"].sentences.values()), row_numbers(references.offsets))
        texts = read_texts(config.train.target or config.train.text, config.train.source)
        train = replace(config.train, weights=None) if config.train.target else config.train
        trainings.append(
            (
                SOURCE_MODEL,
                replace(config, train=train, init=None, backoff=None),
                [*texts, dev.without_blanks()],
            )
        )
    return trainings


def _check_sources(config: Config, scoring: "Scoring", has_reader: bool) -> None:
    from rescoring.features.sources import check_source_keys

    lists = {"dev.source": config.dev.source, "test.source": config.test.source}
    bitext = {"train.source": config.train.source, "train.target": config.train.target}
    if scoring.needs_lexicon and config.train.text:
        del bitext["train.target"]
    check_source_keys(scoring, has_reader, lists, {} if _trains_on_source(config) else bitext)


def _source_sides(
    config: Config, scoring: "Scoring", comparison: "Comparison", folder: Path
) -> "dict[str, SourceSide]":
    """For dev and test. Model 1's tables are left in `folder`."""
    from rescoring.features.chosen import SourceSide
    from rescoring.features.sources import read_sources, trained_lexicon
    from rescoring.lexicon import write_lexicon
    from rescoring.steps.run_folder import LEXICON

    sentences = {
        part: read_sources(getattr(config, part).source, nbest.ids)
        for part, nbest in comparison.lists.items()
    }
    lexicon = None
    if scoring.needs_lexicon:
        lexicon = trained_lexicon(config.train.source, config.train.target or config.train.text, scoring)
        write_lexicon(lexicon, folder / LEXICON)
    return {part: SourceSide(sources, lexicon) for part, sources in sentences.items()}


def _settings(config: Config) -> dict[str, str]:
    """What a reader needs in order to compare the report's figures with others."""
    keys: tuple[str, ...] = (
        "test.nbest",
        "test.refs",
        "dev.nbest",
        "dev.refs",
        "train.text",
        "replace",
        "members",
        *(field.name for field in fields(UnitKeys) + fields(ReadingKeys)),
    )
    if config.features:
        keys += ("features", "posterior_scale")
    keys += _SOURCE_KEYS + tuple(field.name for field in fields(TuningKeys))
    values = {key: attrgetter(key)(config) for key in (*keys, "seed")}
    usual = asdict(Recipe.preset("default"))
    values |= {
        f"ensemble.{key}": str(value) for key, value in asdict(config.ensemble).items() if value != usual[key]
    }
    return {
        key: ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        for key, value in values.items()
        if value is not None and value is not False
    }


def _infos(
    config: Config, models: "list[SentenceScorer]", notes: list[str], folder: Path
) -> "list[ModelInfo]":
    from rescoring.report.page import ModelInfo
    from rescoring.steps.run_folder import OWN_MODELS

    own = [(str(config.out / name), folder / name) for name in OWN_MODELS[: len(models)]]
    places = [(str(path), path) for path in config.model] if config.model else own
    return [
        ModelInfo.of(*place, model, note) for place, model, note in zip(places, models, notes, strict=True)
    ]


def _show(outcome: "Outcome", metrics: "list[Metric]") -> None:
    from rescoring.metrics import comparison_table
    from rescoring.report.results import CONTROL, label_of

    for part, judged in outcome.parts.items():
        (_, *header), rows = judged.table(metrics)
        print_table([part, *header], rows)
        print()
    for number, (system, gains) in enumerate(judged.gains.items()):
        (_, *header), rows = comparison_table(gains, label_of(system), CONTROL)
        if number:
            print()
        print_table([part, *header], rows)
