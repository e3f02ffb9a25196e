"""What a launcher calls for each job. It leaves the job's output and outcome in the scratch folder."""

import io
import multiprocessing
import os
import signal
import sys
import time
import traceback
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from cslm.errors import InputError
from cslm.runtime.launch import Launch
from cslm.runtime.processes import exit_once
from rescoring.cli.display import log_to_stderr
from rescoring.cli.objectives import dev_objective
from rescoring.cli.settings import Keywords, perform
from rescoring.cli.sweeps.scratch import JobFiles, JobOutcome, Scratch

_POLL_SECONDS = 0.2


@dataclass
class Task:
    """Runs the job whose number Hydra gives. Launchers pickle it, so it holds only plain data."""

    command: str
    keywords: dict[int, Keywords]  # of each job, by its number
    scratch: Scratch
    working_folder: Path
    in_launching_process: bool
    variables: dict[str, str | None]  # of the environment, which the launcher has changed; None unsets one
    sweeps_launch: Launch | None = field(default_factory=Launch.detect)  # if the sweep itself is a rank

    def __call__(self, _: DictConfig) -> float | None:
        """Do the job, and return its dev objective."""
        number = HydraConfig.get().job.num
        files = self.scratch.job(number)
        launch = Launch.detect()
        if launch and launch.rank and not (self.sweeps_launch and self.sweeps_launch.name == launch.name):
            files = JobFiles(
                files.folder / f"rank{launch.rank}"
            )  # the job has several tasks; the first reports
            files.folder.mkdir(exist_ok=True)
        os.chdir(self.working_folder)
        if self.in_launching_process:
            with files.stdout.open("w") as stdout, redirect_stdout(stdout):
                files.draft(self._attempt(self.keywords[number], files))
            files.publish()
        elif not self.scratch.stopping:
            self._supervise(self.keywords[number], files)
        return (files.outcome() or JobOutcome()).objective

    def _attempt(self, keywords: Keywords, files: JobFiles) -> JobOutcome:
        start = time.perf_counter()
        try:
            figures = perform(self.command, keywords)
            return JobOutcome(figures, time.perf_counter() - start, dev_objective(self.command, figures))
        except InputError as mistake:
            return JobOutcome(failure=str(mistake))
        except Exception as fault:
            files.traceback.write_text(traceback.format_exc())
            return JobOutcome(failure=f"{type(fault).__name__}: {fault}".partition("\n")[0], died=True)

    def _supervise(self, keywords: Keywords, files: JobFiles) -> None:
        """The work gets a process of its own: if a worker is killed, joblib kills all the others."""
        files.forget_outcome()  # Slurm may have requeued the job
        reader, writer = os.pipe()  # not a file, which out=/dev/stdout would replace
        child = multiprocessing.get_context("fork").Process(target=self._work, args=(keywords, files, writer))
        child.start()
        os.close(writer)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C arrives as a request in the scratch folder
        before = signal.signal(signal.SIGTERM, lambda *_: child.terminate())
        reason = None
        try:
            with io.FileIO(reader) as pipe, files.stdout.open("wb") as stdout:
                self._copy_until_exit(child, pipe, stdout)
        except Exception as error:  # as submitit raises at the time limit
            reason = str(error).rstrip(".")
        finally:
            child.terminate()
            child.join()
            signal.signal(signal.SIGTERM, before)
        if child.exitcode or reason or not files.has_draft():
            files.draft(JobOutcome(failure=reason or _cause_of_death(child.exitcode or 0), died=True))
        files.publish()  # only now, with the whole of its stdout written

    def _copy_until_exit(self, child: BaseProcess, pipe: io.FileIO, stdout: io.BufferedWriter) -> None:
        terminated = False
        while True:
            alive = child.is_alive()
            if wait([pipe.fileno()], _POLL_SECONDS) and (block := pipe.read(1 << 16)):
                stdout.write(block)
            elif not alive:
                return
            else:
                child.join(0.01)
            if not terminated and self.scratch.stopping:
                child.terminate()
                terminated = True

    def _work(self, keywords: Keywords, files: JobFiles, stdout: int) -> None:
        signal.signal(signal.SIGTERM, exit_once)
        for number in (signal.SIGINT, signal.SIGUSR2, signal.SIGCONT):  # the supervisor's business
            signal.signal(number, signal.SIG_IGN)
        os.dup2(stdout, sys.stdout.fileno())
        with files.log.open("a") as log:
            os.dup2(log.fileno(), sys.stderr.fileno())
        log_to_stderr()
        for name, value in self.variables.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        if keywords["threads"]:  # for the pools that libraries make when they are imported
            os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(keywords["threads"])))
        files.draft(self._attempt(keywords, files))


def _cause_of_death(exit_code: int) -> str:
    if exit_code == -signal.SIGKILL:
        return "killed, perhaps for want of memory"
    if exit_code == 128 + signal.SIGTERM:
        return "stopped by SIGTERM"
    return f"killed ({signal.strsignal(-exit_code)})" if exit_code < 0 else f"ended with status {exit_code}"
