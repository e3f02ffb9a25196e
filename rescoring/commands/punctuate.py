"""Add punctuation to a text, or its alternatives to lattices and confusion networks.

Example: cslm punctuate train.text=train.it tokenize=moses language=it input=heard.it out=marked.it
"""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import rescoring
from rescoring.commands.config import Figures, HearingKeys, SpellingKeys
from rescoring.commands.recase import RestoringKeys

_log = logging.getLogger(__name__)


@dataclass
class Config(RestoringKeys, HearingKeys, SpellingKeys):
    input: Path
    networks: bool | None
    strong: str
    weak: str


def execute(config: Config) -> Figures:
    model = config.model_or_text()
    figures = rescoring.punctuate(
        config.input,
        model if isinstance(model, list) else replace(model, units=model.units | config.units()),
        config.out,
        networks=config.networks,
        strong=config.strong,
        weak=config.weak,
        order=config.order,
        tokenize=config.tokenize,
        language=config.language,
        **config.hearing(),
    )
    _log.info("%s: %d sentences, with %d new marks", config.out, figures["sentences"], figures["marks"])
    return figures
