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
from rescoring.commands.config import Figures, Paths
from rescoring.commands.display import print_table
from rescoring.commands.models import load_models
from rescoring.commands.rescore import ScoringKeys
from rescoring.commands.train import TrainingKeys, trained
from rescoring.commands.tune import TuningKeys

if TYPE_CHECKING:
    from cslm.model import LanguageModel
    from rescoring.metrics import Metric
    from rescoring.report.page import ModelInfo
    from rescoring.steps.compare import Outcome

_PAGE = "report.html"


@dataclass
class Lists:
    nbest: Path
    refs: Paths


@dataclass
class Dev(Lists):
    text: Paths


@dataclass
class Config(TrainingKeys, ScoringKeys, TuningKeys):
    model: Paths
    dev: Dev
    test: Lists
    out: Path


def execute(config: Config) -> Figures:
    _check_source_of_model(config)
    from cslm.files import output_folder
    from rescoring.features.language_models import Scoring
    from rescoring.metrics import all_metrics, metric_named
    from rescoring.report.page import Report
    from rescoring.steps import run_folder
    from rescoring.steps.compare import Comparison
    from rescoring.steps.tune import Tuner

    conventions = config.tokenize, config.ignore_case, config.ignore_punctuation
    target, metrics = metric_named(config.metric, *conventions), all_metrics(*conventions)
    tuner = Tuner(target, config.method, config.restarts, config.seed, config.threads)
    scoring = Scoring(config.replace, config.members, config.lowercase)
    with ExitStack() as training, output_folder(config.out, run_folder.holds_only_a_run) as folder:
        comparison = Comparison.read(config.dev.nbest, config.dev.refs, config.test.nbest, config.test.refs)
        scoring.check(comparison.lists["dev"], len(config.model or ()))
        if config.model:
            models = load_models(config.model, config)
        else:
            dev = config.dev.text or config.dev.refs
            model, _ = training.enter_context(trained(config, dev, folder / run_folder.MODEL, config.out))
            models = [model] if model else []
        outcome = comparison.run(models, scoring, tuner, metrics, folder)
        report = Report(
            _settings(config), metrics, target, outcome.parts, _infos(config, models, folder), outcome.weights
        )
        (folder / _PAGE).write_text(report.html(), "utf-8", errors="replace")
        results = {part: judged.figures() for part, judged in outcome.parts.items()}
        run_folder.write_manifest(folder, config.model, scoring, results)
    _show(outcome, metrics)
    return results


def _check_source_of_model(config: Config) -> None:
    training = {
        "train.text": config.train.text,
        "train.weights": config.train.weights,
        "dev.text": config.dev.text,
        "backoff": config.backoff,
        "init": config.init,
    }
    given = [key for key, value in training.items() if value is not None]
    if config.model and given:
        raise InputError(f"model= needs no training, so {given[0]}= would be ignored; give one or the other")
    if not config.model and not config.train.text:
        raise InputError("run needs train.text= or model=; see `cslm run --help`")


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

    places = [(str(path), path) for path in config.model or ()] or [(str(config.out / MODEL), folder / MODEL)]
    return [
        ModelInfo(*place, dict(zip(model.mixture.members, model.mixture.weights, strict=True)))
        for place, model in zip(places, models, strict=True)
    ]


def _show(outcome: "Outcome", metrics: "list[Metric]") -> None:
    from rescoring.metrics import comparison_table
    from rescoring.report.results import CONTROL, RESCORED

    for part, judged in outcome.parts.items():
        (_, *header), rows = judged.table(metrics)
        print_table([part, *header], rows)
        print()
    (_, *header), rows = comparison_table(judged.significance, RESCORED, CONTROL)
    print_table([part, *header], rows)
