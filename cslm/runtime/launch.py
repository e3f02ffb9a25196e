"""What torchrun and Slurm's srun tell each of the processes that they start together."""

import os
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from cslm.runtime.threads import available_cores

LOOPBACK = "127.0.0.1"

_TORCHRUN_ID = ["MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT"]
_SLURM_ID = ["SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"]


@dataclass(frozen=True)
class Launch:
    """This process's place among those of one launch. They may yet be running different commands."""

    name: str  # the same in all of them, and unlike that of any other launch that is running
    rank: int
    count: int
    local_rank: int  # among those on this node
    cores: int  # its share of the node's
    host: str  # at which the others reach this one

    @classmethod
    def detect(cls) -> Self | None:
        """None for a process that was started alone. torchrun comes first, since srun may have started it."""
        if None not in map(_number, ("RANK", "WORLD_SIZE", "LOCAL_RANK")):
            rank, count, local_rank = (int(os.environ[key]) for key in ("RANK", "WORLD_SIZE", "LOCAL_RANK"))
            on_node = _number("LOCAL_WORLD_SIZE") or 1
            cores, is_local, keys = max(1, available_cores() // on_node), on_node == count, _TORCHRUN_ID
            name = os.environ.get("MASTER_ADDR") if rank == 0 else None
        else:
            # A batch script has SLURM_NTASKS and SLURM_PROCID too, but only srun's tasks have a step's.
            count = _number("SLURM_STEP_NUM_TASKS") or 1
            rank, local_rank = _number("SLURM_PROCID") or 0, _number("SLURM_LOCALID") or 0
            cores = available_cores() if "SLURM_CPUS_PER_TASK" in os.environ else 1  # Slurm's own default
            is_local, keys, name = _number("SLURM_STEP_NUM_NODES") == 1, _SLURM_ID, None
        if count < 2:
            return None
        host = LOOPBACK if is_local else name or socket.gethostname()
        return cls(" ".join(os.environ.get(key, "") for key in keys), rank, count, local_rank, cores, host)

    def listen(self) -> socket.socket:
        """A server on a free port. It is open to other machines only if the launch has several."""
        return socket.create_server((LOOPBACK if self.host == LOOPBACK else "", 0), backlog=self.count)

    def own_device(self, devices: Sequence[str], gpus: int) -> str:
        """This process's choice from the values of `device=`, where it sees so many `gpus`."""
        device = devices[self.local_rank % len(devices)]
        # srun may show each task its own GPU alone.
        return f"cuda:{self.local_rank % gpus}" if gpus and device in ("auto", "cuda") else device


def _number(variable: str) -> int | None:
    value = os.environ.get(variable, "")
    return int(value) if value.isdecimal() else None
