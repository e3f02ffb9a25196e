"""Train or open a model, rescore the dev and test lists, tune on dev, rerank, and compare the results.

Example: cslm run train.text=train.en dev.nbest=dev.1000best dev.refs=dev.en \\
             test.nbest=test.1000best test.refs=test.en out=run
"""

from contextlib import ExitStack
from dataclasses import dataclass, fields
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from cslm.errors import InputError
from cslm.recipe import Recipe
from rescoring.commands.config import Figures, Paths
from rescoring.commands.display import print_table
from rescoring.commands.models import load_models
from rescoring.commands.rescore import BitextKeys, ScoringKeys
from rescoring.commands.train import Corpora, TrainingKeys, trained
from rescoring.commands.tune import TuningKeys

if TYPE_CHECKING:
    from cslm.model import LanguageModel
    from cslm.text import Text
    from rescoring.features.chosen import SourceSide
    from rescoring.features.scoring import Scoring
    from rescoring.metrics import Metric
    from rescoring.report.page import ModelInfo
    from rescoring.steps.compare import Comparison, Outcome

_SOURCE_KEYS = ("train.source", "train.target", "dev.source", "test.source")


@dataclass
class Train(Corpora, BitextKeys):
    pass


@dataclass
class Lists:
    nbest: Path
    refs: Paths
    source: Path | None


@dataclass
class Dev(Lists):
    text: Paths


@dataclass
class Config(TrainingKeys, ScoringKeys, TuningKeys):
    train: Train
    model: Paths
    dev: Dev
    test: Lists
    out: Path


def execute(config: Config) -> Figures:
    scoring = config.scoring()
    _check_source_of_model(config, scoring)
    _check_sources(config, scoring)
    from cslm.files import output_folder
    from rescoring.metrics import all_metrics, metric_named
    from rescoring.report.page import Report
    from rescoring.steps import run_folder
    from rescoring.steps.compare import Comparison
    from rescoring.steps.tune import Tuner

    conventions = config.tokenize, config.ignore_case, config.ignore_punctuation
    target, metrics = metric_named(config.metric, *conventions), all_metrics(*conventions)
    tuner = Tuner(target, config.method, config.restarts, config.seed, config.threads, config.stabilise)
    with ExitStack() as training, output_folder(config.out, run_folder.holds_only_a_run) as folder:
        comparison = Comparison.read(config.dev.nbest, config.dev.refs, config.test.nbest, config.test.refs)
        scoring.check(comparison.lists["dev"], len(config.model) if config.model else bool(config.train.text))
        sources = _source_sides(config, scoring, comparison, folder) if scoring.needs_source else {}
        models = []
        if config.model:
            models = load_models(config.model, config)
        elif config.train.text:
            *texts, dev = _training_texts(config, comparison)
            model = training.enter_context(trained(config, texts, dev, folder / run_folder.MODEL, config.out))
            models = [model] if model else []
        outcome = comparison.run(models, scoring, sources, tuner, metrics, folder)
        report = Report(
            _settings(config), metrics, target, outcome.parts, _infos(config, models, folder), outcome.weights
        )
        results = run_folder.finish(folder, config.model, scoring, report)
    _show(outcome, metrics)
    return results


def _check_source_of_model(config: Config, scoring: "Scoring") -> None:
    training = {
        "train.text": config.train.text,
        "train.weights": config.train.weights,
        "dev.text": config.dev.text,
        "backoff": config.backoff,
        "init": config.init,
        "ensemble": None if config.ensemble == Recipe.preset("default") else config.ensemble,
    }
    if scoring.needs_source and not config.train.target:
        del training["train.text"]  # it is the bitext's target side
    given = [key for key, value in training.items() if value is not None]
    if config.model and given:
        raise InputError(f"model= needs no training, so {given[0]}= would be ignored; give one or the other")
    if not config.model and not config.train.text and (given or not scoring.features):
        alternative = "" if scoring.features else ", or features="
        raise InputError(f"run needs train.text= or model={alternative}; see `cslm run --help`")


def _training_texts(config: Config, comparison: "Comparison") -> "list[Text]":
    """Each corpus, and then dev, in the case in which the hypotheses will be scored."""
    from cslm.text import Text

    references = comparison.references["dev"].texts  # without their sentence names, if they had any
    dev = Text.read(*config.dev.text) if config.dev.text else Text.of(references).without_blanks()
    texts = [*map(Text.read, config.train.text), dev]
    return [text.respelled(str.lower) for text in texts] if config.lowercase else texts


def _check_sources(config: Config, scoring: "Scoring") -> None:
    from rescoring.features.sources import check_source_keys

    keys = {key: attrgetter(key)(config) for key in _SOURCE_KEYS}
    if scoring.needs_source and config.train.text:
        del keys["train.target"]
    check_source_keys(scoring, keys)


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
        "lowercase",
    )
    if config.features:
        keys += ("features", "posterior_scale", *_SOURCE_KEYS)
    keys += tuple(field.name for field in fields(TuningKeys))
    values = {key: attrgetter(key)(config) for key in (*keys, "seed")}
    return {
        key: ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        for key, value in values.items()
        if value is not None and value is not False
    }


def _infos(config: Config, models: "list[LanguageModel]", folder: Path) -> "list[ModelInfo]":
    from rescoring.report.page import ModelInfo
    from rescoring.steps.run_folder import MODEL

    places = [(str(path), path) for path in config.model or ()]
    if models and not places:
        places = [(str(config.out / MODEL), folder / MODEL)]
    return [ModelInfo.of(*place, model) for place, model in zip(places, models, strict=True)]


def _show(outcome: "Outcome", metrics: "list[Metric]") -> None:
    from rescoring.metrics import comparison_table
    from rescoring.report.results import CONTROL, RESCORED

    for part, judged in outcome.parts.items():
        (_, *header), rows = judged.table(metrics)
        print_table([part, *header], rows)
        print()
    (_, *header), rows = comparison_table(judged.significance, RESCORED, CONTROL)
    print_table([part, *header], rows)
