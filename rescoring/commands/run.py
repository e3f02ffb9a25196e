"""Train or open a model, rescore the dev and test lists, tune on dev, rerank, and compare the results.

Example: cslm run train.text=train.en dev.nbest=dev.1000best dev.refs=dev.en \\
             test.nbest=test.1000best test.refs=test.en out=run
"""

from contextlib import ExitStack
from dataclasses import dataclass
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
    from rescoring.steps.compare import Results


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
    from rescoring.metrics import metric_named
    from rescoring.steps import run_folder
    from rescoring.steps.compare import Comparison
    from rescoring.steps.tune import Tuner

    target, *metrics = (
        metric_named(name, config.tokenize, config.ignore_case) for name in (config.metric, "bleu", "wer")
    )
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
        results = comparison.run(models, scoring, tuner, metrics, folder)
        run_folder.write_manifest(folder, config.model, scoring, results)
    _show(results)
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


def _show(results: "Results") -> None:
    columns = [(part, metric) for part, systems in results.items() for metric in systems["rescored"]]
    rows: list[tuple[str | float, ...]] = [
        (system, *(results[part][system][metric] for part, metric in columns)) for system in results["dev"]
    ]
    print_table(("", *(f"{part} {metric.upper()}" for part, metric in columns)), rows)
