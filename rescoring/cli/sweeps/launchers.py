"""Hands jobs to a Hydra launcher, in the way that suits it."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Self

from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig

from cslm.errors import InputError
from cslm.runtime.threads import available_cores
from rescoring.cli.sweeps import slurm
from rescoring.cli.sweeps.scratch import Scratch

_VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


@dataclass(frozen=True)
class Slots:
    """Where a launcher puts the jobs."""

    launcher: str  # the name of its class
    at_once: int | None  # how many run on this machine; None if they go elsewhere
    threads: int | None  # for each job that does not name its own

    @classmethod
    def of(cls, hydra: DictConfig, jobs: int) -> Self:
        """The slots that Hydra's own settings give to so many `jobs`."""
        launcher, cores = plugin_name(hydra.launcher), available_cores()
        each = hydra.launcher.get("cpus_per_task")
        if launcher == "BasicLauncher":
            return cls(launcher, 1, None)
        if launcher == "JoblibLauncher":
            from joblib import effective_n_jobs

            if hydra.launcher.n_jobs == 0:
                raise InputError("hydra.launcher.n_jobs=0: must be 1 or more, or -1 for one job a core")
            limit = effective_n_jobs(hydra.launcher.n_jobs)
            if limit == 1:  # joblib then starts no process
                return cls("BasicLauncher", 1, None)
        elif launcher == "LocalLauncher":
            limit = hydra.sweeper.get("max_batch_size") or cores // (each or 1)
        else:
            return cls(launcher, None, each)
        at_once = max(1, min(limit, jobs))
        return cls(launcher, at_once, each or max(1, cores // at_once))

    @property
    def in_this_process(self) -> bool:
        return self.launcher == "BasicLauncher"


def variables_to_restore(hydra: DictConfig) -> dict[str, str | None]:
    """The environment variables that a job must set once it has been launched. None unsets one.

    submitit's local executor hides every GPU, or else shows the machine's first `gpus_per_node`, even if the
    user has hidden those.
    """
    if plugin_name(hydra.launcher) != "LocalLauncher":
        return {}
    visible, count = os.environ.get(_VISIBLE_GPUS), hydra.launcher.gpus_per_node
    if visible is None:
        return {_VISIBLE_GPUS: None} if count is None else {}
    return {_VISIBLE_GPUS: ",".join(visible.split(",")[:count])}


def plugin_name(settings: DictConfig) -> str:
    """The name of the class in a launcher's or a sweeper's settings, such as JoblibLauncher."""
    return str(settings._target_).rpartition(".")[2]


@contextmanager
def in_background(
    launcher: Launcher, slots: Slots, jobs: Sequence[list[str]], first: int, scratch: Scratch
) -> Iterator[list[Future[object]]]:
    """The call that launched each job, numbered from `first`. Leaving early stops them, and waits."""
    calls: list[Future[object]] = []
    # Processes inherit the mask, so Ctrl-C reaches only this one, and the jobs get time to save.
    block_sigint = partial(signal.pthread_sigmask, signal.SIG_BLOCK, [signal.SIGINT])
    pool = ThreadPoolExecutor(slots.at_once or 1, initializer=block_sigint)
    try:
        if slots.launcher == "LocalLauncher":  # given them all, it would start them all at once
            calls += (pool.submit(launcher.launch, [job], number) for number, job in enumerate(jobs, first))
        else:
            launch: Callable[[], object] = partial(launcher.launch, jobs, first)
            if slots.launcher == "SlurmLauncher":
                launch = partial(slurm.wait_for, slurm.submit(launcher, launch), scratch)
            calls += [pool.submit(launch)] * len(jobs)
        yield calls
    except BaseException:
        scratch.ask_to_stop()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
