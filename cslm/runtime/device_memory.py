"""Copying to a GPU without waiting for it, and cutting work to fit its memory."""

import logging
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

_Result = TypeVar("_Result")

_log = logging.getLogger(__name__)


def upload(values: np.ndarray, device: torch.device) -> Tensor:
    """`values` on `device`. They go through pinned memory, so the host does not wait for earlier work there.

    On the CPU, the tensor may share the array's memory.
    """
    tensor = torch.from_numpy(np.require(values, requirements=["C", "W"]))
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


def free_bytes(device: torch.device) -> int:
    """How much of a GPU's memory this process could still take, with what torch has cached."""
    free, _ = torch.cuda.mem_get_info(device)
    return free + torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)


def in_batches(
    work: Callable[[slice], _Result], items: int | np.ndarray, budget: int
) -> Iterator[tuple[slice, _Result]]:
    """Do `work` on consecutive batches of items. If the GPU runs out of memory, halve the batch and go on.

    Free memory is only an estimate, since other jobs may share the GPU. If even one item is too much,
    torch's error is raised.

    Args:
        work: Takes a slice of the items. After a failure it is called again, so it must change nothing.
        items: How many there are, if each costs 1; or else the running total of their costs, from 0.
        budget: The most that a batch of several items may cost.

    Yields:
        Each batch's slice, and what `work` returned for it.
    """
    totals = items if isinstance(items, np.ndarray) else None
    start, count = 0, int(items) if totals is None else len(totals) - 1
    while start < count:
        end = (
            start + budget if totals is None else np.searchsorted(totals, totals[start] + budget, "right") - 1
        )
        batch = slice(start, min(max(int(end), start + 1), count))
        try:
            result = work(batch)
        except torch.OutOfMemoryError:
            if batch.stop == start + 1:
                raise
            budget = (batch.stop - start if totals is None else int(totals[batch.stop] - totals[start])) // 2
            _log.debug("the GPU ran out of memory, so its batches are halved")
            continue  # leaving the handler frees the tensors that the error's frames hold
        yield batch, result
        start = batch.stop
