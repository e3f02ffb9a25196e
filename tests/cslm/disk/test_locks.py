import errno
import fcntl
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cslm.disk.locks import locked

FORK = multiprocessing.get_context("fork")


def is_free(path):
    with locked(path, wait=False) as is_held:
        return is_held


def test_a_held_lock_is_refused_and_leaves_no_file(tmp_path):
    path = tmp_path / "new" / "a.lock"
    with locked(path) as is_held:
        assert is_held is True and is_free(path) is False and path.exists()
    assert not path.exists() and is_free(path) is True


def test_waiting_jobs_take_turns_although_each_removes_the_file(tmp_path):
    count = tmp_path / "count"
    count.write_text("0")

    def add(_):
        with locked(tmp_path / "a.lock"):
            before = int(count.read_text())
            time.sleep(0.002)
            count.write_text(str(before + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(60)))
    assert count.read_text() == "60"


def test_a_killed_job_frees_its_lock(tmp_path):
    path, has_lock = tmp_path / "a.lock", FORK.Event()

    def hold():
        with locked(path):
            has_lock.set()
            time.sleep(600)

    holder = FORK.Process(target=hold, daemon=True)
    holder.start()
    assert has_lock.wait(60) and is_free(path) is False
    holder.kill()
    holder.join()
    assert is_free(path) is True


def test_a_forked_child_does_not_free_its_parents_lock(tmp_path):
    with locked(path := tmp_path / "a.lock"):
        child = FORK.Process(target=int)
        child.start()
        child.join()
        assert is_free(path) is False


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_stops_no_job(tmp_path, monkeypatch, code):
    def unsupported(*_):
        raise OSError(code, "no locks")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    with locked(tmp_path / "a.lock") as first, locked(tmp_path / "a.lock") as second:
        assert first is None and second is None
    assert not list(tmp_path.iterdir())


def test_a_lock_file_that_cannot_be_made_is_an_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="file"), locked(tmp_path / "file" / "a.lock"):
        pytest.fail("the work began")
