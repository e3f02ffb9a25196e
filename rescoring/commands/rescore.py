"""Add a model's score (CSLM0) and its count of unknown words (OOV0) to each line of a Moses n-best list.

Example: cslm rescore nbest=test.1000best model=model out=test.rescored
"""

import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import rescoring
from cslm.cores import available_cores
from cslm.processes import in_processes
from cslm.stopwatch import Stopwatch
from cslm.workplace import Shard
from rescoring.commands.config import Common, Figures, Paths, ShardKeys
from rescoring.commands.models import load_models

_log = logging.getLogger(__name__)


@dataclass
class ScoringKeys:
    replace: str | None
    members: bool
    lowercase: bool


@dataclass
class Config(Common, ScoringKeys, ShardKeys):
    nbest: Path
    model: Paths
    out: Path


def execute(config: Config) -> Figures | None:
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


def _whole(config: Config) -> Figures:
    watch = Stopwatch()
    figures = rescoring.rescore(
        config.nbest,
        watch.timed("load", load_models)(config.model, config),
        config.out,
        replace=config.replace,
        members=config.members,
        lowercase=config.lowercase,
        memory=config.memory,
    )
    return figures | {"seconds": watch.seconds | figures["seconds"]}


def _shard(config: Config, shard: Shard, _: object = None) -> Figures | None:
    from rescoring.features.language_models import Scoring
    from rescoring.steps.rescore import rescore_shard

    scoring = Scoring(config.replace, config.members, config.lowercase)
    load = partial(load_models, config.model, config)
    return rescore_shard(
        config.nbest, config.model, config.out, shard, load, scoring, config.memory, config.precision
    )


def _on_each_device(config: Config) -> Figures | None:
    count = len(config.device)
    threads = max(1, (config.threads or available_cores()) // count)
    share = replace(config, threads=threads, memory=max(1, config.memory // count))
    calls = [
        partial(_shard, replace(share, device=[device]), Shard(index, count))
        for index, device in enumerate(config.device)
    ]
    return next(filter(None, in_processes(calls)), None)
