import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cslm import InputError, load
from cslm.disk.outputs import write_lines
from rescoring.cli.main import dispatch
from rescoring.nbest.reading import read_nbest
from tests.cslm.twin import Twin
from tests.rescoring.cli.conftest import TINY, lines

TRAIN = f"train train.text=train.txt dev.text=dev.txt train.source=train.src dev.source=dev.src {TINY}"
RESCORE = "rescore nbest=test.nbest model=reader source=test.src out=new"
RUN = "run dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest test.refs=test.txt restarts=1 out=run"


def column(nbest, name):
    return nbest.features[:, nbest.names[name].start]


@pytest.fixture(scope="module")
def with_reader(trained_sample, tmp_path_factory):
    """The source is the sample in capitals. The model has one network in each direction."""
    folder = shutil.copytree(trained_sample, tmp_path_factory.mktemp("reader") / "sample")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for part in ("train", "dev", "test"):
            write_lines(f"{part}.src", map(str.upper, lines(f"{part}.txt")))
        keys = (
            "ensemble.projections=[18,24] ensemble.right_to_left=1 ensemble.source_layers=2 ensemble.epochs=5"
        )
        assert dispatch(f"{TRAIN} {keys} out=reader".split()) == 0
    return folder


@pytest.fixture
def cslm(cslm, with_reader):
    shutil.copytree(with_reader, cslm.folder, dirs_exist_ok=True)
    return cslm


def test_the_source_lowers_perplexity_only_when_it_is_the_right_one(cslm):
    write_lines("wrong.src", reversed(lines("test.src")))
    right, wrong, without = (
        cslm.figures(f"perplexity text=test.txt model={keys}")["mixture"]["with_unknown"]
        for keys in ("reader source=test.src", "reader source=wrong.src", "model")
    )
    assert right < without < wrong


def test_both_directions_equal_plain_float64_for_any_source(cslm):
    sources = ["", "UNSEEN WORDS", " ".join(["A TICKET"] * 40), *lines("test.src")[3:]]
    write_lines("odd.src", sources)
    assert cslm.figures(f"{RESCORE} source=odd.src")["features"] == ["CSTM0", "CSTM1", "CSTMOOV0"]
    nbest, forward, backward = read_nbest("new"), Twin("reader"), Twin("reader", "right_to_left")
    rows = np.concatenate([nbest.offsets[:6], nbest.offsets[1:7] - 1, [len(nbest) - 1]])
    pairs = [
        (text, sources[at])
        for text, at in zip(nbest.texts.take(rows), [*range(6), *range(6), -1], strict=True)
    ]
    assert_allclose(
        column(nbest, "CSTM0")[rows], [forward.score_translation(*pair) for pair in pairs], atol=1e-3
    )
    mirrored = [backward.score_translation(" ".join(text.split()[::-1]), source) for text, source in pairs]
    assert_allclose(column(nbest, "CSTM1")[rows], mirrored, atol=1e-3)
    assert_allclose(load("reader").score(*zip(*pairs, strict=True)), column(nbest, "CSTM0")[rows], atol=1e-3)


def test_target_only_networks_can_read_backwards_too(cslm):
    cslm(f"train train.text=train.txt dev.text=dev.txt {TINY} ensemble.right_to_left=1 out=both")
    scores, texts = (
        np.loadtxt(cslm("score model=both text=test.txt").out.splitlines())[:5],
        lines("test.txt")[:5],
    )
    backward = Twin("both", "right_to_left")
    assert list(backward.members) == ["reversed_backoff", "network2"]
    assert_allclose(scores[:, 0], Twin("both").score(texts), atol=1e-3)
    assert_allclose(scores[:, 1], backward.score(" ".join(text.split()[::-1]) for text in texts), atol=1e-3)


def test_one_string_scores_differently_for_each_source_in_any_shard(cslm):
    write_lines("same", [f"{number} ||| i need a ticket ||| F= 0 ||| 0" for number in range(40)])
    write_lines("same.txt", ["i need a ticket"] * 40)
    expected = np.loadtxt(cslm("score model=reader text=same.txt source=test.src").out.splitlines())[:, 0]
    for shard in range(3):
        cslm(f"{RESCORE} nbest=same shards=3 shard={shard}")
    assert_allclose(column(read_nbest("new"), "CSTM0"), expected, atol=1e-3)
    assert len(set(expected)) > 30


def test_a_run_trains_both_models_and_shows_what_the_source_adds(cslm):
    sources = "train.source=train.src dev.source=dev.src test.source=test.src"
    figures = cslm.figures(f"{RUN} train.text=train.txt {sources} {cslm.brief} replace=LM0")
    assert list(figures["test"])[:4] == ["first_pass", "control", "without_cstm", "rescored"]
    assert list(read_nbest("run/test.rescored").names)[-4:] == [
        "OOVReplacedLM0",
        "CSTM0",
        "CSTM1",
        "CSTMOOV0",
    ]
    cslm("rerank nbest=test.nbest run=run source=test.src out=again")
    assert lines("again") == lines("run/test.best")
    assert "a source-aware model needs source=" in cslm.refusal("rerank nbest=test.nbest run=run out=again")
    cslm(f"{RUN} model=reader dev.source=dev.src test.source=test.src overwrite=true")


def test_empty_and_very_long_sources_can_be_trained_on(cslm):
    write_lines("a", ["x y", "", "y", "x"])
    write_lines("b", ["", "skipped", " ".join(["F"] * 3000), "G", ""])
    assert (
        cslm.figures(
            f"{TRAIN} train.text=a train.source=b dev.text=a dev.source=b keep_references=true out=new"
        )["sentences"]
        == 3
    )


def test_a_model_without_the_newer_fields_loads(cslm):
    manifest = json.loads(Path("model/model.json").read_text())
    expected = load("model").score(["a ticket"])
    for entry in manifest["members"][1:]:
        for key in ("right_to_left", "source_words", "source_layers", "heads"):
            del entry["shape"][key]
    Path("model/model.json").write_text(json.dumps(manifest))
    assert load("model").score(["a ticket"]) == expected


def test_a_model_over_tuples_rescores_a_tuple_systems_lists(cslm):
    keys = "train.source=train.src train.target=train.txt dev.source=dev.src dev.refs=dev.txt iterations=0"
    cslm(f"build kind=tuple tokenize=none {keys} out=system")
    cslm("translate system=system source=test.src hypotheses=3 out=list")
    cslm(f"train train.text=system/train.tuples dev.text=system/dev.tuples out=units {cslm.brief}")
    added = cslm.figures("rescore nbest=list model=[units,model] out=new")["features"]
    assert added == ["TupleCSLM0", "TupleOOV0", "CSLM0", "OOV0"]
    tuples = [line.partition("tuples=")[2] for line in lines("new")]
    assert_allclose(column(read_nbest("new"), "TupleCSLM0"), load("units").score(tuples), atol=1e-3)
    cslm("translate system=system source=test.src hypotheses=3 model=units out=searched")
    tuples = [line.partition("tuples=")[2] for line in lines("searched")]
    assert_allclose(column(read_nbest("searched"), "TupleCSLM0"), load("units").score(tuples), atol=1e-3)
    assert "the list has none" in cslm.refusal("rescore nbest=test.nbest model=units out=new")
    assert "which the search cannot give it" in cslm.refusal(f"build {keys} extra_models=reader out=other")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rescore nbest=test.nbest model=reader out=new", "a source-aware model needs source="),
        (f"{RESCORE} source=train.src", "has 500 lines, but there are 40"),
        ("score model=reader text=test.txt", "give those too, with source="),
        ("perplexity model=reader text=test.txt source=train.src", "has 500 lines, but test.txt has 40"),
        (f"{TRAIN} dev.source=null out=new", "train.source= and dev.source= go together"),
        (f"{TRAIN} init=model out=new", "init= cannot adapt"),
        (f"{TRAIN} ensemble.right_to_left=2 out=new", "fewer than all the networks"),
        (f"{RUN} model=reader dev.source=dev.src", "needs test.source="),
    ],
)
def test_mistakes(cslm, line, cause):
    assert cause in cslm.refusal(line)


def test_python_wants_a_source_for_each_sentence(cslm):
    with pytest.raises(InputError, match="1 sources for 2 sentences"):
        load("reader").score(["a", "b"], ["A"])
