"""The short path of `rerank_strings` against the arrays through which a file goes."""

import subprocess
import sys
from pathlib import Path

import pytest

import cslm
import rescoring
from cslm.errors import InputError
from rescoring.features.scoring import FeatureSettings
from rescoring.features.window_scorer import WindowScorer
from rescoring.nbest.sentences import packed
from rescoring.reranking.requests import as_sentences, best_first
from rescoring.tuning.weights import Weights
from tests.cslm.backoff.twins import DATA

LISTS = {
    "known": ["is the room near", "the room is", "is the room near", ""],
    "unknown": ["is the zebra near the room", "the room"],
    "another case": ["IS THE ROOM NEAR", "THE ROOM IS"],
    "odd spaces and marks": ["<s> the\troom  is </s>", "the\N{NO-BREAK SPACE}room is the room."],
}
WEIGHTS = {
    "Score0": 0.5,
    "WordPenalty0": -0.3,
    "CSLM0": 1,
    "OOV0": -2,
    "CSLM1": 0.25,
    "CharacterPenalty0": 0.1,
}


@pytest.fixture(scope="module")
def model():
    return cslm.load(DATA / "phrases.arpa")


@pytest.mark.parametrize("has_scores", [False, True])
@pytest.mark.parametrize("name", LISTS)
def test_it_ranks_as_a_packed_list_does(model, name, has_scores):
    texts = LISTS[name]
    scores = [-1.5 * place for place in range(len(texts))] if has_scores else None
    nbest = packed(as_sentences([texts], scores and [scores]))
    nbest = WindowScorer([model, model], FeatureSettings(), None)(nbest)
    weights = Weights({name: (WEIGHTS.get(name, 0),) for name in [*nbest.names, *WEIGHTS]})
    (expected,) = best_first(nbest, weights.scores(nbest), enumerate(texts))

    found = rescoring.rerank_strings(texts, [model, model], scores=scores, weights=WEIGHTS)
    assert [item._replace(score=0) for item in found] == [item._replace(score=0) for item in expected]
    assert [item.score for item in found] == pytest.approx([item.score for item in expected], abs=1e-9)


def test_ties_keep_their_order(model):
    assert [item.place for item in rescoring.rerank_strings(["the room"] * 3, model)] == [0, 1, 2]


@pytest.mark.parametrize(
    ("weights", "fault"),
    [
        ({"LM0": 1}, "weights for LM0, which the list lacks"),
        ({"CSLM0": 0}, "all weights are 0"),
        ({"CSLM0": 1e308}, "overflow"),
        ({"CSLM0": "high"}, "weights: must map features to numbers"),
    ],
)
def test_weights_that_cannot_rank_are_refused(model, weights, fault):
    with pytest.raises(InputError, match=fault):
        rescoring.rerank_strings(LISTS["known"], model, weights=weights)


def test_networks_score_on_the_cpu_without_torch():
    folder = Path(__file__).parents[2] / "release/stored/0.1.0/model"
    program = (
        "import sys, rescoring; rescoring.rerank_strings(['a b', 'a'], sys.argv[1], device='cpu');"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, folder], check=True)
