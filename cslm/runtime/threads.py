"""Work on several threads, with results that do not depend on how many there are."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from cslm.runtime.decisions import announce

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def available_cores() -> int:
    """The cores that this process may use, which under a batch scheduler is not all of them.

    Not every cluster binds a job to its cores, so what Slurm has granted is a limit too.
    """
    granted = _slurm_count("SLURM_CPUS_PER_TASK") or _slurm_count("SLURM_CPUS_ON_NODE")
    return min(_bound_cores(), granted) if granted else _bound_cores()


def announce_missing_cores() -> None:
    """Say so if srun has bound this process to fewer cores than its job asked for."""
    asked, bound = _slurm_count("SLURM_CPUS_PER_TASK"), _bound_cores()
    if bound < asked and "SLURM_STEP_ID" in os.environ:
        announce(
            f"this Slurm job asked for {asked} cores, but its step has {bound}, so it uses {bound}; "
            f"give srun --cpus-per-task={asked} too"
        )


def _bound_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _slurm_count(variable: str) -> int:
    """0 outside Slurm."""
    value = os.environ.get(variable, "")
    return int(value) if value.isdecimal() else 0


def in_order(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int | None
) -> Iterator[_Result]:
    """`map(function, items)` on so many `threads`, or for None on every core.

    Unlike a pool's `map`, it works only a little ahead of its reader, which bounds the memory.
    """
    threads = threads or available_cores()
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[_Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) >= 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def ahead(items: Iterable[_Item]) -> Iterator[_Item]:
    """The `items`, none of which may be None. A thread makes each while the caller uses the one before."""
    source, context = iter(items), copy_context()  # the thread's decisions belong to the caller's job

    def following() -> _Item | None:
        return context.run(next, source, None)

    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(following)
        while (item := coming.result()) is not None:
            coming = thread.submit(following)
            yield item
