"""prose=, context= and prompt=, against a tiny model that scores one hypothesis at a time."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import cslm
import rescoring
from cslm import InputError
from rescoring.nbest.reading import read_nbest
from tests.cslm import samples

transformers = pytest.importorskip("transformers")
from tests.cslm.pretrained import tiny_models  # noqa: E402

SAID = [" ".join(line.split()[:4]) for line in samples.sentences(5, 40) if line][:24]
IDS = [f"talk{number % 2}-{number // 2:03}" for number in range(len(SAID))]
LISTS = [[f"{line}3", line, f"w{line}", ""] for line in SAID]
CHECKED = [0, 3, 23]  # lists without earlier sentences, with one, and with many
SCORES = [-1.0, -1.5, -2.0, -9.0]
FILES = {
    "dev_nbest": "lists.jsonl",
    "test_nbest": "lists.jsonl",
    "metric": "wer",
    "restarts": 1,
    "out": "run",
}


@pytest.fixture(scope="module")
def gpt(tmp_path_factory):
    return tiny_models.write("gpt2", tmp_path_factory.mktemp("gpt2"))


@pytest.fixture(autouse=True)
def lists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Path("lists.jsonl").open("w") as file:
        for name, texts, said in zip(IDS, LISTS, SAID, strict=True):
            hypotheses = [{"text": text, "score": score} for text, score in zip(texts, SCORES, strict=True)]
            print(json.dumps({"id": name, "refs": [said], "hypotheses": hypotheses}), file=file)


def column(path, lists=CHECKED):
    nbest = read_nbest(path)
    return nbest.features[:, nbest.names["CSLM0"].start].reshape(-1, 4)[lists].ravel()


def before(number, count):
    firsts = [texts[0] for texts in LISTS[number % 2 : number : 2]]
    return firsts[-count:] if count else []


def plainly(folder, prose=False, context=0, prompt=""):
    def shown(line):
        return f"{line.capitalize()}." if prose and line else line

    scores = []
    for number, texts in ((number, LISTS[number]) for number in CHECKED):
        given = " ".join(filter(None, [prompt, *map(shown, before(number, context))]))
        lines = [" " * bool(given) + shown(text) for text in texts[:-1]]
        start = tiny_models.END + given
        scores += tiny_models.one_at_a_time(folder, lines, start, "" if prose else tiny_models.END)
        scores += tiny_models.one_at_a_time(folder, [""], start)
    return scores


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("gpt2", {"prose": True}),
        ("gpt2", {"prose": True, "context": 2, "prompt": "w7 w8."}),
        ("llama", {"context": 1}),
        ("llama", {"prompt": " ".join(["w1 w2 w3"] * 90)}),  # longer than a usual tree
        ("gemma2", {"context": 1}),  # whose window and logits are its own
        ("bloom", {"context": 1}),  # which shares no prefixes
    ],
)
def test_scores_equal_those_of_one_hypothesis_at_a_time(kind, keys):
    rescoring.rescore("lists.jsonl", tiny_models.write(kind, Path("model")), "out.jsonl", threads=1, **keys)
    assert_allclose(column("out.jsonl"), plainly("model", **keys), rtol=0, atol=1e-3)
    assert list(read_nbest("out.jsonl").texts) == [text for texts in LISTS for text in texts]


def test_score_takes_prose_and_a_prompt(gpt):
    keys = {"prose": True, "prompt": "w7 w8."}
    scores = cslm.score(gpt, LISTS[0][:3], **keys).scores[:, 0]
    assert_allclose(scores, plainly(gpt, **keys)[:3], atol=1e-3)


def test_a_long_context_loses_its_oldest_tokens_and_keeps_the_prompt(gpt):
    rescoring.rescore("lists.jsonl", gpt, "out.jsonl", context=99, prompt="w7 w8")
    tokenizer = transformers.AutoTokenizer.from_pretrained(gpt)
    prompt, earlier = map(tokenizer.encode, ("w7 w8", " " + " ".join(before(len(LISTS) - 1, 99))))
    assert len(earlier) > 64
    start = tiny_models.END + tokenizer.decode(prompt + earlier[len(prompt) - 64 :])
    expected = tiny_models.one_at_a_time(gpt, [f" {LISTS[-1][0]}"], start)
    assert_allclose(column("out.jsonl")[-4], expected, atol=1e-3)
    with pytest.raises(InputError, match=r"prompt=: has \d+ tokens, and .* has room for 64"):
        rescoring.rescore("lists.jsonl", gpt, "out.jsonl", prompt="w1 " * 80)


def test_sharding_changes_no_score(gpt):
    rescoring.rescore("lists.jsonl", gpt, "whole.jsonl", context=2, prose=True)
    for shard in (2, 0, 1):
        rescoring.rescore("lists.jsonl", gpt, "merged.jsonl", context=2, prose=True, shards=3, shard=shard)
    assert_allclose(column("merged.jsonl", ...), column("whole.jsonl", ...), rtol=0, atol=1e-4)


def test_a_run_keeps_its_keys_for_files_and_requests(gpt):
    keys = {"prose": True, "context": 2, "prompt": "w7 w8."}
    best, expected = rescoring.run(model=gpt, stabilize=False, **FILES, **keys).best, plainly(gpt, **keys)
    assert_allclose(column("run/test.rescored"), expected, atol=1e-3)
    assert rescoring.rerank("lists.jsonl", "best", run="run").best == best
    reranker = rescoring.Reranker.load("run")
    ranked = sorted(reranker.rerank(LISTS[-1], SCORES, context=before(23, 5)), key=lambda each: each.place)
    assert_allclose([each.features["CSLM0"] for each in ranked], expected[-4:], atol=1e-3)
    with pytest.raises(InputError, match="no list of sentences"):
        reranker.rerank(LISTS[-1], SCORES, context="w1 w2")

    with pytest.raises(InputError, match=r"tuned with context=2; .* \[\] at the start"):
        reranker.rerank(LISTS[0], SCORES)
    for ranked in (
        reranker.rerank(LISTS[0], SCORES, context=[]),
        rescoring.Reranker.load("run", context=0).rerank(LISTS[0], SCORES),
    ):
        scores = {each.place: each.features["CSLM0"] for each in ranked}
        assert scores == pytest.approx(dict(enumerate(expected[:4])), abs=1e-3)


@pytest.mark.parametrize("likes_prose", [True, False])
def test_dev_decides_on_prose(likes_prose):
    known = {f"{line.capitalize()}." if likes_prose else line for line in SAID}

    def scorer(texts):
        return [0.0 if text in known else -5.0 for text in texts]

    scorer.reads_prose = True
    result = rescoring.run(model=scorer, **FILES)
    assert result.test["rescored"]["wer"] == 0
    assert any(f"prose={str(not likes_prose).lower()}" in each for each in result.decisions)
    assert rescoring.Reranker.load("run", model=scorer).rerank(LISTS[0], SCORES)[0].text == SAID[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("cascade", [False, True])
def test_the_trials_take_a_tiny_dev(count, cascade):
    def scorer(texts):
        return [-len(text) if text else -99 for text in texts]

    scorer.reads_prose = True
    Path("dev.jsonl").write_text("".join(Path("lists.jsonl").read_text().splitlines(True)[:count]))
    result = rescoring.run(model=scorer, cascade=cascade, **FILES | {"dev_nbest": "dev.jsonl"})
    assert result.dev["rescored"]["wer"] == 0


def test_a_function_may_read_contexts():
    seen = {}

    def scorer(texts, contexts):
        seen.update(dict.fromkeys(zip(contexts, texts, strict=True)))
        return [-len(text) for text in texts]

    rescoring.rescore("lists.jsonl", scorer, "out.jsonl", context=1)
    assert set(seen) == {("".join(before(at, 1)), text) for at, texts in enumerate(LISTS) for text in texts}


@pytest.mark.parametrize("keys", [{"prose": True}, {"context": 1}, {"prompt": "w1"}])
def test_a_key_that_no_model_reads_is_refused(keys):
    with pytest.raises(InputError, match=f"{min(keys)}=: no model here reads that"):
        rescoring.run(model=lambda texts: [0] * len(texts), **FILES, **keys)
