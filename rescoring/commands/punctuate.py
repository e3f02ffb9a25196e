"""Add punctuation to a text, or its alternatives to lattices and confusion networks.

Example: cslm punctuate train.text=train.it tokenize=moses language=it input=heard.it out=marked.it
"""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import rescoring
from rescoring.commands.config import HearingKeys, SpellingKeys, called
from rescoring.commands.recase import RestoringKeys
from rescoring.figures import Figures

_log = logging.getLogger(__name__)


@dataclass
class Config(RestoringKeys, HearingKeys, SpellingKeys):
    input: Path
    networks: bool | None
    strong: str
    weak: str


def execute(config: Config) -> Figures:
    model = config.model_or_text()
    model = model if isinstance(model, list) else replace(model, units=model.units | config.units())
    figures = called(rescoring.punctuate, config, model=model, **config.hearing())
    _log.info("%s: %d sentences, with %d new marks", config.out, figures["sentences"], figures["marks"])
    return figures
