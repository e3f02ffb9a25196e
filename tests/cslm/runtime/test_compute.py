import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from cslm.runtime.compute import Compute
from cslm.runtime.torch_workers import torch_workers


def threads_of_a_new_thread():
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(torch.get_num_threads).result()


def test_workers_have_their_own_thread_count_and_leave_the_others_alone():
    before = torch.get_num_threads(), threads_of_a_new_thread()
    with torch_workers(2, threads_each=before[1] + 1) as pool:
        assert set(pool.map(lambda _: torch.get_num_threads(), range(8))) == {before[1] + 1}
        assert (torch.get_num_threads(), threads_of_a_new_thread()) == before
    assert Compute.choose("cpu", 3).map(lambda job: (job, torch.get_num_threads()), "ab") == [
        ("a", 1),
        ("b", 1),
    ]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_server_process_gets_workers_of_its_own():
    compute = Compute.choose("cpu", 1)
    assert compute.map(abs, [-1]) == [1]
    child = multiprocessing.get_context("fork").Process(target=compute.map, args=(abs, [-1]), daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_choosing_the_cpu_does_not_import_torch():
    program = """
import sys
from cslm.runtime import compute
for device in "cpu", "cpu" if compute._has_gpu_driver() else "auto":
    chosen = compute.Compute.choose(device)
    assert chosen.on_cpu and chosen.threads and chosen.batch_bytes() and not chosen.scores_in_tensors
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
