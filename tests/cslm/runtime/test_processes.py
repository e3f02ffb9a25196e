import os
import signal
import time

import pytest

from cslm import InputError
from cslm.runtime.processes import in_processes


def answer(report):
    print("stray output must not spoil the replies")
    report("from", os.getpid())
    return os.getpid()


def refuse(report):
    raise InputError("a mistake")


def die(report):
    os.kill(os.getpid(), signal.SIGKILL)


def linger(report):
    time.sleep(600)


def test_each_call_has_a_process_and_its_reports_are_relayed():
    reports = []
    pids = in_processes([answer, answer], lambda *arguments: reports.append(arguments))
    assert len({os.getpid(), *pids}) == 3 and sorted(reports) == [("from", pid) for pid in sorted(pids)]


@pytest.mark.parametrize(("call", "message"), [(refuse, "a mistake"), (die, "status -9")])
def test_a_failure_stops_the_others(call, message):
    with pytest.raises(InputError, match=message):
        in_processes([linger, call])
