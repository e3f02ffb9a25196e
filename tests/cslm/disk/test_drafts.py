import os

from cslm.disk.outputs import output_file


def test_a_killed_jobs_draft_is_cleared_but_not_a_running_ones(tmp_path):
    out, abandoned = tmp_path / "out", tmp_path / ".out.01234567.partial"
    with output_file(out) as slow:
        abandoned.mkdir()
        for draft in tmp_path.iterdir():
            os.utime(draft, (0, 0))
        with output_file(out) as quick:
            quick.write(b"quick")
        assert not abandoned.exists() and out.read_bytes() == b"quick"
        slow.write(b"slow")
    assert list(tmp_path.iterdir()) == [out] and out.read_bytes() == b"slow"
