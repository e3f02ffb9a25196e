"""Trains one network with Lightning, from its checkpoint if it has one."""

import logging
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment

from cslm.errors import InputError
from cslm.runtime.compute import Compute
from cslm.training.checkpoints import Checkpoints, load_state, save_state
from cslm.training.module import NetworkModule

_SECONDS_BETWEEN_CHECKPOINTS = 60
_STEPS_BETWEEN_REPORTS = 20


class Diverged(InputError):
    """Training diverged. Its checkpoints are worthless, since resuming would only diverge again."""


@dataclass(eq=False)
class _ReportAndSave(Callback):
    """Between steps, this reports progress, saves now and then, and saves and stops when asked to."""

    checkpoint: Path
    progress: Callable[[float, str], None]
    stop: threading.Event
    last_saved: float = field(default_factory=time.monotonic)

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, number: int) -> None:
        if module.step % _STEPS_BETWEEN_REPORTS == 0:
            self.progress(module.step / module.most_steps, module.status)
        must_stop = self.stop.is_set()
        is_due = number == 0 or time.monotonic() > self.last_saved + _SECONDS_BETWEEN_CHECKPOINTS
        if trainer.global_step and (must_stop or is_due):
            save_state(module.snapshot(), self.checkpoint)
            self.last_saved = time.monotonic()
        if must_stop:
            raise InterruptedError


def fit_network(
    module: NetworkModule,
    checkpoints: Checkpoints,
    compute: Compute,
    progress: Callable[[float, str], None],
    stop: threading.Event,
) -> None:
    """Train a network to the end, and leave its best weights and its curve in `checkpoints.finished`.

    Args:
        module: The network, with its examples and its recipe.
        checkpoints: Training resumes from the `unfinished` file if that exists, and keeps it up to date.
        compute: The device to train on.
        progress: Is told the share of the training that is done, and a status line.
        stop: Once this is set, the next step saves a checkpoint and raises InterruptedError.
    """
    for library in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(library).setLevel(logging.ERROR)
    if checkpoints.unfinished.exists():
        module.resume(load_state(checkpoints.unfinished))
    recipe = module.recipe
    in_bf16 = _gains_from_bf16(module, compute) if recipe.precision == "auto" else recipe.precision == "bf16"
    # Under Slurm, Lightning would resume from any checkpoint in its folder, and take the job for its own.
    with tempfile.TemporaryDirectory() as empty_folder:
        Trainer(
            accelerator=compute.device.type,
            devices=1 if compute.on_cpu else [compute.device.index],
            precision="bf16-mixed" if in_bf16 else "32-true",
            max_epochs=recipe.epochs - max(0, len(module.curve) - 1),
            reload_dataloaders_every_n_epochs=1,  # a resumed epoch is shorter than the next
            # The initial weights are validated too, so that adapting a model never loses on dev.
            num_sanity_val_steps=0 if module.curve else -1,
            callbacks=[_ReportAndSave(checkpoints.unfinished, progress, stop)],
            plugins=[LightningEnvironment()],
            default_root_dir=empty_folder,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        ).fit(module)
    if module.has_diverged():
        raise Diverged(f"ensemble.learning_rate={recipe.learning_rate}: training diverged; lower the rate")
    save_state(module.finish(), checkpoints.finished)
    checkpoints.unfinished.unlink(missing_ok=True)
    progress(1, module.status)


def _gains_from_bf16(module: NetworkModule, compute: Compute) -> bool:
    """A CPU compiles a kernel for each shape of a bf16 product, and cuts or sources give too many shapes."""
    has_many_shapes = bool(module.network.shape.cuts or module.network.shape.source_words)
    return compute.has_fast_bfloat16 and not (compute.on_cpu and has_many_shapes)
