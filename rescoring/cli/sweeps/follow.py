"""Starts the jobs, passes on their logs as they grow, and gives their outcomes in order."""

import logging
import sys
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait

from hydra.plugins.launcher import Launcher

from rescoring.cli.sweeps.launchers import Slots, in_background
from rescoring.cli.sweeps.plan import SweepJob
from rescoring.cli.sweeps.scratch import JobFiles, JobOutcome, Scratch

_log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25


class _Logs:
    """Prints the whole lines that the jobs have logged, each under its job's name."""

    def __init__(self, jobs: Sequence[SweepJob], scratch: Scratch) -> None:
        self._files = [(job.label, scratch.job(number).log) for number, job in enumerate(jobs)]
        self._shown = [0] * len(jobs)

    def show_new_lines(self, first: int) -> None:
        for number, (name, path) in enumerate(self._files[first:], first):
            if path.exists():
                with path.open("rb") as log:
                    log.seek(self._shown[number])
                    lines, newline, _ = log.read().rpartition(b"\n")
                self._shown[number] += len(lines + newline)
                for line in lines.decode(errors="replace").splitlines():
                    print(f"[{name}] {line}" if name else line, file=sys.stderr)


def one_by_one(launcher: Launcher, jobs: Sequence[SweepJob], scratch: Scratch) -> Iterator[JobOutcome]:
    """Run the jobs in this process, and yield each one's outcome."""
    for number, job in enumerate(jobs):
        if job.label:
            _log.info("job %d of %d: %s", number + 1, len(jobs), job.label)
        (launched,) = launcher.launch([job.overrides], number)
        yield scratch.job(number).outcome() or launched.return_value  # which raises what prevented one


def in_parallel(
    launcher: Launcher, slots: Slots, jobs: Sequence[SweepJob], scratch: Scratch
) -> Iterator[JobOutcome]:
    """Run the jobs in other processes, and yield their outcomes in the jobs' order."""
    logs = _Logs(jobs, scratch)
    with in_background(launcher, slots, [job.overrides for job in jobs], scratch) as calls:
        for number, call in enumerate(calls):
            while (outcome := _final_outcome(scratch.job(number), call)) is None:
                logs.show_new_lines(number)
                wait([call], _POLL_SECONDS)
            logs.show_new_lines(number)
            yield outcome


def _final_outcome(files: JobFiles, call: Future[object]) -> JobOutcome | None:
    is_over = call.done()
    outcome = files.outcome()
    if outcome is not None and (is_over or not outcome.died):  # until then, Slurm may requeue the dead
        return outcome
    if not is_over:
        return None
    if (error := call.exception()) is not None:
        files.traceback.write_text("".join(traceback.format_exception(error)))
    return JobOutcome(failure="ended without a result, killed or cancelled", died=True)
