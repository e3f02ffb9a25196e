import math
from itertools import product
from random import Random

import numpy as np
import pytest

from cslm import InputError
from cslm.backoff.estimation import estimate_backoff
from cslm.mixture.model import LanguageModel
from cslm.text.sentences import Text
from rescoring.speech import column_search
from rescoring.speech.casing import Recaser
from rescoring.speech.confusion_networks import ConfusionNetwork, Pruning
from rescoring.speech.punctuation import punctuated
from tests.cslm import samples

TEXT = [
    *["Yes , I saw Bill .", "No , I saw the bill .", "Did you pay the bill ?", "Did you see Bill ?"] * 5,
    *["Thanks . I saw the iPhone .", "Stop . The bill is here ."] * 3,
]


def model_of(lines, order=3):
    return LanguageModel.of(estimate_backoff(Text.of(lines), order, quiet=True))


@pytest.mark.parametrize("order", [1, 2, 4, "mixture"])
def test_the_search_agrees_with_scoring_every_path(order, tiny_model, monkeypatch):
    monkeypatch.setattr(column_search, "_COLUMNS_AT_ONCE", 12)
    model = (
        samples.load(tiny_model("default"))
        if order == "mixture"
        else model_of(samples.sentences(0, 200), order)
    )
    random, words = Random(0), ["", "w0", "w1", "w8", "strange"]
    networks = [
        ConfusionNetwork(
            "",
            [
                {w: random.uniform(0.1, 1) for w in random.sample(words, random.randint(1, 3))}
                for _ in range(size)
            ],
        )
        for size in (3, 0, 4, 1, 4, 2)
    ]
    found = zip(
        networks,
        column_search.with_posteriors(networks, model),
        column_search.best_paths(networks, model),
        strict=True,
    )
    for network, reweighted, best in found:
        paths = list(product(*network.columns))
        priors = [math.prod(map(dict.get, network.columns, path)) for path in paths]
        probs = np.exp(model.score(map(" ".join, paths))) * priors
        assert tuple(best) == paths[probs.argmax()]
        for at, column in enumerate(reweighted.columns):
            expected = {
                word: probs[[path[at] == word for path in paths]].sum() / probs.sum() for word in column
            }
            assert column == pytest.approx(expected, rel=1e-3)


def test_marks_join_a_network_and_leave_its_words():
    words = [
        {"Yes": 1.0},
        {"": 0.7, "um": 0.3},
        {"I": 1.0},
        {"saw": 0.6, "see": 0.4},
        {"Bill": 1.0},
        {"": 0.8, "x": 0.2},
    ]
    asked = [
        ConfusionNetwork("a", words),
        ConfusionNetwork("b", []),
        *ConfusionNetwork.of_sentences(["c"], ["Did you see Bill"]),
    ]
    first, empty, question = punctuated(asked, model_of(TEXT), Pruning(least_posterior=0, most_empty=1))
    assert " ".join(first.consensus()) == "Yes , I saw Bill ." and first.best()[-1] == "."
    assert [column for column in first.columns if "." not in column] == words
    assert all(sum(column.values()) == pytest.approx(1) for column in first.columns)
    assert (empty.columns, question.consensus()[-1]) == ([], "?")
    assert len(punctuated(asked, model_of(TEXT), Pruning())[0].columns) < len(first.columns)


def test_case_follows_the_context():
    plain = ["no , i saw bill .", "", "did you pay the bill ?", "pay . zanzibar saw the IPHONE in Oslo"]
    cased = ["No , I saw Bill .", "", "Did you pay the bill ?", "Pay . Zanzibar saw the iPhone in Oslo"]
    assert Recaser(model_of(TEXT))(plain) == cased
    assert Recaser(model_of(["we saw Bill ."] * 3))(["saw bill"]) == ["saw Bill"]


def test_a_model_that_cannot_help_is_refused():
    with pytest.raises(InputError, match="no word with a capital"):
        Recaser(model_of(["all in lower case"]))
    with pytest.raises(InputError, match="none of the marks"):
        punctuated([], model_of(["attached, marks."]), Pruning())
