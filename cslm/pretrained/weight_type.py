"""The type in which a pretrained model's weights are held, and whether they fit in memory at all."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.runtime.compute import Compute
from cslm.runtime.decisions import announce
from cslm.runtime.device_memory import free_bytes

# The size decides, and not the free memory, so that every shard of a job gives the same scores.
_MOST_FLOAT32_WEIGHTS = 10**9
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def weight_type(path: FilePath, outline: Any, compute: Compute, precision: str | None) -> torch.dtype:
    """float32 or bfloat16. A model that would not fit is refused, before its weights are downloaded.

    Args:
        path: What messages call the model.
        outline: The network on the meta device, where its weights have shapes and no values.
        compute: Where it will run.
        precision: The value of that option.
    """
    weights = sum(values.numel() for values in outline.parameters())
    may_round = not compute.on_cpu and compute.has_fast_bfloat16
    rounds = may_round and (precision == "bf16" if precision else weights > _MOST_FLOAT32_WEIGHTS)
    dtype = torch.bfloat16 if rounds else torch.float32
    needed = weights * dtype.itemsize
    free = free_memory(compute)
    # A model that was saved quantised is smaller than its outline.
    if needed > free and not getattr(outline.config, "quantization_config", None):
        remedy = "give precision=bf16" if may_round and not rounds and needed / 2 < free else "free some"
        raise InputError(
            f"{path}: its weights need {needed / 1e9:.3g} GB of memory, and {compute.device_name} has "
            f"{free / 1e9:.3g} GB free; {remedy}, or name a smaller model"
        )
    if rounds and not precision:
        announce(
            f"{path}: has {weights / 1e9:.2g} billion weights, so the GPU holds them in bf16, which is less "
            "exact (precision=float32 turns that off)"
        )
    return dtype


def free_memory(compute: Compute) -> float:
    """In bytes. Of the host's memory only Linux tells, and elsewhere no limit is known."""
    if not compute.on_cpu:
        return free_bytes(compute.device)
    limits = [math.inf]
    with suppress(OSError, ValueError, IndexError):
        limits.append(1024 * int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]))
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # it may say "max"
            limits.append(int(Path(file).read_text()))
    return min(limits)
