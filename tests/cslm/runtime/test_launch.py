import os
import socket

import pytest

from cslm.runtime import launch
from cslm.runtime.launch import Launch
from tests.cslm.launching import as_srun, as_torchrun


@pytest.fixture
def detected(monkeypatch):
    def detect(variables):
        monkeypatch.setattr(os, "environ", variables)
        monkeypatch.setattr(launch, "available_cores", lambda: 8)
        return Launch.detect()

    return detect


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {
            "SLURM_NTASKS": "4",
            "SLURM_PROCID": "0",
            "SLURM_LOCALID": "0",
            "SLURM_JOB_ID": "7",
        },  # a batch script
        as_srun(0, 1) | {"SLURM_NTASKS": "4", "SLURM_ARRAY_TASK_ID": "3"},
        as_srun(1) | as_torchrun(0, 1),
        {"RANK": "captain", "WORLD_SIZE": "2", "LOCAL_RANK": "0"},
    ],
)
def test_a_process_that_was_started_alone_is_no_rank(detected, variables):
    assert detected(variables) is None


def test_torchrun_inside_srun_counts_its_own_processes(detected):
    on_two_nodes = {"WORLD_SIZE": "8", "LOCAL_WORLD_SIZE": "4", "MASTER_ADDR": "first"}
    found = detected(as_srun(1) | as_torchrun(6) | on_two_nodes | {"LOCAL_RANK": "2"})
    assert (found.rank, found.count, found.local_rank, found.cores) == (6, 8, 2, 2)
    assert found.host == socket.gethostname()
    assert detected(as_torchrun(0) | on_two_nodes).host == "first"


def test_sruns_tasks_have_their_own_cores_and_each_step_its_own_name(detected):
    first = detected(as_srun(0))
    assert (first.cores, detected(as_srun(0) | {"SLURM_CPUS_PER_TASK": "8"}).cores) == (1, 8)
    assert first.name == detected(as_srun(1)).name != detected(as_srun(0) | {"SLURM_STEP_ID": "1"}).name


@pytest.mark.parametrize("launcher", [as_srun, as_torchrun])
def test_a_launch_on_one_node_listens_on_loopback_only(detected, launcher):
    with detected(launcher(0)).listen() as server:
        assert server.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize(
    ("devices", "gpus", "expected"),
    [
        (["auto"], 4, "cuda:1"),
        (["cuda"], 4, "cuda:1"),
        (["auto"], 1, "cuda:0"),  # as under --gpus-per-task=1
        (["auto"], 0, "auto"),
        (["cpu"], 4, "cpu"),
        (["cuda:2", "cuda:3"], 4, "cuda:3"),
    ],
)
def test_a_rank_takes_its_local_gpu(detected, devices, gpus, expected):
    assert detected(as_torchrun(1)).own_device(devices, gpus) == expected
