"""Write the best hypothesis of each sentence: by tuned weights, by a finished run, or by the first pass.

Example: cslm rerank nbest=test.rescored weights=weights.json out=test.best
"""

import logging
from dataclasses import dataclass
from pathlib import Path

import rescoring
from cslm.errors import InputError
from rescoring.commands.config import Common, Figures
from rescoring.commands.models import load_models

_log = logging.getLogger(__name__)


@dataclass
class Config(Common):
    nbest: Path
    out: Path
    weights: Path | None
    run: Path | None


def execute(config: Config) -> Figures:
    if config.run is None:
        figures = rescoring.rerank(config.nbest, config.out, weights=config.weights, memory=config.memory)
    elif config.weights is None:
        figures = _apply_run(config.run, config)
    else:
        raise InputError("give weights= or run=, not both: a run has its own weights")
    _log.info(
        "%s: %d sentences, %d changed from the first pass",
        config.out,
        figures["sentences"],
        figures["changed"],
    )
    return figures


def _apply_run(folder: Path, config: Config) -> Figures:
    from rescoring.steps.rerank import rerank_by
    from rescoring.steps.run_folder import read_run

    run = read_run(folder)
    return rerank_by(run.ranking(load_models(run.models, config)), config.nbest, config.out, config.memory)
