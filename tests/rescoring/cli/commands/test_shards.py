import errno
import gzip
import itertools
import re
from pathlib import Path

import numpy as np
import pytest

from cslm.mixture.model import LanguageModel
from rescoring.reranking import rescorer

SCORE = re.compile(r"(?<=CSLM0= )\S+")
RESCORE = "rescore model=model nbest=test.nbest"


def assert_same_list(text, expected):
    assert SCORE.sub("", text) == SCORE.sub("", expected)
    np.testing.assert_allclose(
        *(np.array(SCORE.findall(each), float) for each in (text, expected)), atol=1e-4
    )


def hidden():
    return list(Path().glob(".*"))


@pytest.fixture
def whole(cslm):
    cslm(f"{RESCORE} out=whole")
    return Path("whole").read_text()


@pytest.mark.parametrize("keys", ["", "memory=1", "nbest=test.gz"])
def test_shards_in_any_order_merge_to_what_one_process_writes(cslm, whole, keys):
    Path("test.gz").write_bytes(gzip.compress(Path("test.nbest").read_bytes()))
    for shard in (2, 0, 2):
        cslm(f"{RESCORE} out=merged.gz shards=3 shard={shard} {keys}")
        assert not Path("merged.gz").exists()
    assert len(list(Path().glob(".merged*/*.piece"))) >= 2
    assert cslm.figures(f"{RESCORE} out=merged.gz shards=3 shard=1 {keys}")["sentences"] == 40
    assert_same_list(gzip.decompress(Path("merged.gz").read_bytes()).decode(), whole)
    assert not hidden()


def test_more_shards_than_sentences(cslm):
    Path("one").write_text("0 ||| a ticket ||| F= 1 ||| 1\n")
    for shard in range(3):
        cslm(f"{RESCORE} nbest=one out=merged shards=3 shard={shard}")
    assert Path("merged").read_text().count("CSLM0=") == 1


def test_shards_of_different_work_do_not_mix(cslm):
    cslm(f"{RESCORE} out=merged shards=2 shard=0")
    cslm(f"{RESCORE} out=merged shards=2 shard=1 lowercase=true")
    assert not Path("merged").exists()


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("0 ||| a ||| Acoustic0= 1 LM0= 1 Words0= 1 ||| 1", "sentence 0"),
        ("40 ||| a ||| LM0= 1 ||| 1", "Acoustic0"),
    ],
)
def test_faults_that_span_shards_are_found(cslm, last, cause):
    Path("bad").write_text(f"{Path('test.nbest').read_text()}{last}\n")
    outcomes = [cslm.attempt(f"{RESCORE} nbest=bad out=merged shards=4 shard={shard}") for shard in range(4)]
    assert any(outcome.status and cause in outcome.err for outcome in outcomes)
    assert not Path("merged").exists()


def test_windows_are_spread_over_devices(cslm, whole):
    assert cslm.figures(f"{RESCORE} out=spread device=[cpu,cpu]")["hypotheses"] == whole.count("\n")
    assert_same_list(Path("spread").read_text(), whole)
    assert not hidden()


def test_lines_that_small_windows_would_part_are_still_brought_together(cslm, whole, monkeypatch):
    first, *others = Path("test.nbest").read_text().splitlines(keepends=True)
    Path("scattered").write_text("".join([*others, first]))
    monkeypatch.setattr(LanguageModel, "on_cpu", False)
    monkeypatch.setattr("rescoring.jobs.rescore.window_bytes", lambda _: Path("scattered").stat().st_size + 1)
    cslm(f"{RESCORE} nbest=scattered out=joined")
    assert len(Path("joined").read_text().splitlines()) == len(others) + 1


def test_reading_and_writing_overlap_with_scoring(cslm, whole, monkeypatch):
    monkeypatch.setattr(LanguageModel, "on_cpu", False)
    cslm(f"{RESCORE} out=overlapped memory=1")
    assert_same_list(Path("overlapped").read_text(), whole)
    Path("bad").write_text(Path("test.nbest").read_text() + "broken\n")
    assert "bad:" in cslm.refusal(f"{RESCORE} nbest=bad out=new memory=1")


def test_members_trained_as_separate_jobs_mix_to_the_same_model(cslm):
    train = f"train train.text=train.txt dev.text=dev.txt out=sharded {cslm.tiny}"
    first = cslm(f"{train} shards=2 shard=1")
    assert first.out == "" and "network1" not in first.err and not Path("sharded").exists()
    assert "mixture" in cslm(f"{train} shards=2 shard=0").out
    assert Path("sharded/model.json").read_text() == Path("model/model.json").read_text()
    assert "only 2 networks" in cslm.refusal(f"{train} shards=3 shard=0")
    assert "shard=2: must be from 0" in cslm.refusal(f"{train} shards=2 shard=2")
    assert not hidden()


def test_a_run_stopped_after_training_does_not_train_again(cslm, monkeypatch):
    def stop(*_, **keywords):
        raise KeyboardInterrupt

    lists = "dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest"
    run = f"run train.text=train.txt {lists} out=run {cslm.tiny}"
    with monkeypatch.context() as patch:
        patch.setattr(rescorer, "WindowScorer", stop)
        assert cslm.attempt(run).status == 130 and not Path("run").exists()
    log = cslm(f"{run} restarts=0").err
    assert "resuming" in log and "epoch" not in log and not hidden()
    assert Path("run/model/model.json").read_text() == Path("model/model.json").read_text()


def test_a_failed_shard_leaves_the_others_work(cslm, whole, monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    cslm(f"{RESCORE} out=merged shards=2 shard=0")
    with monkeypatch.context() as patch:
        patch.setattr("rescoring.jobs.rescore.write_nbest", full_disk)
        assert "free some space" in cslm.refusal(f"{RESCORE} out=merged shards=2 shard=1")
    cslm(f"{RESCORE} out=merged shards=2 shard=1")
    assert_same_list(Path("merged").read_text(), whole)


def test_shards_that_never_merge_are_a_failure(cslm, monkeypatch):
    versions = itertools.count()
    monkeypatch.setattr("rescoring.jobs.shards.stamp", lambda path: next(versions))
    outcome = cslm.attempt(f"{RESCORE} out=merged shards=2")
    assert outcome.status == 1 and "did not merge" in outcome.err
