"""Spreads the networks of an ensemble over cores, processes and GPUs.

Each trains independently, except under a launcher, whose ranks train one network after another together.

On a CPU, the model is the same for any `threads` below twice the number of networks, since each network then
has one thread. The same holds for shards.
"""

import gc
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch

from cslm.neural.stack import stacking_key
from cslm.runtime.compute import Compute
from cslm.runtime.decisions import announce
from cslm.runtime.gpu_probe import check_works, is_exclusive
from cslm.runtime.processes import Relay, exit_on_sigterm, in_processes
from cslm.runtime.ranks import Leader, RankResources, current_leader
from cslm.runtime.threads import available_cores
from cslm.runtime.torch_workers import prepare_worker
from cslm.text.corpus import Corpus
from cslm.text.sentences import Text
from cslm.training.checkpoints import Checkpoints
from cslm.training.distributed import FollowingMember, RankModule
from cslm.training.examples import Examples, WeightedCorpus
from cslm.training.fitting import Listeners, fit_network
from cslm.training.initial_ensemble import InitialNetwork
from cslm.training.member import Member
from cslm.training.module import MembersModule, NetworkModule
from cslm.training.pair_examples import PairExamples
from cslm.training.process_group import Rendezvous, own_compute, process_group
from cslm.training.recipe import Recipe
from cslm.training.stacked.module import StackModule
from cslm.training.worker_threads import run_until_stopped, without_library_advice

# What one network's process needs of a GPU, generously: its context, and copies of the weights and the text.
_GPU_BYTES, _GPU_BYTES_PER_WEIGHT, _GPU_BYTES_PER_WORD = 3 << 29, 32, 160
_NOBODY = Listeners()


@dataclass(frozen=True)
class EnsembleTrainer:
    """Trains networks, and leaves each one's result in its `Checkpoints`. It can be sent to a process."""

    networks: Mapping[str, InitialNetwork]  # by name
    seeds: Mapping[str, tuple[int, ...]]  # by name
    recipe: Recipe
    corpora: Sequence[WeightedCorpus]  # in the networks' vocabulary, as `dev` is
    dev: Text
    folder: Path  # for checkpoints

    def fit(self, names: Sequence[str], devices: Sequence[Compute], listeners: Listeners = _NOBODY) -> None:
        """Train the named networks, each from its checkpoint if it has one. Finished ones are skipped.

        Args:
            names: Keys of `networks`.
            devices: Where to train. They share the CPU threads of the first.
            listeners: They are told how far each network is.
        """
        names = sorted(names, key=lambda name: -self.networks[name].shape.projection)  # largest first
        if (leader := current_leader()) and (followers := leader.gather()):
            self._fit_in_ranks(names, leader, followers, listeners)
            return
        if len({device.device_name for device in devices}) >= 2 * len(names):
            announce(
                f"device=: each network takes one device, so {len(devices) - len(names)} stay idle; "
                "under torchrun, all share each network"
            )
        workers, calls = self._workers(names, devices), []
        for number, compute in enumerate(workers):
            networks = {name: self.networks[name] for name in names[number :: len(workers)]}
            trainer = replace(self, networks=networks)  # so that a process is sent only its own networks
            if trainer._unfinished():
                calls.append(partial(trainer._fit_in_this_process, compute))
        with exit_on_sigterm():
            if len(workers) > 1:
                in_processes(calls, listeners.receive)
            elif calls:
                calls[0](listeners.receive)

    def _fit_in_ranks(
        self, names: Sequence[str], leader: Leader, followers: Sequence[int], listeners: Listeners
    ) -> None:
        networks = {name: self.networks[name] for name in self._unfinished() if name in names}
        if not networks:
            return
        with Rendezvous.hosted(leader.resources.launch, len(followers) + 1) as rendezvous:
            task = partial(replace(self, networks=networks)._fit_as_rank, rendezvous, 1 / len(names))
            leader.run(partial(task, listeners), partial(task, _NOBODY), followers)

    def _fit_as_rank(
        self,
        rendezvous: Rendezvous,
        time_share: float,
        listeners: Listeners,
        rank: int,
        resources: RankResources,
        stop: threading.Event,
    ) -> None:
        compute = own_compute(resources)
        prepare_worker(compute.threads)
        member = self._member_maker(list(self.networks), compute, FollowingMember if rank else Member)
        with without_library_advice(), process_group(rendezvous, rank, compute):
            for name in self.networks:
                module = RankModule(member(name, time_share), compute, stop)
                fit_network(module, listeners, module.all_stop)

    def _workers(self, names: Sequence[str], devices: Sequence[Compute]) -> list[Compute]:
        """The device and threads of each process. A GPU gets several if its networks cannot be stacked."""
        threads = devices[0].threads
        capacities = [
            1
            if device.on_cpu or self._trains_in_stacks(device) or threads <= len(devices)
            else self._processes_that_fit(names[0], device)
            for device in devices
        ]
        workers = [
            device
            for turn in range(max(capacities))
            for device, capacity in zip(devices, capacities, strict=True)
            if turn < capacity
        ]
        workers = workers[: min(len(names), max(threads, len(devices)))]
        return [replace(worker, threads=max(1, threads // len(workers))) for worker in workers]

    def _trains_in_stacks(self, compute: Compute) -> bool:
        """One small network cannot fill a GPU. On a CPU, a stack's padding would only cost time.

        Sources and sampled words give each network's step shapes of its own.
        """
        return not (compute.on_cpu or self.dev.sources or self.recipe.samples)

    def _processes_that_fit(self, name: str, gpu: Compute) -> int:
        """How many networks as large as the named one can train at once in the GPU's free memory."""
        if is_exclusive(gpu.device):  # asking for its memory would take it for this process
            return 1
        check_works(gpu.device)
        weights = sum(values.numel() for values in self.networks[name].make().parameters())
        words = sum(corpus.words * max(1, weight) for corpus, weight in self.corpora)
        needed = _GPU_BYTES + _GPU_BYTES_PER_WEIGHT * weights + _GPU_BYTES_PER_WORD * words
        return max(1, int(torch.cuda.mem_get_info(gpu.device)[0] / needed))

    def _unfinished(self) -> list[str]:
        return [name for name in self.networks if not Checkpoints.of(self.folder, name).finished.exists()]

    def _member_maker(
        self, names: Sequence[str], compute: Compute, kind: type[Member] = Member
    ) -> Callable[[str, float], Member]:
        """A function that gives any of the named networks as of its checkpoint, with its examples."""
        make_examples = partial(PairExamples if self.dev.sources else Examples, device=compute.device)
        # Networks that differ only in their widths share their examples.
        examples = {
            shape: (
                make_examples(self.corpora, shape),
                make_examples([WeightedCorpus(Corpus.of(self.dev))], shape),
            )
            for shape in {replace(self.networks[name].shape, projection=0) for name in names}
        }

        def member(name: str, time_share: float) -> Member:
            network, checkpoints = self.networks[name].make(), Checkpoints.of(self.folder, name)
            train, dev = examples[replace(network.shape, projection=0)]
            return kind(name, network, self.seeds[name], self.recipe, train, dev, checkpoints, time_share)

        return member

    def _fit_in_this_process(self, compute: Compute, relay: Relay) -> None:
        """The work is done on other threads, so that a signal to this one lets it stop between two steps."""
        check_works(compute.device)
        unfinished, stop = self._unfinished(), threading.Event()
        member = self._member_maker(unfinished, compute)

        def fit(module: MembersModule) -> None:
            fit_network(module, Listeners.through(relay), stop)

        def fit_alone(name: str, round_size: int, at_once: int) -> None:
            time_share = round_size / len(self.networks) / math.ceil(round_size / at_once)
            fit(NetworkModule(member(name, time_share), compute))

        rounds: list[tuple[list[Callable[[], None]], int]]
        if self._trains_in_stacks(compute):
            rounds = [([partial(self._fit_in_stacks, member, fit, compute)], 1)]
        else:
            # Small matrix products scale badly across cores, so each core takes a network of its own.
            # Finished networks count in the rounds too: another number of threads would round differently.
            rounds = [
                (
                    [partial(fit_alone, name, len(names), at_once) for name in names if name in unfinished],
                    at_once,
                )
                for names, at_once in _rounds(list(self.networks), compute.threads if compute.on_cpu else 1)
            ]
        for calls, at_once in rounds:
            run_until_stopped(calls, at_once, compute.threads, stop)

    def _fit_in_stacks(
        self, member: Callable[[str, float], Member], fit: Callable[[MembersModule], None], compute: Compute
    ) -> None:
        """Each stack starts from checkpoints, so it is made anew when a member leaves or memory fails."""
        torch.cuda.set_device(compute.device)  # for this thread; the optimiser would touch the first GPU too
        most = len(self.networks)
        while unfinished := self._unfinished():
            time_share = 1 / math.ceil(len(self.networks) / most)
            stack = _next_stack([member(name, time_share) for name in unfinished])[:most]
            try:
                fit(StackModule(stack, compute))
                continue
            except torch.OutOfMemoryError:
                if len(stack) == 1:
                    raise
            most = (len(stack) + 1) // 2
            announce(f"{compute.device} lacks the memory for {len(stack)} networks at once; trying {most}")
            gc.collect()  # the error's frames hold tensors, and Lightning's cycles may hold the error


def _next_stack(members: Sequence[Member]) -> list[Member]:
    """The first of the `members`, and all that have its shape but for the width, and stand at its step."""
    keys = [(member.step, stacking_key(member.network.shape)) for member in members]
    return [member for member, key in zip(members, keys, strict=True) if key == keys[0]]


def _rounds(names: list[str], cores: int) -> list[tuple[list[str], int]]:
    """Groups of networks that train one group after another, and how many of each group train at once.

    Any networks that are left over join the last full round, so that no core idles.
    """
    if cores < available_cores():  # a fuller round would spread to cores that are not ours
        return [(names, min(len(names), cores))]
    left_over = len(names) % cores
    last = min(len(names), cores + left_over) if left_over else 0
    rounds = [(names[: len(names) - last], cores), (names[len(names) - last :], last)]
    return [(group, at_once) for group, at_once in rounds if group]
