"""Training all members as one computation, against the CPU's loop over them as its slow twin."""

import csv
from functools import cache

import pytest
import torch
from numpy.testing import assert_allclose
from safetensors.numpy import load_file

from cslm import InputError
from cslm.runtime import graphs
from cslm.runtime.decisions import recorded_decisions
from cslm.training.recipe import Recipe
from cslm.training.stacked.learner import StackLearner
from cslm.training.stacked.module import StackModule
from tests.cslm import samples


class TimeToStop(Exception):
    pass


def recipe(preset="default", **changes):
    return samples.recipe(preset, **{"projections": [5, 8], "precision": "float32", "epochs": 2} | changes)


RECIPES = {
    "default": recipe(),
    "paper": recipe("paper"),
    "blocks and a short-list": recipe(blocks=2, tied=False, cuts=[], shortlist=20, epochs=1),
    "both directions": recipe("fast", projections=[5, 8, 6], right_to_left=1, epochs=1),
    "early stopping": recipe(projections=[1, 12], epochs=8, patience=1, dropout=0.0, learning_rate=0.02),
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return samples.Corpus.written(tmp_path_factory.mktemp("corpus"), 50)


@pytest.fixture(scope="module")
def looped(corpus, tmp_path_factory):
    """The folder of each of the `RECIPES`, trained on the CPU."""

    @cache
    def trained(name):
        folder = tmp_path_factory.mktemp("looped") / "model"
        samples.train(corpus, folder, RECIPES[name])
        return folder

    return trained


@pytest.fixture
def stacks(monkeypatch):
    """Collects, for each stack that is made, its step and its members' numbers."""
    found, make = [], StackModule.__init__

    def noted(module, members, compute):
        found.append((members[0].step, "".join(sorted(member.name[-1] for member in members))))
        make(module, members, compute)

    monkeypatch.setattr(StackModule, "__init__", noted)
    return found


def curves(folder):
    rows = csv.DictReader((folder / "curves.csv").read_text().splitlines())
    return {
        (row["member"], int(row["epoch"]), text): float(row[text])
        for row in rows
        for text in ("train_perplexity", "dev_perplexity")
        if row[text]
    }


def assert_same_model(folder, twin):
    assert curves(folder) == pytest.approx(curves(twin), rel=1e-4)
    assert {path.name for path in folder.iterdir()} == {path.name for path in twin.iterdir()}
    for path in twin.glob("network*.safetensors"):
        found, expected = load_file(folder / path.name), load_file(path)
        assert found.keys() == expected.keys()
        for name, values in expected.items():
            assert_allclose(found[name], values, rtol=0, atol=2e-4, strict=True, err_msg=name)


@pytest.mark.parametrize("name", RECIPES)
def test_each_member_learns_what_it_would_alone(corpus, looped, stacks, tmp_path, name):
    with recorded_decisions() as decisions:
        samples.train(corpus, tmp_path / "model", RECIPES[name], device="cuda")
    assert_same_model(tmp_path / "model", looped(name))
    assert not [decision for decision in decisions if "cuda" in decision]
    sizes = [len(members) for _, members in stacks]
    assert sizes == ([2, 1] if name == "early stopping" else [len(RECIPES[name].projections)])


def test_bunches_that_make_batches_uneven(tmp_path):
    corpus = samples.Corpus.written(tmp_path, 1100, size=60)
    bunched = recipe("fast", cuts=[8, 20], epochs=1)
    for device in "cpu", "cuda":
        samples.train(corpus, tmp_path / device, bunched, device=device)
    assert_same_model(tmp_path / "cuda", tmp_path / "cpu")


@pytest.mark.usefixtures("small_pools")
def test_a_text_of_several_pools_learns_the_same_and_resumes(tmp_path, ctrl_c_at):
    corpus, out = samples.Corpus.written(tmp_path, 100), tmp_path / "cuda"
    samples.train(corpus, tmp_path / "cpu", recipe())
    with pytest.raises(KeyboardInterrupt):
        samples.train(corpus, out, recipe(), device="cuda", progress=ctrl_c_at("network2", 0.2))
    samples.train(corpus, out, recipe(), device="cuda")
    assert_same_model(out, tmp_path / "cpu")


def test_bf16_learns_about_the_same(corpus, looped, tmp_path):
    samples.train(corpus, tmp_path / "model", recipe(precision="bf16"), device="cuda")
    found, exact = curves(tmp_path / "model"), curves(looped("default"))
    assert found != exact and found == pytest.approx(exact, rel=0.02)


@pytest.mark.parametrize("name", ["default", "paper"])
@pytest.mark.parametrize("devices", [("cpu", "cuda"), ("cuda", "cpu"), ("cuda", "cuda")], ids="-".join)
def test_a_checkpoint_resumes_on_any_device(corpus, looped, tmp_path, ctrl_c_at, name, devices):
    out, firsts = tmp_path / "model", {}
    with pytest.raises(KeyboardInterrupt):
        samples.train(corpus, out, RECIPES[name], device=devices[0], progress=ctrl_c_at("network2", 0.3))
    samples.train(
        corpus, out, RECIPES[name], device=devices[1], progress=lambda n, done, _: firsts.setdefault(n, done)
    )
    assert firsts["network2"] >= 0.3
    assert_same_model(out, looped(name))


@pytest.mark.parametrize("devices", [("cpu", "cuda"), ("cuda", "cpu")], ids="-".join)
def test_a_source_aware_checkpoint_resumes_on_the_other_device(corpus, tmp_path, ctrl_c_at, devices):
    def train(out, device, **options):
        sources = {"train_source": corpus.train, "dev_source": corpus.dev}
        one = recipe(projections=[8], epochs=1, source_layers=1)
        samples.train(corpus, tmp_path / out, one, device=device, **sources, **options)

    with pytest.raises(KeyboardInterrupt):
        train("model", devices[0], progress=ctrl_c_at("network1", 0.3))
    assert list(tmp_path.glob(".model.work-*/network1.checkpoint"))
    train("model", devices[1])
    train("twin", "cpu")
    assert curves(tmp_path / "model") == pytest.approx(curves(tmp_path / "twin"), rel=1e-3)


def test_a_graph_does_each_call_once_and_is_recorded_again_for_a_new_shape():
    device, in_python = torch.device("cuda", 0), []
    total = torch.zeros((), device=device)

    def add(values, factor):
        in_python.append((len(values), factor))
        total.add_(values.sum() * factor)

    replayed, kinds = graphs.Replayed(add, device), [(2, 1), (3, 1), (3, 10)]
    calls = [kind for kind in kinds for _ in range(5)]
    for number, (size, factor) in enumerate(calls):
        replayed(torch.full((size,), float(number), device=device), factor)
    assert float(total) == sum(number * size * factor for number, (size, factor) in enumerate(calls))
    assert in_python == [kind for kind in kinds for _ in range(3)]  # two to warm up, and one to record


@pytest.mark.parametrize("fault", ["a wait", "memory"])
def test_a_failed_capture_is_named_and_changes_no_result(
    stand_in, corpus, looped, tmp_path, monkeypatch, fault
):
    """It fails at the very end of the step. A real GPU is spared this, as it would affect later tests."""
    step = StackLearner.step

    def failing_in_a_capture(learner, *arguments):
        step(learner, *arguments)
        if torch.cuda.is_current_stream_capturing():
            if fault == "memory":
                raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 1 GiB")
            learner.rate.item()

    monkeypatch.setattr(StackLearner, "step", failing_in_a_capture)
    monkeypatch.setattr(graphs, "_abandoned", [])
    with recorded_decisions() as decisions:
        samples.train(corpus, tmp_path / "model", RECIPES["default"], device="cuda")
    (said,) = (decision for decision in decisions if "cannot record a CUDA graph" in decision)
    assert ("out of memory" if fault == "memory" else "not permitted") in said
    assert len(graphs._abandoned) == (fault == "a wait")
    assert_same_model(tmp_path / "model", looped("default"))


def test_too_little_memory_halves_the_stack(corpus, looped, stacks, tmp_path, monkeypatch):
    name, validate = "both directions", StackLearner.validate

    def failing_after_training(learner, *arguments):
        if len(learner.stack) > 2 and learner.train_losses.any():
            raise torch.OutOfMemoryError
        validate(learner, *arguments)

    monkeypatch.setattr(StackLearner, "validate", failing_after_training)
    with recorded_decisions() as decisions:
        samples.train(corpus, tmp_path / "model", RECIPES[name], device="cuda")
    assert [members for _, members in stacks] == ["123", "23", "1"]
    assert "cuda:0 lacks the memory for 3 networks at once; trying 2" in decisions
    assert_same_model(tmp_path / "model", looped(name))


def test_divergence_is_an_error(corpus, tmp_path):
    with pytest.raises(InputError, match="diverged; lower the rate"):
        samples.train(corpus, tmp_path / "model", recipe(learning_rate=1e30), device="cuda")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("line", "shortlist"), [("a", None), ("<unk>", None), ("a b", 1)])
def test_the_smallest_texts_train(tmp_path, line, shortlist):
    corpus = samples.Corpus(samples.write(tmp_path / "train", [line]), samples.write(tmp_path / "dev", ["z"]))
    for device in "cpu", "cuda":
        samples.train(corpus, tmp_path / device, recipe(shortlist=shortlist, epochs=4), device=device)
    assert curves(tmp_path / "cuda") == pytest.approx(curves(tmp_path / "cpu"), rel=1e-3)


def test_a_step_of_default_takes_few_operations_and_no_wait(stand_in, tmp_path, monkeypatch):
    """All seven members, with every class of the softmax. The counts run from one step to the next."""
    lines = [" ".join(f"w{word}" for word in range(start, start + 10)) for start in range(0, 6500, 10)]
    corpus = samples.Corpus(samples.write(tmp_path / "train", lines), samples.write(tmp_path / "dev", ["w1"]))
    step, totals = StackModule.training_step, []

    def counted(module, number):
        shape = module.members[0].network.shape
        assert len(module.members) == 7 and list(shape.cuts) == Recipe().cuts
        totals.append((counts.operations, counts.launches, counts.waits))
        if number == 4:
            raise TimeToStop
        step(module, number)

    monkeypatch.setattr(StackModule, "training_step", counted)
    with stand_in.counting() as counts, pytest.raises(TimeToStop):
        samples.train(corpus, tmp_path / "model", Recipe(), device="cuda")
    _, plain, _, replayed = torch.tensor(totals).diff(dim=0).tolist()
    assert plain[0] <= 300 and plain[2] == 0
    assert replayed[0] <= 300 and replayed[1] <= 12 and replayed[2] == 0
