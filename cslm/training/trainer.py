"""Spreads the networks of an ensemble over cores, processes and GPUs. Each trains independently."""

import threading
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import as_completed
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch

from cslm.neural.network import Network
from cslm.runtime.compute import Compute
from cslm.runtime.processes import exit_on_sigterm, in_processes
from cslm.runtime.threads import available_cores
from cslm.runtime.torch_workers import torch_workers
from cslm.text.sentences import Text
from cslm.training.checkpoints import Checkpoints
from cslm.training.examples import Examples, WeightedText
from cslm.training.fitting import fit_network
from cslm.training.module import NetworkModule
from cslm.training.options import Progress
from cslm.training.pair_examples import PairExamples
from cslm.training.recipe import Recipe

# What one training process needs of a GPU, generously: its context, and copies of the weights and the text.
_GPU_BYTES, _GPU_BYTES_PER_WEIGHT, _GPU_BYTES_PER_WORD = 3 << 29, 32, 160


@dataclass(frozen=True)
class EnsembleTrainer:
    """Trains networks, and leaves each one's result in its `Checkpoints`. It can be sent to a process."""

    networks: Mapping[str, Network]  # by name, with their initial weights, which are never changed
    seeds: Mapping[str, tuple[int, ...]]  # by name
    recipe: Recipe
    corpora: Sequence[WeightedText]  # in the networks' vocabulary, as `dev` is
    dev: Text
    folder: Path  # for checkpoints

    def fit(self, names: Sequence[str], devices: Sequence[Compute], progress: Progress | None = None) -> None:
        """Train the named networks, each from its checkpoint if it has one. Finished ones are skipped.

        Args:
            names: Keys of `networks`.
            devices: Where to train. They share the CPU threads of the first.
            progress: Is told how far each network is, from worker threads.
        """
        names = sorted(names, key=lambda name: -self.networks[name].shape.projection)  # largest first
        workers, progress = self._workers(names, devices), progress or (lambda *_: None)
        calls = []
        for number, compute in enumerate(workers):
            networks = {name: self.networks[name] for name in names[number :: len(workers)]}
            trainer = replace(self, networks=networks)  # so that a process is sent only its own networks
            if trainer._unfinished():
                calls.append(partial(trainer._fit_in_this_process, compute))
        with exit_on_sigterm():
            if len(workers) > 1:
                in_processes(calls, progress)
            elif calls:
                calls[0](progress)

    def _workers(self, names: Sequence[str], devices: Sequence[Compute]) -> list[Compute]:
        """The device and threads of each process. A GPU gets several, as one small network cannot fill it."""
        threads = devices[0].threads
        # Without threads to spare, no GPU is asked for its memory: one that allows a single process would
        # then be taken by this one.
        capacities = [
            1 if device.on_cpu or threads <= len(devices) else self._processes_that_fit(names[0], device)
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

    def _processes_that_fit(self, name: str, gpu: Compute) -> int:
        """How many networks as large as the named one can train at once in the GPU's free memory."""
        weights = sum(values.numel() for values in self.networks[name].parameters())
        words = sum(len(text.tokens) * max(1, weight) for text, weight in self.corpora)
        needed = _GPU_BYTES + _GPU_BYTES_PER_WEIGHT * weights + _GPU_BYTES_PER_WORD * words
        return max(1, int(torch.cuda.mem_get_info(gpu.device)[0] / needed))

    def _unfinished(self) -> list[str]:
        return [name for name in self.networks if not Checkpoints.of(self.folder, name).finished.exists()]

    def _fit_in_this_process(self, compute: Compute, progress: Progress) -> None:
        """Small matrix products scale badly across cores, so each core takes a network of its own."""
        unfinished, stop = self._unfinished(), threading.Event()
        # Networks that read in the same direction share their examples.
        shapes = {self.networks[name].shape.right_to_left: self.networks[name].shape for name in unfinished}
        make_examples = partial(PairExamples if self.dev.sources else Examples, device=compute.device)
        examples = {
            direction: (make_examples(self.corpora, shape), make_examples([WeightedText(self.dev)], shape))
            for direction, shape in shapes.items()
        }

        def fit_one(name: str) -> None:
            train, dev = examples[self.networks[name].shape.right_to_left]
            module = NetworkModule(deepcopy(self.networks[name]), self.recipe, train, dev, self.seeds[name])
            fit_network(module, Checkpoints.of(self.folder, name), compute, partial(progress, name), stop)

        # Lightning's warnings are advice to programmers, on which a user cannot act.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            # Finished networks count in the rounds too: another number of threads would round differently.
            for names, at_once in _rounds(list(self.networks), compute.threads if compute.on_cpu else 1):
                with torch_workers(at_once, max(1, compute.threads // at_once)) as pool:
                    try:
                        jobs = [pool.submit(fit_one, name) for name in names if name in unfinished]
                        for job in as_completed(jobs):
                            job.result()
                    except BaseException:
                        stop.set()
                        raise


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
