"""Jobs in other processes, through joblib and submitit's local executor."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from rescoring.cli.sweeps import follow, launchers
from rescoring.cli.sweeps.scratch import JobOutcome

CSLM = [sys.executable, "-m", "rescoring.cli"]
TWO_AT_ONCE = {
    "joblib": "launcher=joblib hydra.launcher.n_jobs=2",
    "local": "launcher=local hydra.sweeper.max_batch_size=2",
}

each_launcher = pytest.mark.parametrize("launcher", TWO_AT_ONCE.values(), ids=TWO_AT_ONCE)
needs_proc = pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="finds a job through /proc")


@contextmanager
def started(line):
    """`cslm` as a shell would start it, in a process group of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*CSLM, *line.split()], text=True, start_new_session=True, **pipes) as program:
        try:
            yield program
        finally:
            if program.poll() is None:
                os.killpg(program.pid, signal.SIGKILL)


@contextmanager
def job_reading(name, program):
    """The process id of the job that waits for this named pipe's text, which never comes."""
    pipe = os.open(name, os.O_RDWR)
    try:
        while program.poll() is None:
            for link in Path("/proc").glob("[0-9]*/fd"):
                with suppress(OSError):
                    job = int(link.parent.name)
                    is_ours = os.getsid(job) == program.pid
                    if is_ours and any(file.readlink() == Path(name).resolve() for file in link.iterdir()):
                        break
            else:
                time.sleep(0.05)
                continue
            yield job
            return
        pytest.fail(program.stderr.read())
    finally:
        os.close(pipe)


@pytest.mark.parametrize(
    "launcher", ["hydra/launcher=joblib hydra.launcher.n_jobs=2", "hydra/launcher=submitit_local"]
)
def test_stdout_comes_whole_and_in_order_and_a_mistake_stops_no_other_job(cslm, launcher):
    expected = ""
    for name in ("dev.nbest", "test.nbest"):
        cslm(f"rerank nbest={name} out=best")
        expected += f"# nbest={name}\n{Path('best').read_text()}\n"
    before = cslm.contents()
    status, out, err = cslm.attempt(f"rerank -m nbest=dev.nbest,absent,test.nbest out=/dev/stdout {launcher}")
    assert status == 1 and out.startswith(expected) and len(out.removeprefix(expected).splitlines()) == 4
    assert sorted(err.splitlines()) == [
        "[nbest=dev.nbest] /dev/stdout: 40 sentences, 0 changed from the first pass",
        "[nbest=test.nbest] /dev/stdout: 40 sentences, 0 changed from the first pass",
        "cslm: nbest=absent: absent: no such file or folder; check nbest=",
    ]
    assert cslm.contents() == before


@each_launcher
def test_shards_merge_to_the_output_of_one_process(cslm, launcher):
    whole = cslm.figures("rescore nbest=test.nbest model=model out=whole threads=1")
    outcome = cslm(f"rescore nbest=test.nbest model=model out=merged shards=2 report=r.json {launcher}")
    assert outcome.out == "" and Path("merged").read_bytes() == Path("whole").read_bytes()
    assert f'"hypotheses": {whole["hypotheses"]}' in Path("r.json").read_text()
    assert not list(Path().glob(".*"))


@needs_proc
@each_launcher
def test_a_killed_job_stops_no_other_and_leaves_its_logs(cslm, launcher):
    os.mkfifo("pipe")
    with started(f"rerank -m nbest=pipe,dev.nbest,test.nbest out=best {launcher}") as program:
        with job_reading("pipe", program) as job:
            os.kill(job, signal.SIGKILL)
        _, err = program.communicate()
    (kept,) = Path.cwd().glob(".cslm-jobs-*/0")
    assert program.returncode == 1 and (kept / "stderr").exists()
    assert [line for line in err.splitlines() if not line.startswith("[")] == [
        f"cslm: nbest=pipe: killed, perhaps for want of memory; its logs are in {kept}"
    ]
    assert {path.name for path in Path().glob("best*")} == {"best.nbest=dev.nbest", "best.nbest=test.nbest"}


@needs_proc
@each_launcher
@pytest.mark.parametrize(("send", "number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)])
def test_stopping_the_command_stops_its_jobs_and_leaves_nothing(cslm, launcher, send, number):
    os.mkfifo("pipe")
    before = cslm.contents()
    with (
        started(f"evaluate -m hyp=pipe refs=dev.txt seed=0,1,2 report=r {launcher}") as program,
        job_reading("pipe", program) as job,
    ):
        send(program.pid, number)
        _, err = program.communicate()
    assert program.returncode == 128 + number and "Traceback" not in err
    assert not Path(f"/proc/{job}").exists() and cslm.contents() == before


# A sitecustomize.py that notes which GPUs the process that reads `hyp` can see.
SPY = """
import os, sys

def note(event, arguments):
    if event == "open" and str(arguments[0]).endswith("hyp"):
        with open("seen", "w") as file:
            file.write(str(os.environ.get("CUDA_VISIBLE_DEVICES")))

sys.addaudithook(note)
"""


@pytest.mark.parametrize(
    ("visible", "keys", "seen"), [(None, "", "None"), ("2,3", "hydra.launcher.gpus_per_node=1", "2")]
)
def test_a_local_job_sees_the_gpus_of_its_command(cslm, monkeypatch, visible, keys, seen):
    Path("hyp").write_text("a b c d\n")
    Path("sitecustomize.py").write_text(SPY)
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    cslm(f"evaluate hyp=hyp refs=hyp launcher=local {keys}")
    assert Path("seen").read_text() == seen


@pytest.mark.parametrize(
    ("arguments", "threads"),
    [
        ("launcher=joblib hydra.launcher.n_jobs=4 seed=0,1,2,3,4", [2] * 5),
        ("launcher=joblib hydra.launcher.n_jobs=4 seed=0,1", [4] * 2),
        ("launcher=joblib hydra.launcher.n_jobs=4 threads=3,null", [3, 4]),
        ("launcher=local seed=range(9)", [1] * 9),
        ("launcher=local hydra.launcher.cpus_per_task=3 seed=0,1,2", [3] * 3),
        ("launcher=slurm hydra.launcher.cpus_per_task=16 seed=0,1", [16] * 2),
    ],
)
def test_jobs_share_the_cores(cslm, monkeypatch, arguments, threads):
    given = []

    def record(launcher, placement, jobs, scratch):
        given.extend(job.keywords["threads"] for job in jobs)
        yield from (JobOutcome({}) for _ in jobs)

    monkeypatch.setattr(launchers, "available_cores", lambda: 8)
    monkeypatch.setattr(follow, "in_parallel", record)
    cslm(f"evaluate -m hyp=dev.txt refs=dev.txt {arguments}")
    assert given == threads


@pytest.mark.parametrize(
    ("launcher", "extra"), [("launcher=joblib", "joblib"), ("hydra/launcher=submitit_slurm", "submitit")]
)
def test_a_missing_plugin_gets_one_line(launcher, extra):
    program = "import sys; sys.modules['hydra_plugins'] = None; import rescoring.cli.__main__"
    done = subprocess.run(
        [sys.executable, "-c", program, "demo", "-m", launcher], capture_output=True, text=True, check=False
    )
    remedy = f"add it with `pip install 'hydra-{extra}-launcher<1.3'`"
    assert (done.returncode, done.stderr) == (
        1,
        f"cslm: this launcher is not installed; {remedy}\n",
    )


def test_a_machine_without_slurm_gets_one_line(cslm, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "not on PATH" in cslm.refusal("rerank -m nbest=dev.nbest,test.nbest out=best launcher=slurm")


def test_a_slurm_job_passes_its_cores_on_to_srun(cslm, monkeypatch):
    """The batch script that we submit is run as Slurm would run it, with stand-ins for Slurm's commands."""
    scripts = {
        "sbatch": 'export SLURM_CPUS_PER_TASK=$(sed -n "s/^#SBATCH --cpus-per-task=//p" "$1")\n'
        'bash "$1"; echo Submitted batch job 1',
        "srun": 'echo "$SRUN_CPUS_PER_TASK $OWN" > "$(dirname "$0")/given"',
        "squeue": "",
    }
    (folder := Path("bin").absolute()).mkdir()
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setenv("SRUN_CPUS_PER_TASK", "1")  # as inside another allocation
    line = "rerank nbest=dev.nbest out=best launcher=slurm hydra.launcher.cpus_per_task=6"
    cslm.attempt(line, "hydra.launcher.setup=['export OWN=kept']")
    assert (folder / "given").read_text() == "6 kept\n"
