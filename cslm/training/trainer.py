"""Spreads the members of an ensemble over cores, processes and GPUs. Each trains independently."""

import threading
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import as_completed
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import torch

from cslm.neural.network import Network
from cslm.runtime.compute import Compute, torch_workers
from cslm.runtime.processes import exit_on_sigterm, in_processes
from cslm.runtime.threads import available_cores
from cslm.text.sentences import Text
from cslm.training.checkpoints import Checkpoints
from cslm.training.examples import Examples, WeightedText
from cslm.training.fitting import Progress, fit
from cslm.training.module import NetworkModule
from cslm.training.pair_examples import PairExamples
from cslm.training.recipe import Recipe

# What one training process needs of a GPU, generously: its context, and copies of the weights and the text.
_GPU_BYTES, _GPU_BYTES_A_WEIGHT, _GPU_BYTES_A_WORD = 3 << 29, 32, 160
_ADVISERS_OF_CODERS = "pytorch_lightning|lightning_fabric"


@dataclass(frozen=True)
class EnsembleTrainer:
    """All that a process needs to train some members. The texts have the networks' vocabulary."""

    networks: dict[str, Network]  # as they start
    seeds: Mapping[str, tuple[int, ...]]
    recipe: Recipe
    corpora: Sequence[WeightedText]
    dev: Text
    folder: Path  # for checkpoints

    def only(self, names: Sequence[str]) -> Self:
        return replace(self, networks={name: self.networks[name] for name in names})

    def unfinished(self) -> list[str]:
        return [name for name in self.networks if not Checkpoints(self.folder, name).finished.exists()]

    def teach(self, devices: Sequence[Compute], progress: Progress) -> None:
        """Each device gets a process, and a GPU several, since one small network cannot fill it."""
        names, threads = self._largest_first(), devices[0].threads
        is_full = threads <= len(devices)  # then a GPU that allows one process must not be opened here
        room = [1 if device.on_cpu or is_full else self._room_on(device.device) for device in devices]
        places = [
            device
            for turn in range(max(room))
            for device, most in zip(devices, room, strict=True)
            if turn < most
        ]
        places = places[: min(len(names), max(threads, len(devices)))]
        if len(places) == 1:
            self._teach_here(places[0], progress)
            return
        shares = [self.only(names[number :: len(places)]) for number in range(len(places))]
        calls = [
            partial(share._teach_here, replace(place, threads=max(1, threads // len(places))))
            for share, place in zip(shares, places, strict=True)
            if share.unfinished()
        ]
        with exit_on_sigterm():
            in_processes(calls, progress)

    def _teach_here(self, compute: Compute, progress: Progress) -> None:
        """Small products scale badly across cores, so each core takes a member."""
        names, unfinished = self._largest_first(), self.unfinished()
        if not unfinished:
            return
        shapes = {self.networks[name].shape.right_to_left: self.networks[name].shape for name in unfinished}
        kind = PairExamples if self.dev.sources else Examples
        examples = {
            direction: [
                kind(texts, shape, compute.device) for texts in (self.corpora, [WeightedText(self.dev)])
            ]
            for direction, shape in shapes.items()
        }
        stop = threading.Event()

        def teach_one(name: str) -> None:
            train, dev = examples[self.networks[name].shape.right_to_left]
            lesson = NetworkModule(deepcopy(self.networks[name]), self.recipe, train, dev, self.seeds[name])
            fit(lesson, Checkpoints(self.folder, name), compute, progress, stop)

        with exit_on_sigterm(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=_ADVISERS_OF_CODERS)
            for group, at_once in _rounds(names, compute.threads if compute.on_cpu else 1):
                # Finished members count here too: another number of threads would round differently.
                with torch_workers(at_once, max(1, compute.threads // at_once)) as pool:
                    try:
                        for job in as_completed(
                            [pool.submit(teach_one, n) for n in group if n in unfinished]
                        ):
                            job.result()
                    except BaseException:
                        stop.set()
                        raise

    def _largest_first(self) -> list[str]:
        return sorted(self.networks, key=lambda name: -self.networks[name].shape.projection)

    def _room_on(self, gpu: torch.device) -> int:
        weights = sum(values.numel() for values in self.networks[self._largest_first()[0]].parameters())
        words = sum(len(text.tokens) * max(1, weight) for text, weight in self.corpora)
        needed = _GPU_BYTES + _GPU_BYTES_A_WEIGHT * weights + _GPU_BYTES_A_WORD * words
        return max(1, int(torch.cuda.mem_get_info(gpu)[0] / needed))


def _rounds(names: list[str], cores: int) -> list[tuple[list[str], int]]:
    """Members, and how many train at once. Any left over join the last full round, so no core idles."""
    if cores < available_cores():  # a fuller round would spread to cores that are not ours
        return [(names, min(len(names), cores))] if names else []
    left_over = len(names) % cores
    last = min(len(names), cores + left_over) if left_over else 0
    rounds = [(names[: len(names) - last], cores), (names[len(names) - last :], last)]
    return [(group, at_once) for group, at_once in rounds if group]
