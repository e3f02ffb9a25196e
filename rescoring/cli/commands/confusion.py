"""Turn lattices or n-best lists into confusion networks; find their consensus and graph error rates.

Example: cslm confusion input=test.plf out=test.cn consensus=test.best refs=test.es
"""

import logging
from dataclasses import dataclass
from pathlib import Path

import rescoring
from cslm.errors import InputError
from cslm.runtime.figures import Figures
from rescoring.cli.commands.evaluate import ComparingKeys, TranscriptKeys, comparing_keys
from rescoring.cli.config import Common, HearingKeys, Paths, called
from rescoring.cli.display import beside, print_table

_log = logging.getLogger(__name__)


@dataclass
class Config(Common, HearingKeys, ComparingKeys, TranscriptKeys):
    input: Path
    out: Path | None
    consensus: Path | None
    refs: Paths
    join_subwords: bool | None
    unescape: bool | None
    ignore_undecoded: bool
    check_references: bool


def execute(config: Config) -> Figures:
    if not (config.out or config.consensus or config.refs):
        raise InputError("confusion needs out=, consensus= or refs=; see `cslm confusion --help`")
    figures = called(rescoring.confusion, config, **config.hearing(), **comparing_keys(config))
    _log.info("%(sentences)d networks, with %(columns)d columns and %(entries)d entries", figures)
    if config.refs:
        with beside([config.out, config.consensus]):
            rows = [(name.replace("_", " "), rate) for name, rate in figures["error_rates"].items()]
            print_table(("nearest path of", "% errors"), rows)
    return figures
