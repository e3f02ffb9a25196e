"""A real one-node Slurm, which these tests start and stop. Its network namespace has only loopback.

As root, with Debian's slurm-wlm, munge and iproute2:

CSLM_TEST_SLURM=1 scripts/test tests/rescoring/cli/sweeps/test_slurm.py
"""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    os.environ.get("CSLM_TEST_SLURM") != "1", reason="starts Slurm's daemons; set CSLM_TEST_SLURM=1"
)

ON_SLURM = "launcher=slurm hydra.launcher.cpus_per_task=1 hydra.launcher.mem_gb=1"
SLURM_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=10
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4096
PartitionName=main Nodes=ALL Default=YES
"""


def wait_until(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.2)
    pytest.fail("Slurm did not get there")


class Cluster:
    """Everything runs in a network namespace that has only loopback, as srun listens on every address."""

    def __init__(self, folder, stack):
        self._stack = stack
        self._environment = {
            key: value for key, value in os.environ.items() if not key.startswith(("SLURM", "SBATCH"))
        } | {"SLURM_CONF": str(folder / "slurm.conf")}
        self._enter = []
        holder = self.start(
            "unshare", "--net", "sh", "-c", "echo; exec sleep infinity", stdout=subprocess.PIPE
        )
        assert holder.stdout.readline(), "needs the right to make a network namespace"
        self._enter = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]

    def start(self, *command, **options):
        process = subprocess.Popen([*self._enter, *command], env=self._environment, text=True, **options)
        self._stack.enter_context(process)
        self._stack.callback(process.terminate)
        return process

    def ask(self, line):
        command = [*self._enter, *line.split()]
        return subprocess.run(
            command, env=self._environment, capture_output=True, text=True, check=False
        ).stdout

    def cslm(self, line):
        command = [sys.executable, "-m", "rescoring.cli", *line.split(), *ON_SLURM.split()]
        return self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def finish(self, program):
        out, err = program.communicate(timeout=300)
        return program.returncode, out, [line for line in err.splitlines() if not line.startswith("[")]


@pytest.fixture(scope="module")
def slurm():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # short enough for a socket
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(SLURM_CONF.format(host=host, folder=folder))
        (folder / "munge.key").write_bytes(secrets.token_bytes(128))
        (folder / "munge.key").chmod(0o600)
        folder.chmod(0o755)
        cluster = Cluster(folder, stack)
        cluster.ask("ip link set lo up")
        cluster.ask("ip address add 127.0.0.2/8 dev lo")  # with just 127.0.0.1, glibc resolves no name
        files = (f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed", "log"))
        cluster.start("munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists)
        cluster.start("slurmctld", "-D")
        cluster.start("slurmd", "-D", "-N", host)
        wait_until(lambda: cluster.ask("sinfo --noheader --format=%T").strip() == "idle")
        yield cluster
        cluster.ask("scancel --me")
        wait_until(lambda: not cluster.ask("squeue --noheader"))


def test_the_daemons_listen_on_loopback_only(slurm):
    addresses = [
        line.split()[3] for line in slurm.ask("ss --listening --tcp --numeric --no-header").splitlines()
    ]
    assert sorted(addresses) == ["127.0.0.1:6817", "127.0.0.1:6818"]


def test_a_sweep_gives_what_it_gives_here(slurm, cslm):
    sweep = "tune -m nbest=dev.nbest refs=dev.txt restarts=0 metric=bleu,nope,wer"
    here = cslm.attempt(f"{sweep} out=here")
    status, out, err = slurm.finish(slurm.cslm(f"{sweep} out=there"))
    assert status == 1 and err == [line for line in here.err.splitlines() if line.startswith("cslm: ")]
    assert out.split("\n\n")[:2] == here.out.split("\n\n")[:2]
    for metric in ("bleu", "wer"):
        assert Path(f"there.metric={metric}").read_bytes() == Path(f"here.metric={metric}").read_bytes()
    assert not list(Path().glob(".*"))


def test_members_train_and_a_list_is_rescored_in_shards(slurm, cslm):
    train = f"train train.text=train.txt dev.text=dev.txt out=mixed shards=2 {cslm.tiny}"
    status, out, err = slurm.finish(slurm.cslm(train))
    assert (status, err, out) == (0, [], cslm("perplexity model=model text=dev.txt").out)
    cslm("rescore nbest=test.nbest model=model out=whole threads=1")
    assert slurm.finish(slurm.cslm("rescore nbest=test.nbest model=mixed out=merged shards=3")) == (0, "", [])
    assert Path("merged").read_bytes() == Path("whole").read_bytes()


def test_a_cancelled_job_stops_no_other(slurm, cslm):
    os.mkfifo("pipe")  # its reader waits for ever
    program = slurm.cslm("rerank -m nbest=pipe,dev.nbest out=best")
    wait_until(lambda: list(Path().glob(".cslm-jobs-*/0/stderr")))
    slurm.ask(f"scancel {slurm.ask('squeue --noheader --format=%F').split()[0]}_0")
    status, _, (line,) = slurm.finish(program)
    assert status == 1 and line.startswith("cslm: nbest=pipe: ") and "its logs are in" in line
    assert len(Path("best.nbest=dev.nbest").read_text().splitlines()) == 40


def test_a_preempted_job_is_queued_again_and_awaited(slurm, cslm):
    os.mkfifo("late")
    program = slurm.cslm("rerank nbest=late out=best")
    wait_until(lambda: list(Path().glob(".cslm-jobs-*/0/stderr")))
    job = slurm.ask("squeue --noheader --format=%A").strip()
    slurm.ask(f"scancel --signal=USR2 {job}")  # Slurm's warning, as submitit asks for it
    wait_until(lambda: slurm.ask("squeue --noheader --format=%T").strip() == "PENDING")
    Path("dev.nbest").replace("late")
    assert slurm.finish(program) == (0, "", ["best: 40 sentences, 0 changed from the first pass"])
    assert len(Path("best").read_text().splitlines()) == 40


def test_stopping_the_command_cancels_its_jobs(slurm, cslm):
    os.mkfifo("pipe")
    program = slurm.cslm("evaluate -m hyp=pipe refs=dev.txt seed=0,1,2")
    wait_until(lambda: list(Path().glob(".cslm-jobs-*/0/stderr")))
    program.terminate()
    assert slurm.finish(program) == (143, "", [])
    assert not slurm.ask("squeue --noheader") and not list(Path().glob(".*"))


def test_a_refused_submission_gets_one_line(slurm, cslm):
    program = slurm.cslm("rerank nbest=dev.nbest out=best hydra.launcher.partition=absent")
    status, out, (line,) = slurm.finish(program)
    assert (status, out) == (1, "") and "invalid partition" in line


def srun(slurm, line):
    command = ["srun", "--ntasks=2", "sh", "-c", f"{sys.executable} -m rescoring.cli {line}"]
    return slurm.finish(slurm.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE))


def test_sruns_tasks_train_one_model_together(slurm, cslm):
    status, out, err = srun(slurm, f"train train.text=train.txt dev.text=dev.txt out=shared {cslm.tiny}")
    assert (status, out) == (0, cslm("perplexity model=model text=dev.txt").out)
    assert len(err) == len(set(err)) and all(line.startswith("network") for line in err)
    assert not list(Path().glob(".*"))


def test_a_launchers_job_may_have_several_tasks(slurm, cslm):
    run = "run train.text=train.txt dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest restarts=0"
    status, out, err = slurm.finish(slurm.cslm(f"{run} out=run {cslm.tiny} hydra.launcher.tasks_per_node=2"))
    assert status == 0 and out.count("signature") == 1, err
    assert not [line for line in err if "launcher" in line or "ranks" in line] and not list(Path().glob(".*"))


def test_sruns_tasks_keep_their_own_outputs(slurm, cslm):
    assert srun(slurm, "rerank nbest=dev.nbest out=best$SLURM_PROCID")[0] == 0
    assert Path("best0").read_text() == Path("best1").read_text()
