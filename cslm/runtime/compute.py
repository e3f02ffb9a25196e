"""Where the arithmetic runs: a torch device, how many CPU threads, and how networks score."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from threading import Barrier, Lock
from typing import Any, Self, TypeVar

import numpy as np
import torch

from cslm.errors import InputError
from cslm.runtime.device_memory import free_bytes
from cslm.runtime.gpu_probe import check_works, first_working_device, named_device
from cslm.runtime.threads import available_cores

Job = TypeVar("Job")
_Result = TypeVar("_Result")

_SCORING_TYPES = {"float32": torch.float32, "bf16": torch.bfloat16}
# Grouping and a network's block each take this much, and the rest is left to fragments and other jobs.
_SHARE_OF_FREE_MEMORY = 0.25
_CPU_BATCH_BYTES = 256 << 20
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


def _new_pool(workers: int, threads_each: int) -> ThreadPoolExecutor:
    # Once it has seen a large block freed, glibc keeps smaller ones instead of faulting them in at each step.
    np.empty(31 << 20, np.uint8)
    pool = ThreadPoolExecutor(workers, initializer=_limit_own_threads, initargs=(threads_each,))
    # All workers start now: each changes torch's default for a moment, which must not happen amid other work.
    list(pool.map(Barrier.wait, [Barrier(workers, timeout=_START_SECONDS)] * workers))
    return pool


@cache
def _scoring_pool(compute: "Compute", process: int) -> ThreadPoolExecutor:
    """Kept, so that one request starts no thread. A forked `process` has no workers, and needs its own."""
    return _new_pool(compute.threads if compute.on_cpu else 1, 1)


def _limit_own_threads(threads: int) -> None:
    """Set the count for this new thread alone.

    torch keeps a count for each thread, and a default that a thread takes at its first call. Setting a count
    sets the default too, so another thread puts that back.
    """
    with _THREAD_COUNT_LOCK, ThreadPoolExecutor(1) as other_thread:
        default = torch.get_num_threads()
        torch.set_num_threads(threads)
        other_thread.submit(torch.set_num_threads, default)


@dataclass(frozen=True)
class Compute:
    device: torch.device
    threads: int
    precision: str = "float32"  # of scoring's softmax normalisers; training has its own
    fused: bool | None = None  # whether the Triton kernel computes them; None: if it passes its probe
    like_gpu: bool = False  # take the GPU's path with CPU tensors, to test it

    @classmethod
    def choose(
        cls,
        device: str = "auto",
        threads: int | None = None,
        *,
        precision: str = "float32",
        fused: bool | None = None,
        probe: bool = True,
    ) -> Self:
        """From the values of the options of these names. A named GPU that cannot work is refused.

        A GPU that another process will use needs `probe=False`, since in exclusive mode the probe would
        lock that process out. It calls `check_works` itself.
        """
        chosen = first_working_device() if device == "auto" else named_device(device)
        if probe and device != "auto":
            check_works(chosen)
        if fused:
            _check_fused(chosen)
        return cls(chosen, threads or available_cores(), precision, fused)

    @classmethod
    def from_options(cls, options: Any) -> Self:
        """On the first device of a job's `LoadOptions`."""
        return cls.choose(
            options.devices[0], options.threads, precision=options.precision, fused=options.fused
        )

    @property
    def on_cpu(self) -> bool:
        return self.device.type == "cpu"

    @property
    def has_fast_bfloat16(self) -> bool:
        if self.on_cpu:
            return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        return torch.cuda.get_device_capability(self.device) >= (8, 0)

    @property
    def scores_in_tensors(self) -> bool:
        """Whether grouping, look-up and mixing are torch's work too, and not numba's."""
        return not self.on_cpu or bool(self.fused) or self.like_gpu

    @property
    def scoring_type(self) -> torch.dtype:
        return _SCORING_TYPES[self.precision]

    def batch_bytes(self) -> int:
        """How much of the device's memory one step may take, as things stand."""
        if self.on_cpu:
            return _CPU_BATCH_BYTES
        return int(free_bytes(self.device) * _SHARE_OF_FREE_MEMORY)

    def map(self, work: Callable[[Job], _Result], jobs: Iterable[Job]) -> list[_Result]:
        """The results of `work` for the `jobs`, in order. A job has one core, so its data stays in cache."""
        return list(_scoring_pool(self, os.getpid()).map(work, jobs))


def _check_fused(device: torch.device) -> None:
    try:
        from triton import knobs
    except ImportError:
        raise InputError(
            "fused=true: needs Triton 3.6 or later; install it with `pip install triton`, or leave fused out"
        ) from None
    if knobs.runtime.interpret:  # TRITON_INTERPRET=1 runs the kernel in numpy, for tests
        return
    if device.type != "cuda":
        raise InputError("fused=true: needs a CUDA GPU, and this would run on the CPU; leave fused out")
    if torch.cuda.get_device_capability(device) < (8, 0):
        raise InputError("fused=true: needs a GPU of compute capability 8.0 or later; leave fused out")
