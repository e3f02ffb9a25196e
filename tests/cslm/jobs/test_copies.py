"""A launcher's copies of one job, without torch: who does the work, and how all of them end."""

import signal
from pathlib import Path

import pytest

import cslm
from tests.cslm.launching import as_srun, as_torchrun, ended, launched

SCRIPT = """
import os, sys, threading, time
from cslm.errors import InputError
from cslm.jobs import copies
from cslm.runtime import ranks
from cslm.runtime.launch import Launch
copies._SECONDS_OF_HEAD_START, ranks._SECONDS_AFTER_FAILURE = 0.5, 0.2
rank, case = Launch.detect().rank, sys.argv[1]
out = f"out{rank}" if case == "apart" else "out"
ranks._SECONDS_FOR_THE_FIRST = ranks._SECONDS_AT_LEAST = 1 if case == "apart" else 60

def task(number, resources, stop):
    if case == "mistake" and number:
        raise InputError("a mistake")
    if case == "fault" and number:
        raise KeyError("a fault")
    if case in ("mistake", "fault", "stuck"):
        print("working", flush=True)
        threading.Event().wait()  # as in a collective of NCCL's

def work():
    leader = ranks.current_leader()
    followers = leader.gather()
    leader.run(task, task, followers)
    return len(followers)

while rank and case != "apart" and not any(name.endswith(sys.argv[2]) for name in os.listdir()):
    time.sleep(0.05)  # so that rank 0 leads even on a busy machine
try:
    print(*copies.once_for_all_copies({"out": out, "threads": rank}, work))
except InputError as error:
    sys.exit(f"{type(error).__name__}: {error}")
"""


def started(case, folder, generation=0, **options):
    return launched(["-c", SCRIPT, case, f".{generation}"], folder, **options)


@pytest.mark.parametrize("launcher", [as_torchrun, as_srun])
def test_one_copy_does_the_work_and_all_get_its_result(tmp_path, launcher):
    with started("plain", tmp_path, launcher=launcher) as ranks:
        assert list(map(ended, ranks)) == [(0, "True 1\n", []), (0, "False 1\n", [])]
    assert not list(tmp_path.iterdir())


def test_tasks_with_their_own_outputs_each_do_their_own_work(tmp_path):
    with started("apart", tmp_path, launcher=as_srun) as ranks:
        for status, out, (line,) in map(ended, ranks):
            assert (status, out) == (0, "True 0\n") and "started 2 processes" in line
    assert not list(tmp_path.iterdir())


def test_calls_are_copies_only_if_their_texts_and_settings_are_the_same(monkeypatch):
    def identity(text="a.txt", **keywords):
        return cslm.train(text, iter(["dev"]), "out", **keywords)

    monkeypatch.setattr("cslm.jobs.job.once_for_all_copies", lambda keywords, *_: (True, repr(keywords)))
    assert identity() == identity(Path("a.txt"), progress=print, logger="csv")
    others = identity("b.txt"), identity(["a b"]), identity(vocabulary=9), identity(ensemble_epochs=2)
    assert len({identity(), *others}) == 5


def test_a_followers_mistake_ends_a_leader_that_waits_for_it(tmp_path):
    with started("mistake", tmp_path) as ranks:
        found = [(status, err) for status, _, err in map(ended, ranks)]
    assert found == [(1, ["InputError: a mistake"]), (1, ["FailedElsewhere: a mistake"])]


def test_a_followers_fault_keeps_its_traceback(tmp_path):
    with started("fault", tmp_path) as ranks:
        status, _, err = ended(ranks[0])
    assert status == 1 and "RuntimeError: rank 1 failed:" in err and "KeyError: 'a fault'" in err


@pytest.mark.parametrize(("killed", "who"), [(0, "the leading rank"), (1, "rank 1")])
def test_no_rank_waits_for_one_that_was_killed(tmp_path, killed, who):
    with started("stuck", tmp_path) as ranks:
        assert [rank.stdout.readline() for rank in ranks] == ["working\n"] * 2
        ranks[killed].kill()
        status, _, (line,) = ended(ranks[1 - killed])
    assert status == 1 and line.startswith(f"InputError: {who} was killed")
    assert not list(tmp_path.iterdir())


def test_the_file_of_a_killed_leader_is_passed_over_and_removed(tmp_path):
    with started("plain", tmp_path, generation=9) as ranks:  # rank 1 never comes
        while not any(path.stat().st_size for path in tmp_path.iterdir()):
            assert ranks[0].poll() is None
        (path,) = tmp_path.iterdir()
        assert path.stat().st_mode & 0o077 == 0
        ranks[0].send_signal(signal.SIGKILL)
    with started("plain", tmp_path, generation=1) as ranks:
        assert [ended(rank)[1] for rank in ranks] == ["True 1\n", "False 1\n"]
    assert not list(tmp_path.iterdir())
