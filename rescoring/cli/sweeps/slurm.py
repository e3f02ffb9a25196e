"""Follows a Slurm array to its end.

Left to itself, the submitit launcher gives up at the first job that dies, waits for ever for such a job on
a cluster without accounting, and cannot cancel. So it only submits, and squeue says when all are gone.
"""

import io
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import redirect_stderr
from typing import Any

from cslm.errors import InputError
from rescoring.cli.sweeps.scratch import Scratch

_LONGEST_PAUSE = 30  # seconds between questions to the controller
# In Slurm 22.05 to 23.02 srun does not inherit --cpus-per-task, and submitit does not repeat it.
_PASS_ON_CORES = '[ -z "$SLURM_CPUS_PER_TASK" ] || export SRUN_CPUS_PER_TASK="$SLURM_CPUS_PER_TASK"'


class _Submitted(Exception):
    """Takes the array's id out of the launcher, which offers no other way to it."""


def wait_for(array: str, scratch: Scratch) -> None:
    """Return once the `array` has left the queue. It is cancelled if the sweep is asked to stop."""
    start = next_question = time.monotonic()
    cancelled = False
    while True:
        if scratch.stopping and not cancelled:
            # A plain scancel sends SIGTERM, and kills only after the cluster's KillWait.
            subprocess.run(["scancel", "--quiet", array], check=False)
            cancelled, start, next_question = True, time.monotonic(), 0
        if (now := time.monotonic()) >= next_question:
            if not _in_queue(array):
                return
            next_question = now + min(max(1, (now - start) / 20), _LONGEST_PAUSE)
        time.sleep(0.2)


def submit(launcher: Any, launch: Callable[[], object]) -> str:
    """The id of the array that `launch` makes through this submitit `launcher`."""
    import submitit

    if not all(map(shutil.which, ("sbatch", "srun", "squeue"))):
        raise InputError("Slurm's commands are not on PATH; run this on a cluster, or use launcher=local")
    launcher.params["setup"] = [_PASS_ON_CORES, *(launcher.params["setup"] or ())]
    original = submitit.AutoExecutor

    class SubmitOnly(submitit.AutoExecutor):
        def map_array(self, *arguments: Any) -> Any:
            raise _Submitted(super().map_array(*arguments)[0].job_id.partition("_")[0])

    vars(submitit)["AutoExecutor"] = SubmitOnly
    try:
        with redirect_stderr(io.StringIO()):  # submitit prints a refusal as well as raising it
            launch()
    except _Submitted as submitted:
        return str(submitted)
    except submitit.core.utils.FailedJobError as refusal:
        reason = " ".join(str(refusal).split())
        raise InputError(f"Slurm refused the jobs ({reason}); check the hydra.launcher keys") from None
    finally:
        vars(submitit)["AutoExecutor"] = original
    raise RuntimeError("the submitit launcher did not submit an array")


def _in_queue(array: str) -> bool:
    """A controller that does not answer has not said that the jobs are over."""
    question = ["squeue", "--all", "--noheader", f"--user={os.getuid()}", "--format=%F"]
    # Users' SQUEUE_ variables filter the answer.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("SQUEUE_")}
    answer = subprocess.run(question, env=environment, capture_output=True, text=True, check=False)
    return answer.returncode != 0 or array in answer.stdout.split()
