"""Runs the jobs of trials through a Hydra launcher, and gives each trial its outcome."""

import shutil
import sys
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from cslm.disk.work_dir import UNMERGED
from cslm.errors import InputError
from rescoring.cli.display import print_failure
from rescoring.cli.overrides import quoted
from rescoring.cli.paths import expanded
from rescoring.cli.sweeps import follow, summary
from rescoring.cli.sweeps.launchers import Slots, variables_to_restore
from rescoring.cli.sweeps.names import label
from rescoring.cli.sweeps.plan import Planner, SweepJob, Trial
from rescoring.cli.sweeps.scratch import JobFiles, JobOutcome, Scratch
from rescoring.cli.sweeps.task import Task


def run_grid(planner: Planner) -> bool:
    """Run every combination of the swept values, or the one job, and say whether all worked."""
    trials = planner.grid()
    mistakes = {trial.outcome.failure for trial in trials}
    if len(mistakes) == 1 and None not in mistakes:  # the swept values have no part in it
        raise InputError(trials[0].outcome.failure)
    plot = summary.plot_path({trial.output("summary") for trial in trials if trial.jobs})
    with Sweep(planner) as sweep:
        sweep.run(trials)
    if trials[0].values or plot:
        summary.show(planner.command, trials, plot)
    return not any(trial.outcome.failure for trial in trials)


def set_sweep_dir(master: DictConfig, folder: str | Path) -> None:
    """Set `hydra.sweep.dir`, also for the jobs, whose configs are composed anew."""
    master.hydra.sweep.dir = str(expanded(folder))
    master.hydra.overrides.hydra.append(f"hydra.sweep.dir={quoted(master.hydra.sweep.dir)}")


class Sweep(ExitStack):
    """Runs batches of trials. Leaving its block removes their logs, unless those are asked for or needed."""

    def __init__(self, planner: Planner) -> None:
        super().__init__()
        self._command, self._master = planner.command, deepcopy(planner.master)
        self.context = HydraContext(planner.loader, Callbacks(planner.master))
        self._scratch: Scratch | None = None
        self._keeps_logs = planner.master.hydra.sweep.dir != "."

    def run(self, trials: Sequence[Trial]) -> None:
        """Run the trials, show what each printed or how it failed, and set its `outcome`."""
        jobs = [job for trial in trials for job in trial.jobs]
        with closing(self._outcomes(trials, jobs)) as outcomes:
            # A mistake in a trial's settings is known already, so it is shown before any job takes its time.
            for trial in sorted(trials, key=lambda trial: bool(trial.jobs)):
                trial.outcome = _conclude(trial, [next(outcomes) for _ in trial.jobs])
                self._keeps_logs |= trial.outcome.died
            if jobs:
                next(outcomes, None)  # lets the launcher finish

    def _outcomes(
        self, trials: Sequence[Trial], jobs: Sequence[SweepJob]
    ) -> Generator[tuple[JobFiles, JobOutcome], None, None]:
        slots = Slots.of(self._master.hydra, len(jobs))
        scratch = self._scratch = self._scratch or self._start(trials, slots)
        for job in jobs:
            job.number = scratch.add_job()
            job.keywords["threads"] = job.keywords["threads"] or slots.threads
        keywords = {job.number: job.keywords for job in jobs}
        variables = variables_to_restore(self._master.hydra)
        task = Task(self._command, keywords, scratch, Path.cwd(), slots.in_this_process, variables)
        launcher = Plugins.instance().instantiate_launcher(self.context, task, self._master)
        if slots.in_this_process:
            outcomes = follow.one_by_one(launcher, jobs, scratch)
        else:
            outcomes = follow.in_parallel(launcher, slots, jobs, scratch)
        with closing(outcomes):
            for job, outcome in zip(jobs, outcomes, strict=True):
                yield scratch.job(job.number), outcome

    def _start(self, trials: Sequence[Trial], slots: Slots) -> Scratch:
        master, callbacks = self._master, self.context.callbacks
        if master.hydra.sweep.dir == ".":
            scratch = Scratch.create(_places_for_logs(trials, slots), ".cslm-jobs-")
        else:
            scratch = Scratch.create([expanded(master.hydra.sweep.dir)], "jobs-")
        self.callback(self._remove_logs, scratch)
        set_sweep_dir(master, scratch.folder)
        callbacks.on_multirun_start(config=master, config_name=master.hydra.job.config_name)
        self.callback(callbacks.on_multirun_end, config=master, config_name=master.hydra.job.config_name)
        return scratch

    def _remove_logs(self, scratch: Scratch) -> None:
        if not self._keeps_logs:
            shutil.rmtree(scratch.folder, ignore_errors=True)


def _places_for_logs(trials: Sequence[Trial], slots: Slots) -> list[Path]:
    """The first choice is beside the output, where the jobs can write from anywhere."""
    outputs = filter(None, (trial.output(key) for key in ("out", "report") for trial in trials))
    places = [Path.cwd()]
    if first := next(outputs, None):
        output = expanded(first).resolve()
        if not output.is_relative_to("/dev") and not output.is_relative_to("/proc"):
            places.insert(0, next(filter(Path.is_dir, output.parents), output))
    return places if slots.at_once is None else [*places, Path(tempfile.gettempdir())]


def _conclude(trial: Trial, parts: Sequence[tuple[JobFiles, JobOutcome]]) -> JobOutcome:
    """Show what a trial's jobs printed and how they failed, and join their outcomes."""
    merged = [(files, outcome) for files, outcome in parts if outcome.figures is not None][-1:]
    for files, _ in merged or parts[:1]:
        _show_stdout(trial, files)
    failures = list(_failures(trial, parts))
    if len(parts) > 1 and not (merged or failures):
        failures.append((label(trial.values), UNMERGED))
    for name, failure in failures:
        print_failure(f"{name}: {failure}" if name else failure)
    if failures:
        return JobOutcome(failure=failures[0][1], died=any(outcome.died for _, outcome in parts))
    _, whole = (merged or parts)[0]
    return replace(whole, seconds=sum(outcome.seconds for _, outcome in parts))


def _show_stdout(trial: Trial, files: JobFiles) -> None:
    if files.stdout.exists() and files.stdout.stat().st_size:
        if trial.values:
            print(f"# {label(trial.values)}")
        sys.stdout.flush()
        with files.stdout.open("rb") as printed:
            shutil.copyfileobj(printed, sys.stdout.buffer)
        print(end="\n" if trial.values else "", flush=True)


def _failures(trial: Trial, parts: Sequence[tuple[JobFiles, JobOutcome]]) -> Iterator[tuple[str, str]]:
    lines = [
        f"{outcome.failure}; its logs are in {files.place_of_logs}" if outcome.died else outcome.failure
        for files, outcome in parts
    ] or [trial.outcome.failure]
    if lines[0] and len(set(lines)) == 1:  # a mistake that every shard finds is one mistake
        yield label(trial.values), lines[0]
    else:
        yield from ((job.label, line) for job, line in zip(trial.jobs, lines, strict=True) if line)
