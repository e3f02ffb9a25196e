"""Add a model's score (CSLM0), its count of unknown words (OOV0) and other features to an n-best list.

Example: cslm rescore nbest=test.1000best model=model out=test.rescored
"""

import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import rescoring
from cslm.disk.work_dir import UNMERGED, Shard
from cslm.errors import InputError
from cslm.runtime.figures import Figures
from cslm.runtime.processes import in_processes
from cslm.runtime.stopwatch import Stopwatch
from cslm.runtime.threads import available_cores
from rescoring.cli.config import ModelKeys, Paths, ReadingKeys, SentenceKeys, ShardKeys, UnitKeys, called
from rescoring.cli.models import load_models

if TYPE_CHECKING:
    from cslm.interfaces import SentenceScorer
    from rescoring.features.scoring import Scoring

Names = Annotated[Any, "names"]  # one or a list, for which OmegaConf has no type

_log = logging.getLogger(__name__)


@dataclass
class ScoringKeys(UnitKeys):
    replace: str | None
    members: bool
    features: Names
    posterior_scale: float

    def scoring(self) -> "Scoring":
        from rescoring.features.scoring import Scoring

        return Scoring(self.replace, self.members, self.units(), self.features, self.posterior_scale)


@dataclass
class BitextKeys:
    source: Paths
    target: Paths


@dataclass
class Config(ModelKeys, ScoringKeys, ReadingKeys, SentenceKeys, ShardKeys):
    nbest: Path
    model: Paths
    out: Path
    out_format: str | None
    manifest: Path | None
    source: Path | None
    train: BitextKeys


def execute(config: Config) -> Figures | None:
    if not config.model and not config.scoring().features:
        raise InputError("rescore needs model= or features=; see `cslm rescore --help`")
    if config.shard is not None or config.shards > 1:
        shard = Shard(config.shard or 0, config.shards)
        figures = _shard(replace(config, device=shard.share_of(config.device)), shard)
    elif len(config.device) > 1:
        figures = _on_each_device(config)
    else:
        figures = _whole(config)
    if figures:
        _log.info(
            "%s: %d hypotheses, with %s", config.out, figures["hypotheses"], " ".join(figures["features"])
        )
    return figures


def _models(config: Config) -> "list[SentenceScorer]":
    return load_models(config.model, config) if config.model else []  # which spares importing torch


def _whole(config: Config) -> Figures:
    watch = Stopwatch()
    figures = called(
        rescoring.rescore, config, model=watch.timed("load", _models)(config), **config.unit_keys()
    )
    return figures | {"seconds": watch.seconds | figures["seconds"]}


def _shard(config: Config, shard: Shard, _: object = None) -> Figures | None:
    from rescoring.jobs.rescore import SourceFiles, rescore_shard

    files = SourceFiles(config.source, config.train.source, config.train.target, config.ids)
    load = partial(_models, config)
    return rescore_shard(
        config.nbest,
        config.model or [],
        config.out,
        shard,
        load,
        config.scoring(),
        files,
        config.reading(config.manifest),
        config.out_format,
        config.memory,
        [config.precision, config.unknown_mass],
    )


def _on_each_device(config: Config) -> Figures:
    count = len(config.device)
    threads = max(1, (config.threads or available_cores()) // count)
    share = replace(config, threads=threads, memory=max(1, config.memory // count))
    calls = [
        partial(_shard, replace(share, device=[device]), Shard(index, count))
        for index, device in enumerate(config.device)
    ]
    for figures in filter(None, in_processes(calls)):
        return figures
    raise InputError(UNMERGED)
