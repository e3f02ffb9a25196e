"""Training an ensemble, from text to a model folder."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from cslm.disk.files import FilePath
from cslm.disk.links import Origin
from cslm.disk.manifest import MODEL_MANIFEST
from cslm.disk.outputs import check_replaceable, scratch_folder
from cslm.disk.work_dir import WHOLE, Shard
from cslm.jobs.fine_tune import check_keys, fine_tuned
from cslm.jobs.job import Unfinished, job
from cslm.jobs.load import load
from cslm.jobs.options import TrainOptions
from cslm.jobs.perplexity import perplexity_figures
from cslm.mixture.model import LanguageModel
from cslm.runtime.figures import Figures
from cslm.text.bitexts import read_texts
from cslm.text.corpus import Corpus, read_corpora
from cslm.text.sentences import Text
from cslm.training.options import TrainingOptions

_log = logging.getLogger(__name__)


class TrainingTexts(NamedTuple):
    """What a model is trained on."""

    train: Sequence[Corpus]
    dev: Text


def _as_trained_elsewhere(options: TrainOptions, figures: Figures) -> Any:
    """The model that another rank has written, on the CPU, where it is in no one's way."""
    model: Any = load(options.out, device="cpu", memory=options.memory, unknown_mass=options.unknown_mass)
    if isinstance(model, LanguageModel):
        return replace(model, figures=figures)
    model.figures = figures
    return model


@job(TrainOptions, _as_trained_elsewhere)
def train(options: TrainOptions) -> LanguageModel | Unfinished:
    """Train an ensemble on tokenised text, and save it as the folder `out`.

    After an interruption, the same call resumes. The model records switches such as `lowercase`, and applies
    them to all that it scores. `progress(member, share_done, status)` is called from worker threads.
    If `init` names a Hugging Face model, that is fine-tuned instead.

    Returns the model, whose `figures` hold its perplexity on dev. A shard that is not the last returns None.
    """
    check_keys(options)
    if options.fine_tunes:
        return fine_tuned(options)
    start, shard = time.perf_counter(), options.own_shard
    check_replaceable(options.out, MODEL_MANIFEST.lists_all_of)  # before a long text is read
    # Where locks hold only within a node, a shard would take another's folder for a killed job's.
    beside = options.out if shard == WHOLE else f"{Path(options.out).resolve()}.shard{shard.index}"
    with scratch_folder(beside) as folder:
        texts = TrainingTexts(
            read_corpora(options.train_text, folder, options.train_source, options.ids),
            Text.join(read_texts(options.dev_text, options.dev_source, options.ids)),
        )
        with trained(options, texts, options.out, options.out, shard) as model:
            seconds = time.perf_counter() - start
    if model is None:
        _log.info(
            "%s: shard %d is done; the last of the %d will write it", options.out, shard.index, shard.count
        )
        return None
    return replace(model, origin=Origin(options.out), figures=model.figures | {"seconds": {"train": seconds}})


@contextmanager
def trained(
    options: TrainingOptions, texts: TrainingTexts, out: FilePath, beside: FilePath, shard: Shard = WHOLE
) -> Iterator[LanguageModel | None]:
    """Train a model and save it. Its checkpoints are kept until the `with` block succeeds.

    Args:
        options: How to train, and how the model should then score.
        texts: What to train on.
        out: The model folder to write.
        beside: The hidden folder of checkpoints, and any folder of logs, is made next to this path.
        shard: Which of the networks this call trains.

    Yields:
        The model, with its figures on dev; or None while other shards are unfinished.
    """
    check_replaceable(out, MODEL_MANIFEST.lists_all_of)
    from cslm.runtime.compute import Compute  # torch and Lightning take seconds to import
    from cslm.training.ensemble import Training
    from cslm.training.loggers import training_log

    # Each GPU is tried by the process that trains on it, since one in exclusive mode admits no other.
    devices = [
        Compute.choose(device, options.threads, precision=options.precision, fused=options.fused, probe=False)
        for device in shard.share_of(options.devices)
    ]
    training = Training(texts.train, texts.dev, options)
    part = "" if shard == WHOLE else f"shard_{shard.index}"
    with (
        training.work_dir(beside) as work,
        training_log(options.logger, Path(beside), part, Path(out).name) as log,
    ):
        training.fit(work, shard, devices, log)
        if shard != WHOLE and not training.claim_merge(work):
            yield None
            return
        model = training.merge(work, out, devices[0])
        share = model.unknown_log_share if options.unknown_mass == "share" else 0.0
        model = replace(model, memory=options.memory, unknown_log_share=share)
        figures = perplexity_figures(model, training.dev)
        log.mixture(figures["mixture"]["without_unknown"])
        yield replace(model, figures=figures)
        work.discard()
