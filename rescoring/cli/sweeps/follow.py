"""Starts the jobs, passes on their logs as they grow, and gives their outcomes in order."""

import logging
import sys
import traceback
from collections.abc import Generator, Sequence
from concurrent.futures import Future, wait

from hydra.plugins.launcher import Launcher

from rescoring.cli.sweeps.launchers import Slots, in_background
from rescoring.cli.sweeps.plan import SweepJob
from rescoring.cli.sweeps.scratch import JobFiles, JobOutcome, Scratch

Outcomes = Generator[JobOutcome, None, None]

_log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25


def one_by_one(launcher: Launcher, jobs: Sequence[SweepJob], scratch: Scratch) -> Outcomes:
    """Run the jobs in this process, and yield each one's outcome."""
    for place, job in enumerate(jobs, 1):
        if job.label:
            _log.info("job %d of %d: %s", place, len(jobs), job.label)
        (launched,) = launcher.launch([job.overrides], job.number)
        yield scratch.job(job.number).outcome() or launched.return_value  # which raises what prevented one


def in_parallel(launcher: Launcher, slots: Slots, jobs: Sequence[SweepJob], scratch: Scratch) -> Outcomes:
    """Run the jobs in other processes, and yield their outcomes in the jobs' order."""
    pending = [(job.label, scratch.job(job.number)) for job in jobs]
    with in_background(launcher, slots, [job.overrides for job in jobs], jobs[0].number, scratch) as calls:
        for call in calls:
            while True:
                outcome = _final_outcome(pending[0][1], call)
                for name, files in pending:
                    for line in files.new_log_lines():
                        print(f"[{name}] {line}" if name else line, file=sys.stderr)
                if outcome is not None:
                    break
                wait([call], _POLL_SECONDS)
            del pending[0]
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
