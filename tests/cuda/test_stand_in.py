"""The stand-in behaves as CUDA does. Tests without its fixture also run on a real GPU, which checks that."""

import copy
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from cslm.runtime.processes import in_processes

WAITING = {
    "item": lambda x: x[0].item(),
    "bool": lambda x: bool(x.any()),
    "tolist": lambda x: x.tolist(),
    "nonzero": lambda x: x.nonzero(),
    "unique": lambda x: x.unique(),
    "bincount": lambda x: x.bincount(),
    "mask": lambda x: x[x > 1],
    "list of indices": lambda x: x[[0, 2]],
    "tensor as a number": lambda x: x[x[0]],
    "number at indices": lambda x: x.clone().__setitem__(x, 1),
    "repeat_interleave": lambda x: x.repeat_interleave(x),
    "download": lambda x: x.cpu(),
    "upload": lambda x: torch.ones(3).to(x.device),
    "tensor": lambda x: torch.tensor([1, 2], device=x.device),
}
NOT_WAITING = {
    "arithmetic": lambda x: (x * 2 + torch.tensor(1)).cumsum(0).sort(),
    "indices": lambda x: x[x],
    "number under a mask": lambda x: x.clone().__setitem__(x > 1, 1),
    "number in a slice": lambda x: x.clone().__setitem__(slice(2), 1),
    "sized repeat_interleave": lambda x: x.repeat_interleave(x, output_size=6),
    "pinned upload": lambda x: torch.ones(3).pin_memory().to(x.device, non_blocking=True),
    "pinned download": lambda x: x.to("cpu", non_blocking=True),
}


def small_network():
    torch.manual_seed(0)
    layers = torch.nn.Embedding(9, 4), torch.nn.LayerNorm(4), torch.nn.GELU(), torch.nn.Linear(4, 9)
    layers[3].weight = layers[0].weight
    return torch.nn.Sequential(*layers)


def train_step(network, optimiser, words):
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(network(words), words.flip(0)).backward()
    optimiser.step()


@pytest.mark.parametrize("inference", [False, True])
@pytest.mark.parametrize("name", WAITING | NOT_WAITING)
def test_waits_are_counted(stand_in, name, inference):
    x = torch.arange(4, device="cuda")
    with torch.inference_mode(inference), stand_in.counting() as counts:
        (WAITING | NOT_WAITING)[name](x)
    assert counts.waits == (name in WAITING), counts


@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
def test_a_real_gpu_waits_in_the_same_places(real_gpu):
    x, waited = torch.arange(4, device="cuda"), []
    torch.cuda.set_sync_debug_mode("error")
    try:
        for name, work in (WAITING | NOT_WAITING).items():
            try:
                work(x)
            except RuntimeError:
                waited.append(name)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert waited == list(WAITING)


def test_operations_are_counted_with_and_without_views(stand_in):
    with stand_in.counting() as counts:
        (torch.ones(2, 3, device="cuda").T + 1)[0].sum()
    assert (counts.operations, counts.without_views, counts.waits) == (5, 3, 0), counts


def test_mixed_devices_are_refused():
    here, there = torch.arange(3), torch.arange(3, device="cuda")
    for mixed in (
        lambda: here + there,
        lambda: here[there],
        lambda: torch.cat([there, here]),
        lambda: there.index_select(0, here),
        lambda: torch.rand(2, device="cuda", generator=torch.Generator()),
        lambda: there[None] @ there[:, None],
    ):
        with pytest.raises(RuntimeError):
            mixed()
    for to_numpy in np.asarray, lambda tensor: tensor.numpy():
        with pytest.raises(TypeError, match="numpy"):
            to_numpy(there)
    assert there.device == torch.device("cuda", 0) and there.to("cuda") is there
    assert torch.rand(2, device="cuda", generator=torch.Generator("cuda")).is_cuda


@pytest.mark.parametrize("options", [{}, {"fused": True}])
def test_training_equals_the_cpus(options):
    networks = [small_network(), small_network()]
    for network, device in zip(networks, ["cpu", "cuda"], strict=True):
        optimiser = torch.optim.AdamW(network.parameters(), 0.1, **options)
        network.to(device)
        for _ in range(3):
            train_step(network, optimiser, torch.arange(9, device=device))
    torch.save(copy.deepcopy(networks[1]).state_dict(), saved := io.BytesIO())
    saved.seek(0)
    assert_close(torch.load(saved, "cpu"), networks[0].state_dict(), rtol=0, atol=1e-4)
    assert_close(networks[1].cpu().state_dict(), networks[0].state_dict(), rtol=0, atol=1e-4)


def test_autocast_follows_cudas_rules():
    network = small_network().cuda()
    with torch.autocast("cuda", torch.bfloat16):
        logits = network(torch.arange(9, device="cuda"))
        dtypes = [
            each.dtype for each in (logits, logits @ logits, logits.softmax(1), logits.sum(), logits + 1)
        ]
    logits.float().sum().backward()
    assert dtypes == [torch.bfloat16, torch.bfloat16, torch.float32, torch.float32, torch.bfloat16]
    assert network[0].weight.grad.dtype == torch.float32


def test_copies_that_do_not_block_must_be_waited_for(stand_in):
    values = torch.ones(3, device="cuda").to("cpu", non_blocking=True)
    arrival = torch.cuda.current_stream().record_event()
    assert values.isnan().all() and values.is_pinned()
    arrival.synchronize()
    assert values.tolist() == [1, 1, 1]
    values.to("cuda", non_blocking=True)
    values += 1
    with pytest.raises(RuntimeError, match="pinned memory was changed"):
        torch.cuda.synchronize()


def test_memory_is_counted_and_runs_out(stand_in):
    stand_in.free_memory = 1000
    kept = torch.zeros(200, device="cuda")[:10]
    assert torch.cuda.mem_get_info()[0] == 200
    with pytest.raises(torch.OutOfMemoryError):
        torch.zeros(200, device="cuda")
    del kept
    stand_in.refuse_allocations(larger_than=100)
    torch.zeros(10, device="cuda")
    with pytest.raises(torch.OutOfMemoryError):
        torch.zeros(200, device="cuda")
    torch.zeros(200, device="cuda")


def test_a_graph_replays_a_training_step():
    networks, words = [small_network().cuda() for _ in range(2)], torch.arange(9, device="cuda")
    optimisers = [torch.optim.AdamW(each.parameters(), fused=True, capturable=True) for each in networks]
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        for network, optimiser in zip(networks, optimisers, strict=True):
            train_step(network, optimiser, words)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        train_step(networks[0], optimisers[0], words)
    for _ in range(2):
        words.copy_(words // 2)
        graph.replay()
        train_step(networks[1], optimisers[1], words)
    assert_close(*(copy.deepcopy(network).cpu().state_dict() for network in networks))


def test_a_graphs_traps_are_sprung(stand_in):
    x, first, second = torch.ones(2, device="cuda"), torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
    with pytest.raises(RuntimeError, match="capture"), torch.cuda.graph(torch.cuda.CUDAGraph()):
        x.sum().item()
    with torch.cuda.graph(first):
        doubled = x * 2
    with torch.cuda.graph(second, first.pool()):
        tripled = x * 2 + 1
    assert doubled.isnan().all()
    with stand_in.counting() as counts:
        second.replay()
    assert (counts.operations, counts.launches, tripled.tolist()) == (2, 1, [3, 3])
    first.replay()
    assert doubled.tolist() == [2, 2] and tripled.isnan().all()
    del x
    with pytest.raises(RuntimeError, match="freed"):
        first.replay()


def total_on_the_device(_):
    return torch.ones(3, device="cuda").sum().item()


def test_a_worker_process_has_the_device_too():
    assert in_processes([total_on_the_device]) == [3]


def test_nothing_is_left_behind(stand_in):
    program = """
import sys, torch
from tests.cuda.stand_in import installed
owners = torch, torch.cuda, torch.Tensor, torch.nn.Module, torch.optim.Optimizer
before = [dict(vars(owner)) for owner in owners], list(sys.path)
with installed():
    torch.ones(2, device="cuda", requires_grad=True).sum().backward()
assert ([dict(vars(owner)) for owner in owners], sys.path) == before
assert not torch.cuda.is_available() and not torch.accelerator.is_available()
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=Path(__file__).parents[2])
