"""Pools of threads, in which each worker has its own count of torch's threads."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Barrier, Lock

import numpy as np
import torch

_START_SECONDS = 60  # so that an interrupt cannot leave some workers waiting for the others
_THREAD_COUNT_LOCK = Lock()


@contextmanager
def torch_workers(workers: int, threads_each: int = 1) -> Iterator[ThreadPoolExecutor]:
    """A pool in which each of the `workers` runs torch on `threads_each` threads."""
    pool = _new_pool(workers, threads_each)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def scoring_pool(device: str, workers: int) -> ThreadPoolExecutor:
    """The device's pool of `workers`, each with one thread. It is kept, so that a request starts none."""
    return _kept_pool(device, workers, os.getpid())


def _new_pool(workers: int, threads_each: int) -> ThreadPoolExecutor:
    pool = ThreadPoolExecutor(workers, initializer=prepare_worker, initargs=(threads_each,))
    # All workers start now: each changes torch's default for a moment, which must not happen amid other work.
    list(pool.map(Barrier.wait, [Barrier(workers, timeout=_START_SECONDS)] * workers))
    return pool


@cache
def _kept_pool(device: str, workers: int, process: int) -> ThreadPoolExecutor:
    """A forked `process` has no workers, and needs its own."""
    return _new_pool(workers, 1)


def prepare_worker(threads: int) -> None:
    """Ready this new thread for torch's work, on so many `threads`. The count is set for it alone.

    torch keeps a count for each thread, and a default that a thread takes at its first call. Setting a count
    sets the default too, so another thread puts that back.
    """
    # Once it has seen a large block freed, glibc keeps smaller ones instead of faulting them in at each step.
    np.empty(31 << 20, np.uint8)
    with _THREAD_COUNT_LOCK, ThreadPoolExecutor(1) as other_thread:
        default = torch.get_num_threads()
        torch.set_num_threads(threads)
        other_thread.submit(torch.set_num_threads, default)
