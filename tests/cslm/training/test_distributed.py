"""Two ranks on the CPU, against one process on the same batches.

Importing torch takes longer than the training, so one pair of processes does all the cases in turn.
"""

import csv
import os
import re
import signal
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from cslm import InputError
from cslm.jobs import copies
from cslm.training.process_group import check_devices
from tests.cslm import samples
from tests.cslm.launching import ended, launched

SMALL = {"projections": [8], "precision": "float32"}
CASES = {
    "bunches": (samples.recipe(precision="float32", dropout=0.2), {"logger": "csv"}),
    "paper": (samples.recipe("paper", **SMALL, shortlist=samples.SHORTLIST), {}),
    "source": (samples.recipe("default", **SMALL), {"train_source": "train.txt", "dev_source": "dev.txt"}),
    "sampled": (samples.recipe("default", **SMALL, samples=20), {}),
    # With a single context in each batch, one rank has no n-grams.
    "idle": (samples.recipe("default", **SMALL, batch_size=1, words=20), {}),
}
RESUMED = samples.recipe("default", **SMALL, epochs=3)
CORPUS = samples.Corpus(Path("train.txt"), Path("dev.txt"))


def in_each_rank():
    copies._SECONDS_OF_HEAD_START = 0.2
    rank = os.environ["RANK"]
    Path(f"process{rank}").write_text(str(os.getpid()))

    def signal_other_rank(number, share):
        def progress(name, done, status):
            if done > share and not sent:
                sent.append(os.kill(int(Path(f"process{1 - int(rank)}").read_text()), number))

        sent = []
        return progress

    def attempt(out, recipe, **options):
        try:
            outcome = samples.train(CORPUS, out, recipe, **options).figures["mixture"]["with_unknown"]
        except (InputError, SystemExit) as error:
            outcome = error
        print(out, outcome, flush=True)

    attempt("diverged", samples.recipe("paper", **SMALL, learning_rate=1e6, words=50))
    for name, (recipe, options) in CASES.items():
        attempt(name, recipe, **options)
    attempt("timed", samples.recipe(**SMALL, epochs=1000, patience=1000, minutes=0.01))
    attempt("stopped", RESUMED, progress=signal_other_rank(signal.SIGTERM, 0.1))
    attempt("resumed", RESUMED)
    attempt("killed", RESUMED, progress=signal_other_rank(signal.SIGKILL, 0.5))


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """The folder that two ranks have worked in, and what each call gave in each of them."""
    folder = tmp_path_factory.mktemp("ranks")
    samples.write(folder / CORPUS.dev, samples.sentences(2, 8))
    samples.write(folder / CORPUS.train, samples.sentences(1, 50))  # about 24 steps an epoch

    def interrupt(name, done, status):
        if done > 0.5:
            raise InterruptedError

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        with suppress(InputError):  # its checkpoint is that of the first epoch's end
            samples.train(CORPUS, "resumed", RESUMED, progress=interrupt)
        samples.train(CORPUS, "undisturbed", RESUMED)
    with launched(["-c", f"from {__name__} import in_each_rank; in_each_rank()"], folder) as ranks:
        results = sorted(map(ended, ranks), reverse=True)
    assert [status for status, _, _ in results] == [0, -signal.SIGKILL], results
    assert not [line for _, _, err in results for line in err if not re.search("Kneser|no epoch", line)]
    return folder, [dict(line.split(" ", 1) for line in out.splitlines()) for _, out, _ in results]


@pytest.fixture
def outcomes(pair, monkeypatch):
    monkeypatch.chdir(pair[0])
    return pair[1]


def perplexities(model):
    with Path(model, "curves.csv").open() as file:
        return [float(row[key] or 0) for row in csv.DictReader(file) for key in row if "perplexity" in key]


def assert_same_but_for_rounding(model, expected):
    assert perplexities(model) == pytest.approx(perplexities(expected), rel=1e-4)
    for path in Path(expected).glob("network*.safetensors"):
        found = safetensors.numpy.load_file(Path(model, path.name))
        for name, values in safetensors.numpy.load_file(path).items():
            np.testing.assert_allclose(found[name], values, atol=1e-3, err_msg=name)


@pytest.mark.parametrize("name", CASES)
def test_two_ranks_train_what_one_process_does(outcomes, name):
    recipe, options = CASES[name]
    alone = samples.train(CORPUS, f"{name}_alone", recipe, **options)
    assert_same_but_for_rounding(name, f"{name}_alone")
    assert outcomes[0][name] == outcomes[1][name]
    assert float(outcomes[0][name]) == pytest.approx(alone.figures["mixture"]["with_unknown"], rel=1e-4)
    assert not list(Path().glob(f".{name}.*"))


def test_one_rank_logs(outcomes):
    assert [path.name for path in Path("bunches.logs/csv").iterdir()] == ["version_0"]


def test_all_ranks_hear_of_divergence(outcomes):
    assert all("training diverged" in each["diverged"] for each in outcomes)
    assert not list(Path().glob(".diverged.*"))


def test_a_budget_of_time_ends_all_ranks_at_one_step(outcomes):
    assert float(outcomes[0]["timed"]) == float(outcomes[1]["timed"])


def test_two_ranks_resume_the_work_of_one(outcomes):
    assert_same_but_for_rounding("resumed", "undisturbed")


@pytest.mark.parametrize(("name", "least_done"), [("stopped", 0.1), ("killed", 0.3)])
def test_one_process_resumes_after_a_signal_to_one_rank(outcomes, name, least_done):
    if name == "stopped":
        assert [each[name] for each in outcomes] == ["143", "143"]
    else:
        assert "was killed or lost; the same command resumes" in outcomes[0][name]
    shares = []
    samples.train(CORPUS, name, RESUMED, progress=lambda _, done, __: shares.append(done))
    assert shares[0] >= least_done and not list(Path().glob(f".{name}.*"))
    assert_same_but_for_rounding(name, "undisturbed")


def test_ranks_need_a_gpu_each_or_none():
    check_devices(["cpu", "cpu"])
    check_devices(["a 1", "a 2", "b 1"])
    with pytest.raises(InputError, match="3 ranks have only 2 GPUs"):
        check_devices(["a 1", "a 2", "a 1"])
    with pytest.raises(InputError, match="rank 1 has no GPU"):
        check_devices(["a 1", "cpu"])
