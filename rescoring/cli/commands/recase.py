"""Restore the case of a text, with a language model that keeps it.

Example: cslm recase train.text=train.en tokenize=moses text=test.lower out=test.cased
"""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import rescoring
from cslm.runtime.figures import Figures
from rescoring.cli.config import ModelKeys, Paths, called
from rescoring.cli.models import load_word_model

if TYPE_CHECKING:
    from cslm.mixture.model import LanguageModel

_log = logging.getLogger(__name__)


@dataclass
class Train:
    text: Paths


@dataclass
class RestoringKeys(ModelKeys):
    model: Path | None
    train: Train
    order: int
    tokenize: str | None
    language: str
    respell: bool
    out: Path

    def opened_model(self) -> "LanguageModel | None":
        return load_word_model(self.model, self) if self.model else None


@dataclass
class Config(RestoringKeys):
    text: Path
    ids: bool | None


def execute(config: Config) -> Figures:
    figures = called(rescoring.recase, config, model=config.opened_model())
    _log.info("%s: %d sentences, with %d words changed", config.out, figures["sentences"], figures["changed"])
    return figures
