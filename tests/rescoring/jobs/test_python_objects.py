"""Jobs from Python: objects give what their files give, and nothing is printed or left behind."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import cslm
import rescoring
from cslm import InputError
from rescoring.nbest.reading import read_nbest


def lines(path):
    return Path(path).read_text().splitlines()


def scored_lists(path):
    nbest = read_nbest(path)
    pairs = list(zip(nbest.texts, nbest.totals, strict=True))  # with numpy's floats
    return [pairs[start:stop] for start, stop in zip(nbest.offsets[:-1], nbest.offsets[1:], strict=True)]


def saved_lists(part):
    records = (
        {"hypotheses": [{"text": t, "score": s} for t, s in own]} for own in scored_lists(f"{part}.nbest")
    )
    Path(f"{part}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return f"{part}.jsonl"


def test_a_run_on_objects_equals_one_on_their_files(sample, capsys, monkeypatch):
    (temporary := sample / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    common = {"model": "words.arpa", "metric": "wer", "restarts": 1}
    files = {"dev_nbest": saved_lists("dev"), "test_nbest": saved_lists("test")}
    on_files = rescoring.run(**files, dev_refs="dev.txt", test_refs="test.txt", out="a", **common)
    objects = {"dev_nbest": scored_lists("dev.nbest"), "test_nbest": iter(scored_lists("test.nbest"))}
    references = {"dev_refs": lines("dev.txt"), "test_refs": np.array(lines("test.txt"))}
    on_objects = rescoring.run(**objects, **references, out="b", report="b.json", **common)

    assert on_objects == on_files and json.loads(Path("b.json").read_text()) == json.loads(
        json.dumps(on_files)
    )
    assert list(on_objects.best.values()) == lines("a/test.best") == lines("b/test.best")
    assert on_objects.test["rescored"]["wer"] < on_objects.test["first_pass"]["wer"]
    assert str(temporary) not in Path("b/report.html").read_text() + Path("b/run.json").read_text()
    assert capsys.readouterr().out == "" and not list(temporary.iterdir())


def test_a_run_trains_on_sentences_and_reports_its_progress(sample):
    members = set()
    result = rescoring.run(
        train_text=lines("train.txt"),
        dev_nbest="dev.nbest",
        dev_refs=lines("dev.txt"),
        test_nbest="test.nbest",
        out="run",
        ensemble="fast",
        ensemble_projections=[8],
        ensemble_epochs=1,
        restarts=0,
        progress=lambda member, share, status: members.add(member),
    )
    assert members == {"network1"} and len(result.best) == 30 and "test" not in result
    assert cslm.perplexity("run/model", lines("dev.txt")).members.keys() == {"backoff", "network1"}


def test_mappings_are_joined_by_their_ids(sample):
    lists = {
        "b": [("x y", -1.0), ("x z", -2.0)],
        "a": [{"text": "p q", "score": -2}, {"text": "p r", "score": -3}],
    }
    assert rescoring.rerank(lists, "best").best == {"b": "x y", "a": "p q"}
    result = rescoring.evaluate({"b": "x y", "a": "p q"}, {"a": ["p r", "p q"], "b": "x z"})
    assert result.mwer == pytest.approx(25)


@pytest.mark.parametrize(
    "sentences",
    [
        ["utt1 i would like a ticket", "utt2 where is the station", "utt3 thank you"],  # no ids are guessed
        ["a\tb c", '{"text": "x"}', "", "# no comment"],
        ["yes", "no", "yes"],
        ["你好", "谢谢"],
        ["one sentence"],
    ],
)
def test_each_string_is_one_whole_sentence(sample, sentences):
    model = cslm.load("words.arpa")
    found = cslm.score(model, sentences, allow_unknown=True)
    assert found.scores[:, 0] == pytest.approx(model.score(sentences)) and found.sentences == len(sentences)


def test_a_line_break_inside_a_string_is_a_space(sample):
    assert rescoring.evaluate(["a b\nc", "d e"], ["a b c\n", "d e"]).wer == 0


@pytest.mark.parametrize(
    "names",
    [
        ["train.txt", "trian.txt"],
        ["absent.en", "data/absent"],
        ["train.txt", "x"],
        ["corpus_en", "more_en"],
        ["my data/train.txt"],
        ["my text.txt"],
    ],
)
def test_a_mistyped_file_name_does_not_become_a_sentence(sample, names):
    with pytest.raises(InputError, match="no such file"):
        cslm.estimate(names, "new.arpa")
    with pytest.raises(InputError, match="no such file"):
        cslm.estimate(iter(names), "new.arpa")


def test_files_may_come_from_any_iterable_but_not_for_a_key_of_one_file(sample):
    assert cslm.perplexity("words.arpa", sample.glob("[dt]e*.txt")).sentences == 60
    assert (
        rescoring.evaluate(
            ["3.5", "and/or"], {0: "3.5", 1: "or"}, tokenize="none", ignore_punctuation=False
        ).wer
        == 50
    )
    with pytest.raises(InputError, match="hyp: takes one file"):
        rescoring.evaluate(["test.txt"], "test.txt")


def test_a_run_takes_numpys_values_and_an_empty_looking_scorer_and_shows_what_was_turned_off(sample):
    class Cache(dict):
        def score(self, texts):
            return [self.setdefault(text, -len(text)) for text in texts]

    files = {"dev_nbest": "dev.nbest", "dev_refs": "dev.txt", "test_nbest": "test.nbest"}
    keys = {
        "lowercase": np.True_,
        "posterior_scale": np.float32(2),
        "restarts": np.int64(0),
        "stabilize": False,
    }
    shown = rescoring.run(model=Cache(), **files, **keys, out="run").page.settings
    assert (shown["stabilize"], shown["posterior_scale"]) == ("False", "2.0") and "members" not in shown


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"hyp": [["a", "b"]]}, "hyp: holds .* which is no sentence"),
        ({"hyp": ["a b", None]}, "hyp: holds None"),
        ({"hyp": {"a b", "c d"}}, "hyp: cannot be of type set"),
        ({"hyp": 7}, "hyp: cannot be of type int"),
        ({"hyp": []}, "hyp: is empty"),
        ({"refs": ["a b", "c d", "e f"]}, "<refs>|<hyp>"),
    ],
)
def test_objects_of_another_shape_are_refused_by_their_keyword(keywords, message):
    with pytest.raises(InputError, match=message):
        rescoring.evaluate(**{"hyp": ["a b", "c d"], "refs": ["a b", "c d"]} | keywords)


@pytest.mark.parametrize("lists", [["a b", "a c"], [[("a b", "a c")]], [[1.5]]])
def test_lists_of_another_shape_are_refused(sample, lists):
    with pytest.raises(InputError, match="nbest: holds"):
        rescoring.rerank(lists, "best")


def test_shards_from_python_merge_and_need_a_named_model(sample):
    whole = rescoring.rescore("test.nbest", "words.arpa", "whole", shards=2)
    assert rescoring.rescore("test.nbest", "words.arpa", "merged", shards=2, shard=1) is None
    assert (
        rescoring.rescore("test.nbest", "words.arpa", "merged", shards=2, shard=0).sentences
        == whole.sentences
    )
    assert lines("merged") == lines("whole")
    with pytest.raises(InputError, match="give its path or name"):
        rescoring.rescore("test.nbest", cslm.load("words.arpa"), "merged", shards=2, shard=0)


def test_no_public_name_imports_hydra():
    program = (
        "import sys, cslm, rescoring\n"
        "for package in cslm, rescoring: [getattr(package, name) for name in package.__all__]\n"
        "print({'hydra', 'omegaconf', 'rich.progress', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_a_run_links_to_a_model_that_was_just_made(sample):
    model = cslm.mix(["words.arpa"], out="mixed", weights=[1])
    lists = {part: scored_lists(f"{part}.nbest") for part in ("dev", "test")}
    result = rescoring.run(
        model=model,
        dev_nbest=lists["dev"],
        dev_refs="dev.txt",
        test_nbest=lists["test"],
        restarts=0,
        out="run",
    )
    reranker = rescoring.Reranker.load("run")
    assert [reranker.rerank(*zip(*own, strict=True))[0].text for own in lists["test"]] == [
        *result.best.values()
    ]


def test_probabilities_that_would_all_tie_are_refused():
    def probabilities(texts):
        return [10.0 ** -len(text) for text in texts]

    with pytest.raises(InputError, match=r"probabilities returned only scores below .* natural logs"):
        rescoring.rerank_strings(["a long sentence", "a short one"], probabilities)


def test_paths_start_from_home_and_other_values_are_refused(sample, monkeypatch):
    monkeypatch.setenv("HOME", str(sample))
    rescoring.rescore("~/test.nbest", ["~/words.arpa"], Path("~/rescored"))
    assert Path("rescored").is_file() and not Path("~").exists() and cslm.load("~/words.arpa")
    with pytest.raises(InputError, match="weights: takes the path of a file or folder, not a dict"):
        rescoring.rerank("rescored", "best", weights={"LM0": 1})
    with pytest.raises(TypeError, match=r"rerank\(\) takes nbest, out by position"):
        rescoring.rerank("rescored", "best", "weights.json")
    with pytest.raises(InputError, match="'a b' has the score nan"):
        rescoring.rerank([[("a b", float("nan"))]], "best")


def test_references_that_are_split_into_words_are_refused(sample):
    with pytest.raises(InputError, match="refs: seems to be split into words"):
        rescoring.evaluate("dev.txt", [line.split() for line in lines("dev.txt")])
    assert rescoring.evaluate(["ok", "no"], [["okay", "ok"], ["no"]]).mwer == 0


@pytest.mark.parametrize("tuned_with_scores", [True, False])
def test_weights_are_not_applied_across_lists_with_and_without_scores(sample, tuned_with_scores):
    scored = scored_lists("dev.nbest")
    plain = [[text for text, _ in own] for own in scored]
    tuned_on, other = (scored, plain) if tuned_with_scores else (plain, scored)
    keywords = {
        "model": "words.arpa",
        "dev_nbest": tuned_on,
        "dev_refs": "dev.txt",
        "restarts": 0,
        "out": "run",
    }
    with pytest.raises(InputError, match="give scores in both, or in neither"):
        rescoring.run(test_nbest=other, **keywords)
    result = rescoring.run(test_nbest=tuned_on, **keywords)
    assert rescoring.rerank(tuned_on, "best", run="run").best == result.best
    with pytest.raises(InputError, match="give scores in both, or in neither"):
        rescoring.rerank(other, "best", run="run")
