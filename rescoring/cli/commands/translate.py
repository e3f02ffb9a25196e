"""Translate text, lattices or networks with a system or a moses.ini, into readable lines or n-best lists.

Example: cslm translate system=system source=test.it out=test.en
"""

import logging
from dataclasses import dataclass, fields, replace
from pathlib import Path

from cslm.disk.work_dir import Shard
from cslm.runtime.figures import Figures
from rescoring.cli.config import HearingKeys, ModelKeys, Paths, ShardKeys, SpellingKeys, called
from rescoring.cli.models import load_word_model
from rescoring.translation.limits import Limits

_log = logging.getLogger(__name__)


@dataclass
class Config(ModelKeys, ShardKeys, HearingKeys, SpellingKeys):
    system: Path
    source: Path
    out: Path
    model: Paths
    hypotheses: int | None
    distinct: bool
    weights: Path | None
    stack: int | None
    table_limit: int | None
    distortion_limit: int | None
    jump_limit: int | None
    recase: bool
    case_model: Path | None
    respell: bool


def execute(config: Config) -> Figures | None:
    from cslm.mixture.model import LanguageModel
    from rescoring.jobs.translate import Translation
    from rescoring.speech.reading import LatticeOptions

    limits = {field.name: getattr(config, field.name) for field in fields(Limits)}
    hearing = called(LatticeOptions, config)
    job = called(
        Translation, config, models=config.model or [], units=config.units(), limits=limits, hearing=hearing
    )
    shard = Shard(config.shard or 0, config.shards)

    def load(path: Path) -> LanguageModel:
        return load_word_model(path, replace(config, device=shard.share_of(config.device)))

    figures: Figures | None
    if config.shards > 1:
        figures = job.write_shard(config.out, shard, load, config.threads)
    else:
        figures = job.write(config.out, load, config.threads)
    if figures:
        _log.info(
            "%s: %d sentences, with %d unknown words",
            config.out,
            figures["sentences"],
            figures["unknown_words"],
        )
    return figures
