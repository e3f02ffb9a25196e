"""Starts a script in several processes of this machine, with the variables that a launcher would set."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path


def as_torchrun(rank, count=2):
    values = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": count, "LOCAL_WORLD_SIZE": count}
    return {key: str(value) for key, value in values.items()} | {"MASTER_ADDR": "localhost"}


def as_srun(rank, count=2):
    values = {"PROCID": rank, "LOCALID": rank, "NTASKS": count, "STEP_NUM_TASKS": count, "STEP_NUM_NODES": 1}
    return {f"SLURM_{key}": str(value) for key, value in (values | {"JOB_ID": 7, "STEP_ID": 0}).items()}


@contextmanager
def launched(arguments, folder, launcher=as_torchrun, count=2):
    """Python's processes, in the order of their ranks. Any that outlive the block are killed."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with ExitStack() as stack:
        ranks = []
        for rank in range(count):
            environment = os.environ | launcher(rank, count) | {"PYTHONPATH": str(Path(__file__).parents[2])}
            command = [sys.executable, *map(str, arguments)]
            process = subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes)
            ranks.append(stack.enter_context(process))
            stack.callback(process.kill)
        yield ranks


def ended(process):
    """Its status, its output, and its lines on stderr but for torch's warnings about host names."""
    out, err = process.communicate(timeout=300)
    return process.returncode, out, [line for line in err.splitlines() if "[c10d]" not in line]
