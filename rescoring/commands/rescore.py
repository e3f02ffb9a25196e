"""Add a model's score (CSLM0) and its count of unknown words (OOV0) to each line of a Moses n-best list.

cslm rescore nbest=test.1000best model=model out=test.rescored
"""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cslm.stopwatch import Stopwatch
from rescoring.commands.config import Common, Figures, Paths
from rescoring.commands.models import load_models

_log = logging.getLogger(__name__)


@dataclass
class Config(Common):
    nbest: Path
    model: Paths
    out: Path
    replace: str | None
    members: bool
    lowercase: bool


def execute(config: Config) -> Figures:
    watch = Stopwatch()
    from rescoring.features.language_models import Scoring, with_language_models
    from rescoring.features.rescore import rescore_windows, window_bytes
    from rescoring.nbest.moses import read_windows

    scoring = Scoring(config.replace, config.members, config.lowercase)
    add_features = partial(with_language_models, models=load_models(config.model, config), scoring=scoring)
    watch.lap("load")
    windows = read_windows(config.nbest, window_bytes(config.memory))
    done = rescore_windows(windows, add_features, config.out, watch)
    _log.info("%s: %d hypotheses, with %s", config.out, done.hypotheses, " ".join(done.features))
    return done._asdict() | {"seconds": watch.seconds}
