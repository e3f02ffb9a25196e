"""Runs trainings on worker threads, so that the main thread hears a signal and can ask them to stop."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import contextmanager
from contextvars import copy_context

from cslm.runtime.torch_workers import torch_workers


def run_until_stopped(
    calls: Sequence[Callable[[], None]], at_once: int, threads: int, stop: threading.Event
) -> None:
    """Make the `calls` on other threads, so many `at_once`. A signal or a failure sets `stop` for all."""
    with without_library_advice(), torch_workers(at_once, max(1, threads // at_once)) as pool:
        try:
            for job in as_completed([pool.submit(copy_context().run, call) for call in calls]):
                job.result()
        except BaseException:
            stop.set()
            raise


@contextmanager
def without_library_advice() -> Iterator[None]:
    """These warnings are advice to programmers, on which a user cannot act."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        warnings.filterwarnings("ignore", "GPU available but not used|This instance .* capturable=True")
        # Lightning sets DDP up in another CUDA stream than the one that trains.
        warnings.filterwarnings("ignore", "The AccumulateGrad node's stream")
        yield
