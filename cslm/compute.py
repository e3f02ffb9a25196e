"""Where the arithmetic runs: a torch device, and how many CPU threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
import torch

from cslm.cores import available_cores
from cslm.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")


@contextmanager
def torch_workers(workers: int, threads_each: int = 1) -> Iterator[ThreadPoolExecutor]:
    """A pool in which each worker runs torch on its own share of the cores."""
    # Once it has seen a large block freed, glibc keeps smaller ones instead of faulting them in at each step.
    np.empty(31 << 20, np.uint8)
    before = torch.get_num_threads()
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads_each,))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)


@dataclass(frozen=True)
class Compute:
    device: torch.device
    threads: int

    @classmethod
    def choose(cls, device: str = "auto", threads: int | None = None) -> Self:
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        kind, _, index = device.partition(":")
        if device != "cpu" and (kind != "cuda" or not (index or "0").isdecimal()):
            raise InputError(f"device={device}: no such device; choose auto, cpu, cuda or cuda:N")
        if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
            raise InputError(f"device={device}: torch finds no such GPU here; use device=cpu or device=auto")
        if threads is not None and threads < 1:
            raise InputError(f"threads={threads}: must be 1 or more; leave it out to use every core")
        chosen = torch.device("cuda", int(index or 0)) if kind == "cuda" else torch.device("cpu")
        return cls(chosen, threads or available_cores())

    @property
    def on_cpu(self) -> bool:
        return self.device.type == "cpu"

    @property
    def has_fast_bfloat16(self) -> bool:
        if self.on_cpu:
            return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        return torch.cuda.is_bf16_supported(including_emulation=False)

    def map(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
        """One job a core keeps each job's data in that core's cache; splitting every product would not."""
        with torch_workers(self.threads if self.on_cpu else 1) as pool:
            return list(pool.map(work, jobs))
