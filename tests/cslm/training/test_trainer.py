from dataclasses import replace

import pytest
import torch

from cslm.runtime.compute import Compute
from cslm.text.corpus import Corpus
from cslm.text.sentences import Text
from cslm.training import trainer
from cslm.training.examples import WeightedCorpus
from cslm.training.fitting import Listeners
from cslm.training.initial_ensemble import new_ensemble
from tests.cslm import samples


@pytest.fixture
def ensemble(tmp_path):
    text, recipe = Text.of(samples.sentences(1, 20)), samples.recipe(projections=[4, 6, 8, 10, 12])
    networks = new_ensemble(Corpus.of(text), recipe, seed=0).networks
    seeds = dict.fromkeys(networks, (0,))
    return trainer.EnsembleTrainer(networks, seeds, recipe, [WeightedCorpus(Corpus.of(text))], text, tmp_path)


def test_only_the_named_networks_are_trained_and_each_only_once(ensemble, tmp_path):
    cpu, reported = Compute.choose("cpu", 1), set()
    ensemble.fit(["network2"], [cpu])
    ensemble.fit(["network2", "network4"], [cpu], Listeners(lambda name, *_: reported.add(name)))
    assert reported == {"network4"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["network2.trained", "network4.trained"]


@pytest.mark.parametrize(
    ("reads_source", "threads", "expected"),
    [
        (False, 8, [(0, 4, "531"), (1, 4, "42")]),
        (True, 8, [(0, 2, "51"), (1, 2, "4"), (0, 2, "3"), (0, 2, "2")]),
        (True, 3, [(0, 1, "52"), (1, 1, "41"), (0, 1, "3")]),
        (True, 1, [(0, 1, "531"), (1, 1, "42")]),
    ],
)
def test_a_gpu_gets_one_stack_or_as_many_processes_as_its_memory_and_the_threads_allow(
    ensemble, monkeypatch, reads_source, threads, expected
):
    """Each process is shown as its GPU, its threads, and the numbers of its networks."""
    if reads_source:
        ensemble = replace(ensemble, dev=ensemble.dev.translating(ensemble.dev))
    free, calls = [5 << 30, 2 << 30], []
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda gpu: (free[gpu.index], 8 << 30))
    monkeypatch.setattr(trainer, "check_works", lambda gpu: None)
    monkeypatch.setattr(trainer, "is_exclusive", lambda gpu: False)
    monkeypatch.setattr(trainer, "in_processes", lambda own, progress: calls.extend(own))
    ensemble.fit(list(ensemble.networks), [Compute(f"cuda:{index}", threads) for index in (0, 1)])
    found = []
    for call in calls:
        (compute,), networks = call.args, call.func.__self__.networks
        found.append((compute.device.index, compute.threads, "".join(name[-1] for name in networks)))
    assert found == expected
