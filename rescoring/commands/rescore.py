"""Add a model's score (CSLM0) and its count of unknown words (OOV0) to each line of a Moses n-best list.

Example: cslm rescore nbest=test.1000best model=model out=test.rescored
"""

import logging
from dataclasses import dataclass
from pathlib import Path

import rescoring
from cslm.stopwatch import Stopwatch
from rescoring.commands.config import Common, Figures, Paths
from rescoring.commands.models import load_models

_log = logging.getLogger(__name__)


@dataclass
class ScoringKeys:
    replace: str | None
    members: bool
    lowercase: bool


@dataclass
class Config(Common, ScoringKeys):
    nbest: Path
    model: Paths
    out: Path


def execute(config: Config) -> Figures:
    watch = Stopwatch()
    models = load_models(config.model, config)
    watch.lap("load")
    figures = rescoring.rescore(
        config.nbest,
        models,
        config.out,
        replace=config.replace,
        members=config.members,
        lowercase=config.lowercase,
        memory=config.memory,
    )
    _log.info("%s: %d hypotheses, with %s", config.out, figures["hypotheses"], " ".join(figures["features"]))
    return figures | {"seconds": watch.seconds | figures["seconds"]}
