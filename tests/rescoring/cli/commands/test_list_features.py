import json
import os
from pathlib import Path

import pytest

import rescoring
from rescoring.jobs import rerank, rescore
from rescoring.nbest.reading import read_nbest

BITEXT = "train.source=train.src train.target=train.txt"
RESCORE = f"rescore nbest=test.nbest features=fbk source=test.src {BITEXT}"
LISTS = "dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest restarts=1"
SOURCES = "dev.source=dev.src test.source=test.src"
LIST_FEATURES = ["NgramFrequency0", "Rank0", "Duplicates0", "NgramPosterior0", "LengthPosterior0"]
SEVEN = ["IBMDirect0", "IBMInverse0", *LIST_FEATURES]


@pytest.fixture(autouse=True)
def sources(cslm):
    """The sample in a language that has the same words, in capitals."""
    for part in ("train", "dev", "test"):
        Path(f"{part}.src").write_text(Path(f"{part}.txt").read_text().upper())


@pytest.fixture
def whole(cslm):
    assert cslm.figures(f"{RESCORE} out=whole")["features"] == SEVEN
    return Path("whole").read_text()


def test_features_follow_a_model_and_need_no_source_unless_model_1_does(cslm):
    figures = cslm.figures("rescore nbest=test.nbest model=model features=[word_count,rank] out=new")
    assert figures["features"] == ["CSLM0", "OOV0", "Rank0", "WordCount0"]
    assert "ignoring source=" in cslm("rescore nbest=test.nbest features=rank source=test.src out=new").err


def test_windows_shards_devices_and_python_agree(cslm, whole, monkeypatch):
    cslm(f"{RESCORE} out=devices device=[cpu,cpu]")
    for shard in (1, 2, 0):
        cslm(f"{RESCORE} out=shards shards=3 shard={shard}")
    monkeypatch.setattr(rescore, "window_bytes", lambda _: 2000)
    files = {"source": "test.src", "train_source": "train.src", "train_target": "train.txt"}
    rescoring.rescore("test.nbest", None, "windows", features="fbk", **files)
    assert all(Path(name).read_text() == whole for name in ("devices", "shards", "windows"))


@pytest.mark.parametrize(
    "key", ["features=[fbk,word_count]", "posterior_scale=2", "source=dev.src", "train.target=train.src"]
)
def test_shards_with_other_settings_do_not_mix(cslm, key):
    cslm(f"{RESCORE} out=merged shards=2 shard=0")
    cslm(f"{RESCORE} out=merged shards=2 shard=1 {key}")
    assert not Path("merged").exists()


def test_sources_are_joined_by_name(cslm, whole):
    def named(text):
        return "".join(f"utt{line}\n" for line in text.splitlines())

    lines = [f"utt{number} {line}\n" for number, line in enumerate(Path("test.src").read_text().splitlines())]
    Path("named.src").write_text("".join(reversed(lines)))
    Path("named").write_text(named(Path("test.nbest").read_text()))
    cslm(f"{RESCORE} nbest=named source=named.src out=new")
    assert Path("new").read_text() == named(whole)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rescore nbest=test.nbest", "needs model= or features="),
        ("rescore nbest=test.nbest features=[]", "needs model= or features="),
        ("rescore nbest=test.nbest features=[rank,3]", "no feature '3'"),
        ("rescore nbest=test.nbest features=rank replace=LM0", "give one model"),
        (f"rescore nbest=test.nbest features=model1 {BITEXT}", "need source=;"),
        (
            "rescore nbest=test.nbest features=[fbk,word_count] source=test.src",
            "need train.source= and train.target=",
        ),
        (f"{RESCORE} source=train.src", "has 500 lines, but there are 40"),
        (f"{RESCORE} train.target=dev.txt", "has 500 lines, but dev.txt has 40"),
        (f"{RESCORE} train.source=[train.src,dev.src]", "2 source and 1 target files"),
        (f"{RESCORE} posterior_scale=-1", "0 or more"),
        ("rerank nbest=test.nbest mbr=true mbr_scale=nan", "must be a finite number"),
        ("rerank nbest=test.nbest source=test.src", "add run="),
        ("rerank nbest=test.nbest lowercase=true unknown_mass=whole", "unknown_mass= lowercase=: only a run"),
    ],
)
def test_mistakes(cslm, line, cause):
    assert cause in cslm.refusal(f"{line} out=new")


def test_a_list_with_sources_cannot_be_a_pipe(cslm):
    os.mkfifo("pipe")
    assert "cannot be a pipe" in cslm.refusal(f"{RESCORE} nbest=pipe out=new")


@pytest.mark.parametrize(
    ("keys", "best"),
    [
        ("", "x y z"),
        ("mbr=true", "a b c"),
        ("mbr=true mbr_scale=1000", "x y z"),
        ("mbr=true weights=w", "a b d"),
    ],
)
def test_minimum_risk_prefers_the_consensus(cslm, keys, best):
    rows = (("x y z", 0, -700), ("a b c", 0, -700.01), ("a b d", 1, -700.01))
    Path("list").write_text("".join(f"7 ||| {text} ||| F0= {f} ||| {total}\n" for text, f, total in rows))
    Path("w").write_text(json.dumps({"format": "cslm-weights", "version": 1, "dense": {"F0": 0.1}}))
    cslm(f"rerank nbest=list out=best ids=true {keys}")
    assert Path("best").read_text() == f"7 {best}\n"


@pytest.mark.parametrize(
    ("line", "is_idle"),
    [
        ("rerank mbr_scale=2", True),
        ("rerank mbr=true lowercase=false mbr_scale=2", False),
        ("rescore features=duplicates posterior_scale=2", True),
        ("rescore features=monolingual posterior_scale=2", False),
    ],
)
def test_a_scale_that_nothing_uses_is_named(cslm, line, is_idle):
    said = cslm(f"{line} nbest=test.nbest out=new").err
    assert ("ignoring" in said) == (f"ignoring {line.split()[-1][:-1]}: " in said) == is_idle


def test_minimum_risk_follows_the_runs_metric(cslm):
    """The first hypothesis is the fewest edits from the others, but the last two share long n-grams."""
    texts = ["a", "b", "c", "w x y z", "w x y z v"]
    Path("list").write_text(
        "".join(f"0 ||| {text} ||| Acoustic0= 0 LM0= 0 Words0= 0 ||| 0\n" for text in texts)
    )

    def best(keys):
        cslm(f"rerank nbest=list mbr=true mbr_scale=0 out=best {keys}")
        return Path("best").read_text().strip()

    cslm(f"run {LISTS} features=rank metric=wer out=run")
    assert best("run=run") == best("mbr_metric=wer") == "a"
    assert best("run=run mbr_metric=bleu") == best("") == "w x y z"
    Path("list").write_text(json.dumps([{"input": texts, "score": [0] * 5}]))  # HyPoradise's format
    assert best("") == "a"


def test_evaluate_reads_the_ids_that_rerank_writes(cslm):
    cslm("rerank nbest=test.nbest out=plain")
    cslm("rerank nbest=test.nbest out=named ids=true")
    plain, named = (
        cslm.figures(f"evaluate refs=test.txt hyp={keys}") for keys in ("plain", "named ids=true")
    )
    assert plain == named


def test_a_run_keeps_model_1_for_new_lists(cslm, monkeypatch):
    cslm(
        f"run train.text=train.txt train.source=train.src features=fbk {SOURCES} {LISTS} {cslm.brief}",
        "source_aware=false",
        "out=run",
    )
    assert list(read_nbest("run/test.rescored").names)[-9:] == ["CSLM0", "OOV0", *SEVEN]
    assert list(json.loads(Path("run/control.json").read_text())["dense"]) == ["Acoustic0", "LM0", "Words0"]
    Path("run").rename("moved")
    Path("train.src").unlink()
    monkeypatch.setattr(rerank, "window_bytes", lambda _: 2000)
    apply = "rerank nbest=test.nbest run=moved out=again"
    for keys in ("", "mbr=true mbr_scale=1e9"):
        cslm(f"{apply} source=test.src {keys}")
        assert Path("again").read_text() == Path("moved/test.best").read_text()

    assert "need source=" in cslm.refusal(apply)
    assert "has 500 lines, but there are 40" in cslm.refusal(f"{apply} source=train.txt")
    tables = Path("moved/model1.safetensors")
    tables.write_bytes(tables.read_bytes().replace(b"TICKET", b"TACKET"))
    assert "has changed" in cslm.refusal(f"{apply} source=test.src")
    tables.unlink()
    assert "model1.safetensors is missing" in cslm.refusal(f"{apply} source=test.src")


@pytest.mark.parametrize(
    "keys",
    [
        "features=monolingual posterior_scale=0.3",
        f"features=inverse_model1 {BITEXT} {SOURCES}",
        f"model=model features=model1 train.source=train.src train.text=train.txt {SOURCES}",
    ],
)
def test_a_run_with_features_need_not_train_a_language_model(cslm, keys):
    cslm(f"run {LISTS} out=run {keys}")
    assert not Path("run/model").exists()
    cslm("rerank nbest=test.nbest run=run source=test.src out=again")
    assert Path("again").read_text() == Path("run/test.best").read_text()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("train.source=train.src dev.source=dev.src", "need test.source=;"),
        (f"train.source=dev.src {SOURCES}", "has 40 lines, but train.txt has 500"),
        (f"train.source=train.src {SOURCES} test.source=train.src", "has 500 lines, but there are 40"),
    ],
)
def test_mistakes_in_a_run_are_found_before_training(cslm, keys, cause):
    assert cause in cslm.refusal(f"run train.text=train.txt features=fbk {LISTS} out=run {keys}")
