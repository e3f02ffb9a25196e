import os

import pytest

import cslm
from cslm.runtime.threads import available_cores
from tests.cslm.backoff.twins import DATA


@pytest.fixture
def slurm(monkeypatch):
    """Makes this process seem bound to so many cores, with these variables of Slurm's."""

    def enter(bound, **variables):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(bound)), raising=False)
        for name in [name for name in os.environ if name.startswith("SLURM_")]:
            monkeypatch.delenv(name)
        for name, value in variables.items():
            monkeypatch.setenv(f"SLURM_{name}", value)

    return enter


@pytest.mark.parametrize(
    ("bound", "variables", "cores"),
    [
        (64, {}, 64),
        (64, {"CPUS_PER_TASK": "4", "CPUS_ON_NODE": "16"}, 4),
        (64, {"CPUS_ON_NODE": "16"}, 16),
        (2, {"CPUS_PER_TASK": "4"}, 2),
        (8, {"CPUS_PER_TASK": ""}, 8),
    ],
)
def test_a_slurm_job_uses_what_it_was_granted(slurm, bound, variables, cores):
    slurm(bound, **variables)
    assert available_cores() == cores


@pytest.mark.parametrize(("bound", "threads", "lines"), [(1, None, 1), (4, None, 0), (1, 1, 0)])
def test_a_step_with_fewer_cores_than_its_job_says_so(slurm, caplog, bound, threads, lines):
    slurm(bound, CPUS_PER_TASK="4", STEP_ID="0")
    cslm.score(DATA / "phrases.arpa", ["the room"], device="cpu", threads=threads)
    assert sum("--cpus-per-task=4" in message for message in caplog.messages) == lines
