"""Train a translation system on a bitext, and tune it on dev.

Example: cslm build train.source=train.it train.target=train.en dev.source=dev.it dev.refs=dev.en out=system
"""

from dataclasses import dataclass
from pathlib import Path

import rescoring
from cslm.runtime.figures import Figures
from rescoring.cli.commands.rescore import BitextKeys
from rescoring.cli.commands.tune import TuningKeys
from rescoring.cli.config import Common, HearingKeys, Paths, called
from rescoring.cli.display import print_table
from rescoring.translation.recipe import SystemRecipe


@dataclass
class Train(BitextKeys):
    alignment: Paths
    tags: Paths


@dataclass
class Sentences:
    source: Path | None
    refs: Paths


@dataclass
class Dev(Sentences):
    source: Path


@dataclass
class Config(Common, SystemRecipe, TuningKeys, HearingKeys):
    train: Train
    added: Sentences
    dev: Dev
    second_dev: Sentences
    out: Path
    kind: str
    lm_text: Paths
    extra_tables: Paths
    extra_models: Paths
    word_maps: Paths
    lowercase_models: Paths
    ignore_undecoded: bool
    respell: bool
    allow_unknown: bool


def execute(config: Config) -> Figures:
    from rescoring.metrics.catalogue import metric_named

    figures = called(rescoring.build, config, **config.settings(), **config.hearing())
    label = metric_named(config.metric).label
    counts = {"training pairs": figures["pairs"], "skipped pairs": figures["skipped"]}
    counts |= {f"entries of {name}": count for name, count in figures["entries"].items()}
    scores = [
        (f"{label} on {part}", figures[part]["tuned"]) for part in ("dev", "second_dev") if part in figures
    ]
    print_table(("system", config.kind), [*((name, f"{count:,}") for name, count in counts.items()), *scores])
    return figures
