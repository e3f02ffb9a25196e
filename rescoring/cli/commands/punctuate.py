"""Add punctuation to a text, or its alternatives to lattices and confusion networks.

Example: cslm punctuate train.text=train.it tokenize=moses language=it input=heard.it out=marked.it
"""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import rescoring
from cslm.errors import InputError
from cslm.runtime.figures import Figures
from rescoring.cli.commands.recase import RestoringKeys
from rescoring.cli.config import HearingKeys, SpellingKeys, called

_log = logging.getLogger(__name__)


@dataclass
class Config(RestoringKeys, HearingKeys, SpellingKeys):
    input: Path
    networks: bool | None
    strong: str
    weak: str


def execute(config: Config) -> Figures:
    model, units = config.opened_model(), config.units()
    if model:
        model = replace(model, units=model.units | units)
    elif units.keys:
        raise InputError(f"{units.keys[0]} fits the text to a model=, and there is none; leave it out")
    figures = called(rescoring.punctuate, config, model=model, **config.hearing())
    _log.info("%s: %d sentences, with %d new marks", config.out, figures["sentences"], figures["marks"])
    return figures
