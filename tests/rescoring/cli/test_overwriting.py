"""No output replaces an input, and what is replaced stays as private as it was."""

import json
import os
import shutil
import stat
from pathlib import Path

import pytest

import cslm as models
import rescoring
from cslm import InputError
from cslm.disk.checksums import checksum
from cslm.disk.links import Origin
from rescoring.reranking import comparison

LISTS = "dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest test.refs=test.txt metric=wer restarts=0"


@pytest.fixture
def linked(cslm):
    """Two ARPA files, a mixture that links to them, a run that links to that, and Kaldi's lists."""
    models.estimate("train.txt", "a.arpa", order=2)
    models.estimate("train.txt", "b.arpa", order=3)
    cslm("mix model=[a.arpa,b.arpa] weights=[1,1] out=mixed")
    cslm(f"run model=mixed {LISTS} out=run")
    Path("decode").mkdir()
    for name, values in ("text", ("a taxi", "a taxes")), ("ac_cost", (1, 2)), ("lm_cost", (1, 2)):
        Path("decode", name).write_text("".join(f"u-{rank} {each}\n" for rank, each in enumerate(values, 1)))
    return cslm


def test_no_command_writes_over_what_it_reads(linked):
    Path("alias").symlink_to("a.arpa")
    Path("new.ids").write_text("my notes\n")
    Path("moses.ini").write_text("[weight]\nAM0= 1\nLM0= 1\nWordPenalty0= 0\n")
    for line in (
        "rescore nbest=test.nbest model=mixed out=b.arpa",
        "rescore nbest=test.nbest model=mixed out=alias",
        "rerank nbest=test.nbest run=run out=a.arpa",
        "rerank nbest=test.nbest run=run out=mixed/model.json",
        "rerank nbest=test.nbest run=run out=run/test.best",
        "rerank nbest=test.nbest run=run out=new report=b.arpa",
        "rerank nbest=test.nbest out=new report=new",
        "rerank nbest=decode out=decode/text",
        "confusion input=dev.txt out=new",
        "confusion input=dev.txt out=other consensus=other.ids",
        "rerank nbest=decode/text out=decode/lm_cost",
        "tune nbest=dev.nbest refs=dev.txt init=moses.ini out=moses.ini",
        f"run model=a.arpa {LISTS} out=run report=run/weights.json",
        f"run model=a.arpa {LISTS} out=run report=run/test.best",
    ):
        assert "would overwrite" in linked.refusal(line), line
    linked("rerank nbest=decode out=decode/best")
    assert Path("decode/best").read_text() == "u a taxi\n"


def test_nor_does_any_function(linked):
    before = linked.contents()
    for call in (
        lambda: models.estimate("train.txt", "train.txt"),
        lambda: models.mix(["mixed", "a.arpa"], None, "mixed", weights=[1, 1]),
        lambda: models.train("train.txt", "dev.txt", "."),
        lambda: rescoring.rescore("test.nbest", "mixed", "a.arpa"),
        lambda: rescoring.rescore("test.nbest", [models.load("a.arpa")], Path("a.arpa")),
        lambda: rescoring.rerank("test.nbest", "./test.nbest"),
        lambda: rescoring.rerank("decode/text", "decode/ac_cost"),
        lambda: rescoring.tune("dev.nbest", ["dev.txt"], "dev.txt"),
        lambda: rescoring.confusion("dev.txt", "new", consensus="dev.txt"),
        lambda: rescoring.punctuate("dev.txt", "train.txt", train_text="train.txt"),
        lambda: rescoring.recase("dev.txt", "dev.txt", train_text="train.txt"),
        lambda: rescoring.translate("run", "dev.txt", "dev.txt"),
        lambda: rescoring.build("train.txt", "train.txt", "dev.txt", "decode/text", "decode"),
        lambda: rescoring.web_model("decode", "train.txt", "new", corpus="train.txt"),
    ):
        with pytest.raises(InputError, match="would overwrite"):
            call()
    assert linked.contents() == before


def test_a_trained_model_goes_only_if_that_is_asked_for(cslm):
    train = f"run train.text=train.txt {LISTS} {cslm.brief} out=run"
    cslm(train)
    cslm(train, "method=gradient")  # which trains the same model again
    Path("less.txt").write_text("".join(Path("train.txt").read_text().splitlines(True)[1:]))
    for line in (
        f"run model=model {LISTS} out=run",
        f"{train} seed=1",
        train.replace("train.txt", "less.txt"),
    ):
        assert "overwrite=true" in cslm.refusal(line)
    assert "holds other files" in cslm.refusal("mix model=model weights=[1] out=run/model")
    cslm(f"train train.text=less.txt dev.text=dev.txt {cslm.brief} out=run/model")
    assert "not the model that it was tuned with" in cslm.refusal("rerank nbest=test.nbest run=run out=new")
    cslm(f"run model=model {LISTS} out=run overwrite=true")
    assert not Path("run/model").exists()
    cslm(f"run model=model {LISTS} features=rank out=run")  # no model is at stake


def test_a_replaced_output_keeps_its_mode(cslm):
    cslm(line := f"run model=model {LISTS} out=run report=run/figures.json")
    modes = {"best": 0o600, "run": 0o700, "run/test.best": 0o640, "run/figures.json": 0o600}
    Path("best").touch()
    for name, mode in modes.items():
        Path(name).chmod(mode)
    cslm(line)
    rescoring.rerank("test.nbest", "best")
    assert {name: stat.S_IMODE(Path(name).stat().st_mode) for name in modes} == modes


def test_a_run_links_to_the_model_that_it_read(linked, monkeypatch):
    tuned_for, judge = checksum(Path("a.arpa")), comparison.compare_systems

    def rebuild_and_judge(*arguments):
        shutil.copy("b.arpa", "a.arpa")
        return judge(*arguments)

    monkeypatch.setattr(comparison, "compare_systems", rebuild_and_judge)
    linked(f"run model=a.arpa {LISTS} out=second")
    assert json.loads(Path("second/run.json").read_text())["models"][0]["sha256"] == tuned_for
    assert "has changed" in linked.refusal("rerank nbest=test.nbest run=second out=new")


def test_a_model_that_changes_while_it_is_read_is_refused(tmp_path):
    (path := tmp_path / "lm.arpa").write_text("half")
    origin = Origin(path)
    path.write_text("the whole")
    with pytest.raises(InputError, match="changed while it was read"):
        origin.pin()


def test_a_run_cannot_link_to_a_pipe(cslm):
    os.mkfifo("pipe")
    assert "cannot be a pipe" in cslm.refusal(f"run model=pipe {LISTS} out=run")


def rewritten(name, old, new):
    """With its size and time as they were."""
    before = Path(name).stat()
    Path(name).write_text(Path(name).read_text().replace(old, new))
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_shards_of_different_inputs_never_merge(linked):
    line = "rescore nbest=test.nbest model=a.arpa out=out shards=2"
    linked(line, "shard=1")
    rewritten("test.nbest", " a ", " i ")
    linked(line, "shard=0")
    assert not Path("out").exists()
    linked(line, "shard=1")
    linked("rescore nbest=test.nbest model=a.arpa out=whole")
    assert Path("out").read_text() == Path("whole").read_text()


def test_nor_do_those_whose_unnamed_inputs_differ(linked):
    line = "rescore nbest=decode/text model=a.arpa out=out shards=2"
    linked(line, "shard=0")
    rewritten("decode/ac_cost", "u-2 2", "u-2 7")
    assert "run shard=0 again" in linked.attempt(line, "shard=1").err
    linked(line, "shard=0")
    assert "Acoustic0= -7" in Path("out").read_text()


def test_the_demo_replaces_only_what_it_wrote(cslm, monkeypatch):
    from rescoring import sample
    from rescoring.jobs import demo

    write = sample.write_sample
    monkeypatch.setattr(demo, "write_sample", lambda folder, seed: write(folder, seed, 200, 20))
    monkeypatch.setattr(
        demo, "DEMO_SETTINGS", {"ensemble_projections": [8], "ensemble_epochs": 1, "restarts": 0}
    )
    cslm("demo out=demo")
    cslm("demo out=demo")
    Path("demo/train.txt").write_text("my own words\n")
    assert "holds other files" in cslm.attempt("demo out=demo").err
    assert Path("demo/train.txt").read_text() == "my own words\n"


def test_a_tilde_that_names_no_user_is_part_of_the_name(cslm):
    cslm("rerank nbest=test.nbest out=~no-such-user/best")
    assert Path("~no-such-user/best").is_file()
    assert "no such file" in cslm.refusal("rerank nbest=~no-such-user/lists out=new")


def test_want_of_memory_gets_one_line(cslm, monkeypatch):
    monkeypatch.setattr("cslm.text.sentences.Text.of", lambda *_: bytearray(1 << 60))
    assert "out of memory" in cslm.refusal("score model=model text=dev.txt")
