"""Add punctuation to a text, or its alternatives to lattices and confusion networks.

Example: cslm punctuate train.text=train.it tokenize=moses language=it input=heard.it out=marked.it
"""

import logging
from dataclasses import dataclass
from pathlib import Path

import rescoring
from rescoring.commands.config import Figures, HearingKeys
from rescoring.commands.recase import RestoringKeys

_log = logging.getLogger(__name__)


@dataclass
class Config(RestoringKeys, HearingKeys):
    input: Path
    networks: bool | None
    strong: str
    weak: str


def execute(config: Config) -> Figures:
    figures = rescoring.punctuate(
        config.input,
        config.model_or_text(),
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
