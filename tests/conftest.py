"""Shared with tests/cuda, so nothing here may import Hydra, rich or kenlm."""

import gc
import os
import resource
import signal
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from tests.cslm import samples


def pytest_configure():
    """Workers and subprocesses inherit these variables, and their libraries read them when they load.

    Every core has a worker, so a thread that spins while it waits keeps the thread that it waits for from
    running. That made small products ten times as slow.
    """
    os.environ.update(OMP_WAIT_POLICY="passive", OPENBLAS_NUM_THREADS="1")
    gc.set_threshold(700, 10, 1000)  # a full collection walks through torch's million objects


@pytest.fixture(scope="session", autouse=True)
def _hear_ctrl_c():
    """A shell starts background jobs with SIGINT ignored, and their children would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data():
    """The public corpora and reference outputs, which are not part of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the corpora in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def sample_corpus(tmp_path_factory):
    """Synthetic train and dev files, with enough words for a softmax of several tiles."""
    return samples.Corpus.written(tmp_path_factory.mktemp("corpus"), 1200)


@pytest.fixture(scope="session")
def tiny_model(sample_corpus, tmp_path_factory):
    """The folder of a shrunken preset, trained on first use. Copy it before changing it."""

    @cache
    def trained(preset, shortlist=None):
        folder = tmp_path_factory.mktemp(preset) / "model"
        samples.train(sample_corpus, folder, samples.recipe(preset, shortlist=shortlist))
        return folder

    return trained


@pytest.fixture
def saved(tmp_path):
    """Makes a function that writes lines to a file, and gives its path."""
    return lambda lines, name="refs": samples.write(tmp_path / name, lines)


@pytest.fixture
def ctrl_c_at(monkeypatch):
    """Makes a `progress` that interrupts training once a member has got so far, and waits to be stopped."""
    from cslm.training import fine_tuning, trainer

    fit, stops = trainer.fit_network, []

    def fit_and_keep_its_stop(*arguments):
        stops.append(arguments[-1])
        fit(*arguments)

    for module in trainer, fine_tuning:
        monkeypatch.setattr(module, "fit_network", fit_and_keep_its_stop)

    def interrupting(member, share):
        def progress(name, done, status):
            if name == member and done >= share and not stops[-1].is_set():
                os.kill(os.getpid(), signal.SIGINT)
                assert stops[-1].wait(60)

        return progress

    return interrupting


@pytest.fixture
def disk_full_at(monkeypatch):
    """Makes a block in which no file can grow beyond so many bytes."""
    monkeypatch.setattr("sys.dont_write_bytecode", True)  # Python would keep a .pyc that was cut short

    @contextmanager
    def limited(size):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return limited


@pytest.fixture
def small_pools(monkeypatch):
    """A text of a few hundred words then trains as a long one does."""
    monkeypatch.setattr("cslm.training.examples.POOL_TOKENS", 250)
    monkeypatch.setattr("cslm.training.examples.SHORT_TEXT_TOKENS", 250)
    monkeypatch.setattr("cslm.text.token_file.PIECE_TOKENS", 8)
