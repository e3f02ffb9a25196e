"""Make a back-off model from those of Web 1T's n-gram counts that suit a text.

Example: cslm web_model counts=web1t text=train.words out=web.arpa.gz
"""

import logging
from dataclasses import dataclass
from pathlib import Path

import rescoring
from cslm.runtime.figures import Figures
from rescoring.cli.config import Common, Paths, SentenceKeys, called

_log = logging.getLogger(__name__)


@dataclass
class Config(Common, SentenceKeys):
    counts: Paths
    text: Paths
    out: Path
    order: int
    bigram_share: float
    lowercase: bool
    corpus: Path | None


def execute(config: Config) -> Figures:
    figures = called(rescoring.web_model, config)
    _log.info("%s: made from %d of the %d n-grams", config.out, figures["kept"], figures["lines"])
    return figures
