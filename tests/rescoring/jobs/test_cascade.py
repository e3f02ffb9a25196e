"""cascade=, hypotheses= and lodr=."""

import json
import random
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import cslm
import rescoring
from cslm import InputError
from rescoring import Reranker
from rescoring.features.cascade import are_contenders
from rescoring.nbest.reading import read_nbest
from rescoring.reranking import dev_tuning
from tests.rescoring.corrections import habits

pytestmark = pytest.mark.usefixtures("sample")
FILES = {"dev_nbest": "dev.nbest", "dev_refs": "dev.txt", "test_nbest": "test.nbest", "test_refs": "test.txt"}


def run(**keywords):
    return rescoring.run(**FILES | {"metric": "wer", "restarts": 1, "out": "run", "threads": 1} | keywords)


def requests():
    nbest = read_nbest("test.nbest")
    for start, stop in pairwise(nbest.offsets):
        features = {name: nbest.features[start:stop, at.start] for name, at in nbest.names.items()}
        yield list(nbest.texts.take(slice(start, stop))), nbest.totals[start:stop], features


def served(reranker, **keywords):
    return [reranker.rerank(texts, scores, features=own, **keywords) for texts, scores, own in requests()]


class Costly:
    def __init__(self):
        self.model, self.seen = cslm.load("words.arpa"), []

    def score(self, texts):
        self.seen += texts
        return self.model.score(texts)


def test_a_cascade_scores_only_the_contenders_and_is_stored(monkeypatch):
    monkeypatch.setattr(dev_tuning, "SAMPLED_LISTS", 20)
    cslm.estimate("train.txt", "cheap.arpa", order=2)
    costly = Costly()
    result = run(model=[costly, "cheap.arpa"], cascade=True)
    assert result.cascade["models"] == ["Costly"] and result.cascade["sample"] == 20
    assert result.test["rescored"]["wer"] < result.test["control"]["wer"]
    assert "test&#39;s hypotheses scored" in Path("run/report.html").read_text()

    scored = read_nbest("run/test.rescored")
    assert len(scored) == len(read_nbest("test.nbest"))
    values = scored.features[:, scored.names["CSLM0"].start]
    is_scored = are_contenders(scored) & (values != 0)
    texts = list(scored.texts.take(np.flatnonzero(is_scored)))
    assert 0 < is_scored.mean() == result.cascade["scored"]["test"] < 0.7
    np.testing.assert_allclose(values[is_scored], costly.model.score(texts), atol=1e-4)

    assert rescoring.rerank("run/test.rescored", "best", weights="run/weights.json").best == result.best
    assert rescoring.rerank("test.nbest", "best", run="run", model=costly).best == result.best
    reranker = Reranker.load("run", model=costly)
    costly.seen.clear()
    ranked = served(reranker)
    assert [own[0].text for own in ranked] == list(result.best.values())
    assert set(costly.seen) == set(texts) and sum(map(len, ranked)) == len(scored)
    rescoring.rerank("test.nbest", "best", run="run", model=costly, cascade=False)
    assert set(costly.seen) >= set(scored.texts)
    costly.seen.clear()
    served(Reranker.load("run", model=costly, cascade=False))
    assert set(costly.seen) >= set(scored.texts)


def test_a_hot_word_keeps_a_hypothesis_in_the_cascade():
    run(model="words.arpa", cascade=True)
    reranker, (texts, scores, features) = Reranker.load("run"), next(requests())
    texts[-1] = f"Zanzibar {texts[-1]}"
    scores[-1] -= 30
    features = {name: own - 30 * (np.arange(len(own)) == len(own) - 1) for name, own in features.items()}
    assert reranker.rerank(texts, scores, features=features)[-1].features["CascadePenalty0"] < 0
    assert reranker.rerank(texts, scores, features=features, hotwords={"Zanzibar": 500})[0].text == texts[-1]


def test_a_cascade_with_folds_and_corrections():
    entries = habits.utterances(160)
    habits.save("train.json", entries[:130])
    habits.save("test.json", entries[130:])
    result = rescoring.run(
        train_nbest="train.json", test_nbest="test.json", out="run", cascade=True, restarts=1
    )
    assert result.corrections and result.test["rescored"]["wer"] < result.test["first_pass"]["wer"]
    assert rescoring.rerank("test.json", "best", run="run").best == result.best
    with Path("run/corrections.tsv").open("a") as table:
        table.write("i\twe\n")
    assert Reranker.load("run").rerank(["i need a taxi"], [-0.5])[0].text.startswith("we ")


@pytest.mark.parametrize(("members", "shortlist"), [(False, 10), (True, None)])
def test_a_cascade_with_a_cslm(members, shortlist):
    recipe = cslm.Recipe(projections=[4, 4], hidden=8, order=2, epochs=1, shortlist=shortlist)
    cslm.train("train.txt", "dev.txt", "model", ensemble=recipe, threads=1)
    result = run(model=["model", "words.arpa"], cascade=True, members=members)
    assert result.cascade["models"] == ["model"]
    rescoring.rescore("test.nbest", ["model", "words.arpa"], "whole", members=members)
    whole, scored = read_nbest("whole"), read_nbest("run/test.rescored")
    rows = are_contenders(scored) & (scored.features[:, scored.names["CSLM0"].start] != 0)
    assert 0 < rows.mean() < 1
    for name, columns in whole.names.items():
        found = scored.features[rows, scored.names[name]]
        np.testing.assert_allclose(found, whole.features[rows, columns], atol=1e-3)
    assert [own[0].text for own in served(Reranker.load("run"))] == list(result.best.values())


def test_a_cascade_with_a_replaced_feature():
    name = next(iter(read_nbest("dev.nbest").names))
    best = run(model="words.arpa", cascade=True, replace=name).best
    assert rescoring.rerank("test.nbest", "best", run="run").best == best


def test_a_cascade_needs_a_model():
    with pytest.raises(InputError, match="cascade=true: there is no model"):
        run(features="rank", cascade=True)


def test_hypotheses_cuts_the_lists():
    best = run(model="words.arpa", hypotheses=2).best
    rescoring.rescore("test.nbest", "words.arpa", "cut", hypotheses=2)
    assert Path("cut").read_text() == Path("run/test.rescored").read_text()
    assert list(read_nbest("cut").texts) == [text for texts, *_ in requests() for text in texts[:2]]
    assert rescoring.rerank("test.nbest", "best", run="run").best == best
    reranker, (texts, scores, features) = Reranker.load("run"), next(requests())
    assert [own[0].text for own in served(reranker)] == list(best.values())
    ranked = reranker.rerank(
        texts[::-1], scores[::-1], features={key: own[::-1] for key, own in features.items()}
    )
    assert {(each.place, each.text) for each in ranked} == {(len(texts) - 1 - at, texts[at]) for at in (0, 1)}


def test_lodr_subtracts_the_recognisers_own_model():
    """The recogniser's scores hold a model of transcripts that are unlike what is said now."""
    chance, words = random.Random(0), [f"w{number}" for number in range(8)]
    transcripts = [" ".join(chance.choices(words, [2**at for at in range(8)], k=5)) for _ in range(300)]
    inner = cslm.estimate(transcripts, "inner.arpa", order=2)
    for part in "dev", "test":
        with Path(f"{part}.jsonl").open("w") as file:
            for _ in range(60):
                texts = [" ".join(chance.choices(words, k=5)) for _ in range(4)]
                scores = inner.score(texts) - [0, 2, 3, 4]
                hypotheses = [{"text": text, "score": at} for text, at in zip(texts, scores, strict=True)]
                print(json.dumps({"refs": texts[:1], "hypotheses": hypotheses}), file=file)
    files = {"dev_nbest": "dev.jsonl", "test_nbest": "test.jsonl", "dev_refs": None, "test_refs": None}
    result = run(model=lambda texts: [0] * len(texts), lodr=transcripts, check_references=False, **files)
    assert result.page.weights["rescored"].dense["LODR0"][0] < 0
    assert result.test["rescored"]["wer"] < result.test["control"]["wer"] / 4
    again = rescoring.rerank("test.jsonl", "best", run="run", model=lambda texts: [0] * len(texts))
    assert again.best == result.best
    rescoring.rescore("test.jsonl", out="out.jsonl", lodr=transcripts)
    scored = read_nbest("out.jsonl")
    expected = cslm.load("inner.arpa").score(scored.texts)
    np.testing.assert_allclose(scored.features[:, scored.names["LODR0"].start], expected, atol=1e-4)
