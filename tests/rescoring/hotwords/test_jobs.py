"""Hot words through `rerank`, `run` and `Reranker`."""

import json
import random
from pathlib import Path

import pytest

import cslm
import rescoring
from cslm import InputError
from rescoring import Reranker

NAMES = {"katherine": "catherine", "zorabella": "zorra bella", "kubernetes": "kuber netties", "nguyen": "win"}
LISTS = {
    "utt1": [("CALL WIN NOW", -1.0), ("CALL NGUYEN NOW", -4.0)],
    "utt2": [("CALL CATHERINE NOW", -1.0), ("ALL CATHERINE NOW", -3.0)],
    "utt3": [("CALL WHEN YOU CAN", -1.0), ("CALL NGUYEN CAN", -30.0)],
}
FIRST_PASS = {name: hypotheses[0][0] for name, hypotheses in LISTS.items()}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def utterances(part, count):
    """Their lists, their references and the name in each, which the first pass always gets wrong."""
    rng, lists, refs, names = random.Random(part), {}, {}, {}
    for number in range(count):
        key, name, verb = f"{part}{number}", rng.choice(list(NAMES)), rng.choice(["call", "ask", "tell"])
        refs[key], names[key] = f"please {verb} {name} about it", [name]
        heard = f"please {verb} {NAMES[name]} about it"
        other = refs[key] if name == "nguyen" else heard.replace("about", "a bout")
        lists[key] = [(heard, -1.0), (other, -2 - rng.random()), (f"{heard} it", -4 - rng.random())]
    return lists, refs, names


def run(dev_size=40, **keywords):
    Path("text").write_text("please call me about it\nask about it\ntell catherine to win\n")
    cslm.estimate("text", "words.arpa", order=2)
    (dev, dev_refs, _), (test, test_refs, _) = utterances("dev", dev_size), utterances("test", 12)
    parts = {"dev_nbest": dev, "dev_refs": dev_refs, "test_nbest": test, "test_refs": test_refs}
    return rescoring.run(
        model="words.arpa", metric="wer", restarts=1, out="run", threads=1, **parts | keywords
    )


def served(reranker, lists, **keywords):
    texts, scores = ([[each[field] for each in own] for own in lists.values()] for field in (0, 1))
    ranked = reranker.rerank_many(texts, scores, **keywords)
    return {key: own[0].text for key, own in zip(lists, ranked, strict=True)}


def test_rerank_needs_no_weights():
    Path("names.txt").write_text("Nguyen\nKatherine\n")
    result = rescoring.rerank(LISTS, "best", hotwords="names.txt")
    assert list(result.best.values()) == ["CALL NGUYEN NOW", "CALL KATHERINE NOW", "CALL WHEN YOU CAN"]
    assert result.edits == {"utt2": (("CATHERINE", "KATHERINE", "hot word"),)}


@pytest.mark.parametrize(
    ("hotwords", "changed"),
    [
        ({"Nguyen": 0.1}, {}),
        ({"Nguyen": 10}, {"utt1": "CALL NGUYEN NOW", "utt3": "CALL NGUYEN CAN"}),
        ({"win": -1}, {"utt1": "CALL NGUYEN NOW"}),
        ({"utt2": ["Katherine"], "utt3": ["Nguyen"]}, {"utt2": "CALL KATHERINE NOW"}),
        (["best", "~/x", "a\0b", "x" * 300, ".*"], {}),  # none of which is a path
        ([], {}),
    ],
)
def test_weights_and_lists_for_each_utterance(hotwords, changed):
    assert rescoring.rerank(LISTS, "best", hotwords=hotwords).best == FIRST_PASS | changed


@pytest.mark.parametrize("scale", [0.001, 1000])
def test_the_scale_of_given_weights_makes_no_difference(scale):
    Path("moses.ini").write_text(f"[weight]\nScore0= {scale}\nWordPenalty0= 0\n")
    weighted = rescoring.rerank(LISTS, "best", weights="moses.ini", hotwords=list(NAMES))
    assert weighted.best == rescoring.rerank(LISTS, "best", hotwords=list(NAMES)).best != FIRST_PASS


@pytest.mark.parametrize(("dev_size", "is_tuned"), [(40, True), (10, False)])
def test_a_run_keeps_its_hot_words_and_later_lists_are_treated_alike(dev_size, is_tuned):
    lists, refs, _ = utterances("test", 12)
    result = run(dev_size, hotwords=list(NAMES))
    assert result.best == refs
    assert [result.test["hotwords"][system]["errors"] for system in ("first_pass", "rescored")] == [12, 0]
    assert ("HotWords0" in json.loads(Path("run/weights.json").read_text())["dense"]) == is_tuned
    assert any("have the default ones" in line for line in result.decisions) != is_tuned
    assert rescoring.rerank(lists, "best", run="run").best == served(Reranker.load("run"), lists) == refs

    Path("run/hotwords.json").write_text('["katherine"]')
    right = {key for key, text in served(Reranker.load("run"), lists).items() if "katherine" in text}
    assert right == {key for key, text in refs.items() if "katherine" in text}


@pytest.mark.parametrize("is_tuned", [True, False])
def test_each_request_has_its_own_hot_words(is_tuned):
    lists, refs, names = utterances("test", 12)
    run(hotwords=utterances("dev", 40)[2] | names if is_tuned else None)
    reranker = Reranker.load("run", hotwords=["Zorabella"])
    assert served(reranker, lists, hotwords=list(names.values())) == refs
    assert served(reranker, lists, hotwords=dict.fromkeys(NAMES, 1)) == refs
    assert rescoring.rerank(lists, "best", run="run", hotwords=names).best == refs

    def first(**keywords):
        return reranker.rerank(["ask catherine or zorra bella"], [-1.0], **keywords)[0]

    assert first(hotwords=["Katherine"])[::2] == (
        "ask katherine or zorra bella",
        None,
        (("catherine", "katherine", "hot word"),),
    )
    assert first().text == "ask catherine or zorabella"
    assert first(hotwords=[]).place == 0
    for bad in "text", Path("text"), [1], {"one": "much"}, 7:
        with pytest.raises(InputError, match="hotwords: "):
            first(hotwords=bad)


def test_lists_for_each_utterance_must_tell_dev_from_test():
    (dev, dev_refs, dev_names), (test, refs, names) = utterances("dev", 30), utterances("test", 12)
    parts = {"dev_nbest": dev, "dev_refs": dev_refs, "test_nbest": test, "test_refs": refs}
    numbered = {key: list(own.values()) for key, own in parts.items()}
    with pytest.raises(InputError, match=r"give dev\.hotwords= and test\.hotwords="):
        run(**numbered, hotwords={"0": ["katherine"]})
    result = run(**numbered, dev_hotwords=list(dev_names.values()), test_hotwords=list(names.values()))
    assert list(result.best.values()) == list(refs.values())
    with pytest.raises(InputError, match="has HotWords0 already"):
        rescoring.rerank("run/test.rescored", "best", hotwords=["katherine"])


def test_default_weights_apply_to_the_rescored_list_as_they_did_in_the_run():
    result = run(10, hotwords=list(NAMES))
    assert any("give hotwords= again" in line for line in result.decisions)
    again = rescoring.rerank(
        "run/test.rescored", "best", weights="run/weights.json", hotwords="run/hotwords.json"
    )
    assert again.best == result.best and again.edits == result.edits != {}


@pytest.mark.parametrize(
    ("name", "hotwords"), [("hotwords.json", ["nguyen"]), ("hotwords.json", None), ("weights.json", None)]
)
def test_a_new_run_does_not_replace_what_a_user_has_written(name, hotwords):
    run(10, hotwords=hotwords)
    run(10, hotwords=hotwords)
    Path("run", name).write_text("mine")
    with pytest.raises(InputError, match=f"{name}: has been edited; .*overwrite=true"):
        run(10)
    assert Path("run", name).read_text() == "mine"
    run(10, overwrite=True)


def test_rerank_strings():
    ranked = rescoring.rerank_strings(
        ["ask catherine"], lambda texts: [0.0] * len(texts), hotwords=["Katherine"]
    )
    assert [each.text for each in ranked] == ["ask katherine", "ask catherine"]
