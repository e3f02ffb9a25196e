"""Commands that torchrun or srun starts in several processes."""

from tests.cslm.launching import as_srun, ended, launched

# The leader waits for the other rank however busy the machine is.
PROGRAM = "import cslm.runtime.ranks as ranks; ranks._SECONDS_AT_LEAST = 200; import rescoring.cli.__main__"


def outcomes(folder, command):
    with launched(["-c", PROGRAM, *command.split()], folder, as_srun) as ranks:
        return sorted(map(ended, ranks))


def test_a_command_that_cannot_be_shared_is_done_once(tmp_path):
    (tmp_path / "list").write_text("0 ||| a b ||| lm= -1 ||| -1\n")
    quiet, (status, _, told) = outcomes(tmp_path, "rerank nbest=list out=best")
    assert quiet == (0, "", []) and status == 0 and "one did it while the others waited" in told[-1]
    assert (tmp_path / "best").read_text() == "a b\n" and not list(tmp_path.glob(".*"))


def test_a_mistake_fails_every_rank_with_one_line_in_all(tmp_path):
    quiet, (status, _, (line,)) = outcomes(tmp_path, "train train.text=absent dev.text=absent out=model")
    assert quiet == (1, "", []) and status == 1 and line.startswith("cslm: absent: no such file")
    assert not list(tmp_path.iterdir())
