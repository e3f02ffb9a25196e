"""torch's process group for the ranks of a launch, and Lightning's DDP strategy on it."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

import torch
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy
from torch import distributed

from cslm.errors import InputError
from cslm.runtime.compute import Compute
from cslm.runtime.launch import LOOPBACK, Launch
from cslm.runtime.ranks import RankResources
from cslm.training.checkpoints import Diverged


class Rendezvous(NamedTuple):
    """The store through which so many `ranks` find each other."""

    host: str
    port: int
    ranks: int

    @classmethod
    @contextmanager
    def hosted(cls, launch: Launch, ranks: int) -> Iterator[Self]:
        """Serve one on a free port. torch would listen on every address, so it is handed a socket."""
        if distributed.is_initialized():
            raise InputError(
                "this program has a process group of torch's already, and training under a launcher makes "
                "its own; train before init_process_group, or in one rank alone"
            )
        server = launch.listen()
        port = server.getsockname()[1]
        store = distributed.TCPStore(
            LOOPBACK, port, is_master=True, wait_for_workers=False, master_listen_fd=server.detach()
        )
        yield cls(launch.host, store.port, ranks)


def own_compute(resources: RankResources) -> Compute:
    """The device and the threads of one rank."""
    gpus = 0 if set(resources.devices) == {"cpu"} else torch.cuda.device_count()
    return Compute.choose(
        resources.launch.own_device(resources.devices, gpus), resources.threads or resources.launch.cores
    )


@contextmanager
def process_group(rendezvous: Rendezvous, rank: int, compute: Compute) -> Iterator[None]:
    """Make torch's default group, and give this thread the device. An InterruptedError ends the block."""
    store = distributed.TCPStore(rendezvous.host, rendezvous.port)
    store.set(f"device {rank}", "cpu" if compute.on_cpu else _identity(compute.device))
    check_devices([store.get(f"device {each}").decode() for each in range(rendezvous.ranks)])
    if rendezvous.host == LOOPBACK:  # or gloo would listen on the host's public address
        os.environ.setdefault("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
    if not compute.on_cpu:
        torch.cuda.set_device(compute.device)
    distributed.init_process_group(
        "gloo" if compute.on_cpu else "nccl",
        store=store,
        rank=rank,
        world_size=rendezvous.ranks,
        device_id=None if compute.on_cpu else compute.device,
    )
    # Ranks leave the group only if they all leave at one step. Otherwise that might wait for ever.
    try:
        yield
    except InterruptedError:
        pass
    except Diverged:
        distributed.destroy_process_group()
        raise
    distributed.destroy_process_group()


def check_devices(devices: list[str]) -> None:
    """Refuse what NCCL cannot do. Each rank's device is "cpu", or something that tells its GPU apart."""
    if set(devices) == {"cpu"}:
        return
    if "cpu" in devices:
        raise InputError(
            f"rank {devices.index('cpu')} has no GPU, and others have; give each one, or give device=cpu"
        )
    if len(set(devices)) < len(devices):
        raise InputError(
            f"{len(devices)} ranks have only {len(set(devices))} GPUs between them; "
            "start one process for each GPU, and leave device= out"
        )


def _identity(gpu: torch.device) -> str:
    """The GPU's host and UUID. Its number would not do, as each of srun's tasks may have a cuda:0."""
    return f"{socket.gethostname()} {torch.cuda.get_device_properties(gpu).uuid}"


class RankStrategy(DDPStrategy):
    """DDP on the group that exists. To Lightning, each rank is a node with one device."""

    def __init__(self) -> None:
        super().__init__(cluster_environment=_GroupEnvironment(), gradient_as_bucket_view=True)

    @property
    def launcher(self) -> None:
        """None, since Lightning's launcher would start processes and set the number of threads."""


class _GroupEnvironment(LightningEnvironment):
    """Takes ranks from torch's group. The launcher's variables also count processes with other jobs."""

    def local_rank(self) -> int:
        return 0

    def node_rank(self) -> int:
        return distributed.get_rank()

    def teardown(self) -> None:
        """Do nothing, since Lightning's own method would delete the variable WORLD_SIZE."""
