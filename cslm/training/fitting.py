"""Trains one member with Lightning, from its checkpoint if it has one."""

import logging
import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment

from cslm.errors import InputError
from cslm.runtime.compute import Compute
from cslm.training.checkpoints import Checkpoints, load, save
from cslm.training.module import NetworkModule

Progress = Callable[[str, float, str], None]  # a member's name, the share of its training done, a status

_SECONDS_BETWEEN_CHECKPOINTS = 60
_STEPS_BETWEEN_REPORTS = 20


class Diverged(InputError):
    """Resuming would only diverge again."""


class _Watch(Callback):
    """Between steps: reports progress, saves now and then, and saves and stops when asked to."""

    def __init__(self, checkpoints: Checkpoints, progress: Progress, stop: threading.Event) -> None:
        self._checkpoints, self._progress, self._stop = checkpoints, progress, stop
        self._saved = time.monotonic()

    def on_train_batch_start(self, trainer: Trainer, lesson: Any, batch: Any, number: int) -> None:
        if lesson.step % _STEPS_BETWEEN_REPORTS == 0:
            self.report(lesson, lesson.step / lesson.most_steps)
        must_stop = self._stop.is_set()
        is_due = number == 0 or time.monotonic() > self._saved + _SECONDS_BETWEEN_CHECKPOINTS
        if trainer.global_step and (must_stop or is_due):
            save(lesson.snapshot(), self._checkpoints.unfinished)
            self._saved = time.monotonic()
        if must_stop:
            raise InterruptedError

    def report(self, lesson: NetworkModule, done: float) -> None:
        status = f"epoch {lesson.curve[-1].epoch} of {lesson.recipe.epochs}, "
        status += f"best dev perplexity {lesson.best.dev_perplexity:.2f}"
        self._progress(self._checkpoints.member, done, status)


def fit(
    lesson: NetworkModule,
    checkpoints: Checkpoints,
    compute: Compute,
    progress: Progress,
    stop: threading.Event,
) -> None:
    """Leave the best weights and the curve in `checkpoints.finished`."""
    for library in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(library).setLevel(logging.ERROR)
    if checkpoints.unfinished.exists():
        lesson.resume(load(checkpoints.unfinished))
    recipe, watch = lesson.recipe, _Watch(checkpoints, progress, stop)
    halved = _gains_from_bf16(lesson, compute) if recipe.precision == "auto" else recipe.precision == "bf16"
    # Under Slurm, Lightning would resume from any checkpoint in its folder, and take the job for its own.
    with tempfile.TemporaryDirectory() as empty_folder:
        Trainer(
            accelerator=compute.device.type,
            devices=1 if compute.on_cpu else [compute.device.index],
            precision="bf16-mixed" if halved else "32-true",
            max_epochs=recipe.epochs - max(0, len(lesson.curve) - 1),
            reload_dataloaders_every_n_epochs=1,  # a resumed epoch is shorter than the next
            # The starting weights compete too, so adapting never loses on dev.
            num_sanity_val_steps=0 if lesson.curve else -1,
            callbacks=[watch],
            plugins=[LightningEnvironment()],
            default_root_dir=empty_folder,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        ).fit(lesson)
    if lesson.has_diverged():
        raise Diverged(f"ensemble.learning_rate={recipe.learning_rate}: training diverged; lower the rate")
    save(lesson.finish(), checkpoints.finished)
    checkpoints.unfinished.unlink(missing_ok=True)
    watch.report(lesson, 1)


def _gains_from_bf16(lesson: NetworkModule, compute: Compute) -> bool:
    """On a CPU, each new shape of a bf16 product is compiled. Cuts and sources make too many."""
    has_many_shapes = bool(lesson.network.shape.cuts or lesson.network.shape.source_words)
    return compute.has_fast_bfloat16 and not (compute.on_cpu and has_many_shapes)
