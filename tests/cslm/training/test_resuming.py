"""Interrupted, split or spread over processes, training ends with the same model."""

import fcntl
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cslm import InputError
from tests.cslm import samples

RECIPE = samples.recipe(epochs=3)
SCRIPT = """
import os, sys
from tests.cslm import samples
def progress(name, done, status):
    os.write(1, f"{name} {done}\\n".encode())  # in one piece, as two threads report
    if name == "network1" and done > 0.5:
        sys.stdin.readline()
samples.train(sys.argv[1:3], "model", samples.recipe(epochs=3), progress=progress, device=sys.argv[3:])
"""


def weights(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "curves.csv"}


def curves(folder):
    return [line.rpartition(",")[0] for line in (folder / "curves.csv").read_text().splitlines()]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return samples.Corpus.written(tmp_path_factory.mktemp("corpus"), 300)


@pytest.fixture(scope="module")
def undisturbed(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed") / "model"
    samples.train(corpus, folder, RECIPE)
    return folder


def resumed(corpus, out, **options):
    """The first progress of each member that still had training to do."""
    firsts = {}
    samples.train(
        corpus, out, RECIPE, progress=lambda name, done, _: firsts.setdefault(name, done), **options
    )
    assert [path.name for path in out.parent.iterdir()] == [out.name]
    return firsts


def test_ctrl_c_saves_in_the_middle_of_an_epoch(corpus, undisturbed, tmp_path, ctrl_c_at):
    out = tmp_path / "model"
    for member, share in (("network2", 0.1), ("network2", 0.4), ("network1", 0.7)):
        with pytest.raises(KeyboardInterrupt):
            samples.train(corpus, out, RECIPE, progress=ctrl_c_at(member, share))
        assert not out.exists()
    firsts = resumed(corpus, out)
    assert list(firsts) == ["network1"] and firsts["network1"] >= 0.7
    assert weights(out) == weights(undisturbed) and curves(out) == curves(undisturbed)


@pytest.mark.usefixtures("small_pools")
def test_a_text_of_many_pools_resumes_in_the_middle_of_one(corpus, undisturbed, tmp_path, ctrl_c_at):
    twin, out = tmp_path / "twin", tmp_path / "own" / "model"
    samples.train(corpus, twin, RECIPE, threads=2)
    with pytest.raises(KeyboardInterrupt):
        samples.train(corpus, out, RECIPE, progress=ctrl_c_at("network1", 0.5))
    assert resumed(corpus, out)["network1"] >= 0.5
    assert weights(out) == weights(twin) != weights(undisturbed) and curves(out) == curves(twin)


@pytest.mark.parametrize(
    ("stop", "status", "devices"),
    [(signal.SIGTERM, 143, ["cpu"]), (signal.SIGKILL, -9, ["cpu"]), (signal.SIGTERM, 143, ["cpu", "cpu"])],
)
def test_a_signalled_job_under_slurm_fails_and_then_resumes(
    corpus, undisturbed, tmp_path, stop, status, devices
):
    slurm = {"SLURM_NTASKS": "4", "SLURM_JOB_ID": "7", "PYTHONPATH": str(Path(__file__).parents[3])}
    with subprocess.Popen(
        [sys.executable, "-c", SCRIPT, *corpus, *devices],
        cwd=tmp_path,
        env=os.environ | slurm,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as job:
        # A worker process may be slow to begin, and has nothing to save before its first step.
        shares = {"network1": 0, "network2": 0}
        while shares["network1"] <= 0.5 or not shares["network2"]:
            name, done = next(job.stdout).split()
            shares[name] = float(done)
        with pytest.raises(InputError, match="another job is making it now"):
            samples.train(corpus, tmp_path / "model", RECIPE)
        os.killpg(job.pid, stop)  # as schedulers do, so that workers hear it twice
        job.communicate()
    assert job.returncode == status and not (tmp_path / "model").exists()
    assert min(resumed(corpus, tmp_path / "model").values(), default=1) > 0
    assert weights(tmp_path / "model") == weights(undisturbed)


def test_members_in_processes_of_their_own(corpus, undisturbed, tmp_path):
    assert set(resumed(corpus, tmp_path / "model", device=["cpu", "cpu"])) == {"network1", "network2"}
    assert weights(tmp_path / "model") == weights(undisturbed)


def test_other_settings_start_afresh_and_leave_the_earlier_work(corpus, undisturbed, tmp_path, ctrl_c_at):
    out = tmp_path / "model"
    with pytest.raises(KeyboardInterrupt):
        samples.train(corpus, out, RECIPE, seed=1, progress=ctrl_c_at("network1", 0.1))
    samples.train(corpus, out, RECIPE)
    assert weights(out) == weights(undisturbed)
    assert list(resumed(corpus, out, seed=1)) == ["network1"]


def test_no_room_on_the_disk_leaves_the_earlier_model_whole(corpus, undisturbed, tmp_path, disk_full_at):
    out = tmp_path / "model"
    samples.train(corpus, out)
    earlier = weights(out)
    with disk_full_at(10_000), pytest.raises(InputError, match="cannot be written"):
        samples.train(corpus, out, RECIPE)
    assert weights(out) == earlier
    resumed(corpus, out)
    assert weights(out) == weights(undisturbed)


def test_the_back_off_model_is_estimated_once(corpus, undisturbed, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("cslm.training.ensemble.write_model", None)
        with pytest.raises(TypeError):
            samples.train(corpus, tmp_path / "model", RECIPE)
    monkeypatch.setattr("cslm.training.ensemble.estimate_corpus", None)
    assert not resumed(corpus, tmp_path / "model")
    assert weights(tmp_path / "model") == weights(undisturbed)


def test_a_damaged_checkpoint_is_named(corpus, tmp_path, ctrl_c_at):
    with pytest.raises(KeyboardInterrupt):
        samples.train(corpus, tmp_path / "model", RECIPE, progress=ctrl_c_at("network2", 0.1))
    next(tmp_path.glob(".model.work-*/network2.checkpoint")).write_bytes(b"")
    with pytest.raises(InputError, match=r"network2\.checkpoint: cannot be read; delete it"):
        samples.train(corpus, tmp_path / "model", RECIPE)


def test_a_file_system_without_locks(corpus, undisturbed, tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(38, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    resumed(corpus, tmp_path / "model")
    assert weights(tmp_path / "model") == weights(undisturbed)
