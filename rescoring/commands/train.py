"""Train a back-off model and seven networks on tokenised text, and mix them with weights from dev.

Example: cslm train train.text=train.en dev.text=dev.en out=model
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from cslm.recipe import Recipe
from cslm.stopwatch import Stopwatch
from rescoring.commands.config import Common, Figures, Paths
from rescoring.commands.display import training_progress
from rescoring.commands.perplexity import show_perplexity

if TYPE_CHECKING:
    from cslm.model import LanguageModel


@dataclass
class Corpora:
    text: Paths
    weights: list[float] | None


@dataclass
class Dev:
    text: Paths


@dataclass
class Training(Common):
    train: Corpora
    ensemble: Recipe
    backoff: Path | None
    init: Path | None


@dataclass
class Config(Training):
    dev: Dev
    out: Path


def execute(config: Config) -> Figures:
    watch = Stopwatch()
    model = train_model(config, config.dev.text, config.out)
    watch.lap("train")

    from cslm.text import Text

    return show_perplexity(model, Text.read(*config.dev.text)) | {"seconds": watch.seconds}


def train_model(config: Training, dev: list[Path], out: Path) -> "LanguageModel":
    from cslm.ensemble import train

    with training_progress() as progress:
        model = train(
            config.train.text,
            dev,
            out,
            ensemble=config.ensemble,
            weights=config.train.weights,
            backoff=config.backoff,
            init=config.init,
            device=config.device,
            threads=config.threads,
            seed=config.seed,
            progress=progress,
        )
    return replace(model, memory=config.memory)
