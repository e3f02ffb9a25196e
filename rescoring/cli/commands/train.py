"""Train a back-off model and seven networks on tokenised text, and mix them with weights from dev.

Example: cslm train train.text=train.en dev.text=dev.en out=model
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cslm.disk.manifest import MODEL_MANIFEST
from cslm.disk.outputs import check_replaceable
from cslm.disk.work_dir import WHOLE, Shard
from cslm.runtime.figures import Figures
from cslm.training.recipe import Recipe
from rescoring.cli.commands.perplexity import show_perplexity
from rescoring.cli.config import ModelKeys, Paths, SentenceKeys, ShardKeys, UnitKeys
from rescoring.cli.display import training_progress

if TYPE_CHECKING:
    from cslm.mixture.model import LanguageModel
    from cslm.text.sentences import Text

_log = logging.getLogger(__name__)


@dataclass
class Corpora:
    text: Paths
    source: Paths
    weights: list[float] | None


@dataclass
class Dev:
    text: Paths
    source: Paths


@dataclass
class TrainingKeys(ModelKeys, UnitKeys, SentenceKeys):
    train: Corpora
    ensemble: Recipe
    backoff: Path | None
    init: Path | None
    keep_references: bool


@dataclass
class Config(TrainingKeys, ShardKeys):
    dev: Dev
    out: Path


class Trained(NamedTuple):
    model: "LanguageModel"
    dev: "Text"  # in the model's own words


def execute(config: Config) -> Figures | None:
    start, shard = time.perf_counter(), Shard(config.shard or 0, config.shards)
    from cslm.text.bitexts import read_texts
    from cslm.text.sentences import Text

    texts = read_texts(config.train.text, config.train.source, config.ids)
    dev = Text.join(read_texts(config.dev.text, config.dev.source, config.ids))
    with trained(config, texts, dev, config.out, config.out, shard) as result:
        seconds = time.perf_counter() - start
    if result is None:
        _log.info(
            "%s: shard %d is done; the last of the %d will write it", config.out, shard.index, shard.count
        )
        return None
    return show_perplexity(result.model.without_units, result.dev) | {"seconds": {"train": seconds}}


@contextmanager
def trained(
    config: TrainingKeys, texts: "list[Text]", dev: "Text", out: Path, beside: Path, shard: Shard = WHOLE
) -> Iterator[Trained | None]:
    """The model, unless other shards are unfinished. Training can resume until the block ends."""
    check_replaceable(out, MODEL_MANIFEST.lists_all_of)
    from cslm.runtime.compute import Compute
    from cslm.training.ensemble import Training

    choose = partial(Compute.choose, threads=config.threads, precision=config.precision, fused=config.fused)
    devices = list(map(choose, shard.share_of(config.device)))
    training = Training(
        texts,
        dev,
        config.ensemble,
        config.train.weights,
        config.backoff,
        config.init,
        config.seed,
        config.units(),
        config.keep_references,
    )
    with training.workplace(beside) as work:
        with training_progress() as progress:
            training.teach(work, shard, devices, progress)
        if shard == WHOLE or training.is_ours_to_finish(work):
            model = training.finish(work, out, devices[0])
            share = model.unknown_log_share if config.unknown_mass == "share" else 0.0
            yield Trained(replace(model, memory=config.memory, unknown_log_share=share), training.dev)
        else:
            yield None
