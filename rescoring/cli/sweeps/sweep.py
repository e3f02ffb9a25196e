"""Runs a sweep, a sharded job or both, from the plan to the summary."""

import shutil
import sys
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.config_loader import ConfigLoader
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from cslm.disk.work_dir import UNMERGED
from cslm.errors import InputError
from rescoring.cli.display import print_failure
from rescoring.cli.overrides import quoted
from rescoring.cli.paths import expanded
from rescoring.cli.sweeps import follow, summary
from rescoring.cli.sweeps.launchers import Slots
from rescoring.cli.sweeps.names import label
from rescoring.cli.sweeps.plan import SweepJob, Trial, plan
from rescoring.cli.sweeps.scratch import JobFiles, JobOutcome, Scratch
from rescoring.cli.sweeps.task import Task


def run_jobs(name: str, master: DictConfig, loader: ConfigLoader) -> bool:
    """Run the jobs that `plan` makes of these arguments. Print each failure, and say if all worked."""
    trials = plan(name, master, loader)
    mistakes = {trial.mistake for trial in trials}
    if len(mistakes) == 1 and None not in mistakes:  # the swept values have no part in it
        raise InputError(trials[0].mistake)
    plot = summary.plot_path({trial.output("summary") for trial in trials if trial.jobs})
    jobs = [job for trial in trials for job in trial.jobs]
    slots = Slots.of(master.hydra, len(jobs))
    for job in jobs:
        if job.keywords["threads"] is None:
            job.keywords["threads"] = slots.threads

    keep = master.hydra.sweep.dir != "."
    scratch = _scratch(trials, slots, expanded(master.hydra.sweep.dir) if keep else None)
    results = []
    try:
        with closing(_outcomes(name, master, loader, jobs, slots, scratch)) as outcomes:
            finished = ((scratch.job(number), outcome) for number, outcome in enumerate(outcomes))
            for trial in trials:
                results.append(_conclude(trial, [next(finished) for _ in trial.jobs]))
                keep |= results[-1].died
            next(outcomes, None)  # lets the launcher finish
    finally:
        if not keep:
            shutil.rmtree(scratch.folder, ignore_errors=True)
    if trials[0].values or plot:
        summary.show(name, trials, results, plot)
    return not any(result.failure for result in results)


def _scratch(trials: Sequence[Trial], slots: Slots, named: Path | None) -> Scratch:
    """Make the scratch folder. By default it is beside the output, where the jobs can write from anywhere."""
    jobs = sum(len(trial.jobs) for trial in trials)
    if named is not None:
        return Scratch.create([named], "jobs-", jobs)
    outputs = filter(None, (trial.output(key) for key in ("out", "report") for trial in trials))
    places = [Path.cwd()]
    if first := next(outputs, None):
        output = expanded(first).resolve()
        if not output.is_relative_to("/dev") and not output.is_relative_to("/proc"):
            places.insert(0, next(filter(Path.is_dir, output.parents), output))
    if slots.at_once is not None:
        places.append(Path(tempfile.gettempdir()))
    return Scratch.create(places, ".cslm-jobs-", jobs)


def _outcomes(
    name: str,
    master: DictConfig,
    loader: ConfigLoader,
    jobs: Sequence[SweepJob],
    slots: Slots,
    scratch: Scratch,
) -> Generator[JobOutcome, None, None]:
    if not jobs:
        return
    master.hydra.sweep.dir = str(scratch.folder)
    master.hydra.overrides.hydra.append(f"hydra.sweep.dir={quoted(str(scratch.folder))}")  # jobs compose anew
    callbacks = Callbacks(master)
    task = Task(name, [job.keywords for job in jobs], scratch, Path.cwd(), slots.in_this_process)
    launcher = Plugins.instance().instantiate_launcher(HydraContext(loader, callbacks), task, master)
    callbacks.on_multirun_start(config=master, config_name=name)
    if slots.in_this_process:
        yield from follow.one_by_one(launcher, jobs, scratch)
    else:
        yield from follow.in_parallel(launcher, slots, jobs, scratch)
    callbacks.on_multirun_end(config=master, config_name=name)


def _conclude(trial: Trial, parts: Sequence[tuple[JobFiles, JobOutcome]]) -> JobOutcome:
    """Show what a trial's jobs printed and how they failed, and join their outcomes."""
    outcomes = [outcome for _, outcome in parts]
    merged = [(files, outcome) for files, outcome in parts if outcome.figures is not None][-1:]
    for files, _ in merged or parts[:1]:
        _show_stdout(trial, files)
    failures = list(_failures(trial, parts))
    if len(parts) > 1 and not (merged or failures):
        failures.append((label(trial.values), UNMERGED))
    for name, failure in failures:
        print_failure(f"{name}: {failure}" if name else failure)
    return JobOutcome(
        figures=merged[0][1].figures if merged else None,
        seconds=sum(outcome.seconds for outcome in outcomes),
        failure=failures[0][1] if failures else None,
        died=any(outcome.died for outcome in outcomes),
    )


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
    ]
    if trial.mistake:
        yield label(trial.values), trial.mistake
    elif lines[0] and len(set(lines)) == 1:  # a mistake that every shard finds is one mistake
        yield label(trial.values), lines[0]
    else:
        yield from ((job.label, line) for job, line in zip(trial.jobs, lines, strict=True) if line)
