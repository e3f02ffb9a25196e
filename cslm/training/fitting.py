"""Runs Lightning's trainer on one network or one stack of them, and keeps their checkpoints up to date."""

import logging
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment

from cslm.runtime.processes import Relay
from cslm.training.curves import Epoch
from cslm.training.module import MembersModule
from cslm.training.options import Progress

_SECONDS_BETWEEN_CHECKPOINTS = 60
_MOST_SHARE_SAVING = 0.1  # of the time; a pretrained model's checkpoint may have many gigabytes
_STEPS_BETWEEN_REPORTS = 20


def _ignore(*_: object) -> None:
    pass


class Listeners(NamedTuple):
    """Who is told how training goes. They are called in the job's own process, from worker threads."""

    progress: Progress = _ignore
    curve: Callable[[str, list[Epoch]], None] = _ignore  # takes a member's name, and all its epochs so far

    @classmethod
    def through(cls, relay: Relay) -> Self:
        """Listeners for a worker, whose `relay` leads to the `receive` of the real ones."""
        return cls(*(partial(relay, listener) for listener in cls._fields))

    def receive(self, listener: str, *arguments: Any) -> None:
        """Pass on what a worker told the listener of this name."""
        getattr(self, listener)(*arguments)


@dataclass(eq=False)
class _ReportAndSave(Callback):
    """Between steps, this reports progress, saves now and then, and saves and stops when asked to."""

    listeners: Listeners
    stop: threading.Event
    first_step: int
    last_saved: float = field(default_factory=time.monotonic)
    seconds_saving: float = 0.0  # for the last checkpoint

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, number: int) -> None:
        if module.step % _STEPS_BETWEEN_REPORTS == 0:
            for member in module.members:
                self.listeners.progress(member.name, member.share_done, member.status)
        must_stop = self.stop.is_set()
        now, pause = time.monotonic(), self.seconds_saving / _MOST_SHARE_SAVING
        is_due = now > self.last_saved + max(_SECONDS_BETWEEN_CHECKPOINTS, pause)
        if module.step > self.first_step and (
            must_stop or is_due or (number == 0 and module.saves_each_epoch)
        ):
            for place, member in enumerate(module.members):
                member.save(module.state_of(place))
            self.last_saved = time.monotonic()
            self.seconds_saving = self.last_saved - now
        if must_stop:
            raise InterruptedError

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        for member in module.members:
            self.listeners.curve(member.name, member.curve)


def fit_network(module: MembersModule, listeners: Listeners, stop: threading.Event) -> None:
    """Train until one of the members is finished. Those that are leave their results; the rest, checkpoints.

    Args:
        module: One network or a stack of them. It cannot be used afterwards.
        listeners: They are told of each member's progress and epochs.
        stop: Once this is set, the next step saves checkpoints and raises InterruptedError.
    """
    for library in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(library).setLevel(logging.ERROR)
    curve = module.members[0].curve
    settings: dict[str, Any] = {"plugins": [LightningEnvironment()], **module.trainer_settings()}
    try:
        # Under Slurm, Lightning would resume from any checkpoint in its folder, and take the job for its own.
        with tempfile.TemporaryDirectory() as empty_folder:
            Trainer(
                **settings,
                max_epochs=module.recipe.epochs - max(0, len(curve) - 1),
                reload_dataloaders_every_n_epochs=1,  # a resumed epoch is shorter than the next
                # The initial weights are validated too, so that adapting a model never loses on dev.
                num_sanity_val_steps=0 if curve else -1,
                callbacks=[_ReportAndSave(listeners, stop, module.step)],
                default_root_dir=empty_folder,
                logger=False,  # many trainers may run at once, so the job itself feeds the user's loggers
                enable_checkpointing=False,
                enable_progress_bar=False,
                enable_model_summary=False,
            ).fit(module)
        for place, member in enumerate(module.members):
            if member.is_finished:
                member.finish()
                listeners.progress(member.name, 1, member.status)
            else:
                member.save(module.state_of(place))
    finally:
        module.release()
