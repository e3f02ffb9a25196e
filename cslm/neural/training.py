"""Trains the members of an ensemble with Lightning, independently and side by side."""

import logging
import tempfile
import threading
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import as_completed
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import EarlyStopping
from pytorch_lightning.plugins.environments import LightningEnvironment

from cslm.compute import Compute, torch_workers
from cslm.errors import InputError
from cslm.neural.lesson import Lesson
from cslm.recipe import Recipe

Progress = Callable[[str, float, str], None]  # a member's name, the share of its training done, a status


class _Watch(Callback):
    """Reports a member's progress, and ends its training when another has failed or the user interrupts."""

    def __init__(self, name: str, progress: Progress, abandoned: threading.Event) -> None:
        self._name, self._progress, self._abandoned = name, progress, abandoned

    def on_train_batch_end(self, trainer: Trainer, lesson: Any, *_: Any) -> None:
        if self._abandoned.is_set():
            raise InterruptedError
        if trainer.global_step % 20 == 0:
            self._report(trainer.global_step / trainer.estimated_stepping_batches, lesson)

    def on_fit_end(self, trainer: Trainer, lesson: Any) -> None:
        self._report(1, lesson)

    def _report(self, done: float, lesson: Lesson) -> None:
        best = min(epoch.dev_perplexity for epoch in lesson.curve)
        done = done if done == 1 and len(lesson.curve) > 1 else min(done, 0.999)
        self._progress(self._name, done, f"epoch {lesson.curve[-1].epoch}, dev perplexity {best:.2f}")


def train_members(
    lessons: Mapping[str, Lesson], recipe: Recipe, compute: Compute, progress: Progress
) -> None:
    """Leave each lesson's network with its best weights.

    Small products scale badly across cores, so each core takes a member. Those left over share all the cores.
    """
    for library in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(library).setLevel(logging.ERROR)
    names = sorted(lessons, key=lambda name: -lessons[name].network.shape.projection)
    workers = min(compute.threads, len(names)) if compute.on_cpu else 1
    in_full_rounds = len(names) - len(names) % workers
    abandoned = threading.Event()

    def fit(name: str) -> None:
        _fit(lessons[name], recipe, compute, _Watch(name, progress, abandoned))

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")  # advice for coders
        for group in filter(None, (names[:in_full_rounds], names[in_full_rounds:])):
            size = min(workers, len(group))
            with torch_workers(size, compute.threads // size) as pool:
                try:
                    for job in as_completed([pool.submit(fit, name) for name in group]):
                        job.result()
                except BaseException:
                    abandoned.set()
                    raise


def _fit(lesson: Lesson, recipe: Recipe, compute: Compute, watch: _Watch) -> None:
    halved = compute.has_fast_bfloat16 if recipe.precision == "auto" else recipe.precision == "bf16"
    # Under Slurm, Lightning would resume from any checkpoint in its folder, and take the job for its own.
    with tempfile.TemporaryDirectory() as empty_folder:
        trainer = Trainer(
            accelerator=compute.device.type,
            devices=1 if compute.on_cpu else [compute.device.index],
            precision="bf16-mixed" if halved else "32-true",
            max_epochs=recipe.epochs,
            callbacks=[watch, EarlyStopping("dev_perplexity", patience=recipe.patience)],
            plugins=[LightningEnvironment()],
            default_root_dir=empty_folder,
            num_sanity_val_steps=-1,  # the starting weights compete too, so adapting never loses on dev
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        trainer.fit(lesson)
    if lesson.has_diverged():
        raise InputError(f"ensemble.learning_rate={recipe.learning_rate}: training diverged; lower the rate")
    lesson.finish()
