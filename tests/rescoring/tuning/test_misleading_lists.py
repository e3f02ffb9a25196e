"""Lists and weights that would give a wrong ranking in silence, each beside one that must be left alone."""

import json
from dataclasses import replace

import numpy as np
import pytest

import rescoring
from cslm.errors import InputError
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.references import References
from rescoring.nbest.reading import read_nbest
from rescoring.tuning.first_pass import first_pass_weights
from rescoring.tuning.options import METHODS
from rescoring.tuning.search import WeightSearch
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.variation import varies
from rescoring.tuning.weight_files import read_weights
from rescoring.tuning.weights import HiddenPenalty, Weights

BLEU, WER = metric_named("bleu"), metric_named("wer")
RIGHT, WRONG = "turn left at the bank", "turn left at the tank"


@pytest.fixture
def listed(tmp_path):
    """From sentences of (text, features, total), in Moses's format or in JSON Lines."""

    def read(*sentences, format="moses"):
        with (tmp_path / "list").open("w") as file:
            for number, rows in enumerate(sentences):
                if format == "jsonl":
                    keys = ("text", "features", "score")
                    print(
                        json.dumps({"hypotheses": [dict(zip(keys, row, strict=True)) for row in rows]}),
                        file=file,
                    )
                    continue
                for text, features, total in rows:
                    field = " ".join(f"{name}= {value}" for name, value in features.items())
                    print(number, text, field, total, sep=" ||| ", file=file)
        return read_nbest(tmp_path / "list")

    return read


def tuned(nbest, metric=WER, init=None, method="mert", reference=RIGHT):
    references = References.of([[reference]] * len(nbest.ids))
    return Tuner(metric, WeightSearch(method=method, restarts=2)).weights(nbest, references, init)


def chosen(weights, nbest):
    return list(nbest.texts.take(nbest.best(weights.scores(nbest))))


def heard(gap, lead, name="LM0"):
    """The recogniser prefers the wrong words by `gap`, and the feature the right ones by `lead`."""
    return [(WRONG, {name: -50}, -300), (RIGHT, {name: -50 + lead}, -300 - gap)]


@pytest.mark.parametrize("format", ["jsonl", "moses"])
@pytest.mark.parametrize("largest_gap", [44, 91])
def test_a_recognisers_large_gap_is_no_unknown_word(listed, format, largest_gap):
    gaps = zip([31, 4, 17, largest_gap, 9, 26], [3, 7, 2, 5, 4, 8], strict=True)
    dev = listed(*(heard(gap, lead) for gap, lead in gaps), format=format)
    old_weights = Weights({"LM0": (0.1,)}, total=1.0, hidden_penalty=HiddenPenalty())
    for init in (None, old_weights):
        weights = tuned(dev, init=init)
        assert weights.hidden_penalty is None
        assert chosen(weights, listed(heard(85, 12), format=format)) == [RIGHT]


@pytest.mark.parametrize("format", ["jsonl", "moses"])
def test_a_decoders_list_keeps_the_penalty_though_dev_has_no_unknown_word(listed, format):
    dev = listed(*(heard(gap, 3, "TranslationModel0") for gap in (1, 2, 4)), format=format)
    assert chosen(tuned(dev), listed(heard(101, 3, "TranslationModel0"), format=format)) == [WRONG]


def test_totals_that_the_features_explain_are_a_decoders_unless_a_recogniser_made_them(listed):
    nbest = listed(*(heard(gap, -2 * gap) for gap in (1, 2, 4)))
    assert first_pass_weights(nbest).hidden_penalty
    assert not first_pass_weights(replace(nbest, toolkit="espnet")).hidden_penalty


def test_a_stored_penalty_applies_to_any_list(listed):
    weights = Weights({"LM0": (1.0,)}, hidden_penalty=HiddenPenalty())
    assert chosen(weights, listed(heard(85, 12), format="jsonl")) == [WRONG]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([-3.0, -3.00001, -3.0, -3.0], False),
        ([-2.99999, -3.00001, -0.25, -0.25001], False),
        ([-1234.56, -1234.57, -8.1, -8.10001], False),
        ([-4.343, -4.342, -7.0, -7.0], False),
        ([-3.1415927, -3.1415930, 0.3, 0.1 + 0.2], False),
        ([-3.0, -3.00001, -3.0, -3.2], True),
        ([-3.0, -3.00071, -3.0, -3.0], True),
        ([0.0, 0.00001, 0.00002, 0.00001], True),
        ([-7.5, -7.6, -7.5, -7.5], True),
        ([1e9, 1e9 + 1, 5.0, 5.0], True),
        ([1e6 + 0.25, 1e6 + 3.5, 5.0, 5.0], True),
    ],
)
def test_a_last_digit_is_no_variation(values, expected):
    assert varies(np.array(values), np.array([0, 2, 4])) is expected


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("lower", "is_frozen"), [(-4.00001, True), (-4.5, False)])
def test_a_feature_that_differs_only_by_rounding_is_frozen(listed, method, lower, is_frozen):
    dev = listed(
        [(WRONG, {"AM0": -2, "X0": lower}, -2), (RIGHT, {"AM0": -2.5, "X0": -4}, -2.5)],
        [(RIGHT, {"AM0": -2, "X0": -4}, -2), (WRONG, {"AM0": -6, "X0": -4}, -6)],
    )
    weights = tuned(dev, method=method)
    assert ("X0" in weights.frozen) is is_frozen
    assert chosen(weights, dev) == [WRONG if is_frozen else RIGHT, RIGHT]


@pytest.mark.parametrize(
    "text",
    [
        '{"format": "cslm-weights", "version": 1, "dense": {"A": [0], "B": [-0.0]}, "sparse": {"a_b": 0}}',
        '{"format": "cslm-weights", "version": 1, "dense": {"A": [0], "B": [2]}}',
        '{"format": "cslm-weights", "version": 1, "dense": {"A": [0], "B": [0]}, "sparse": {"a_b": 1}}',
        "[weight]\nA= 0\nB= 0\nUnknownWordPenalty0= 1\n",
        "[weight]\nA= 0\nB= 1\n",
    ],
)
def test_weights_that_cannot_rank_are_refused(listed, tmp_path, text):
    listed([(WRONG, {"A": -2, "B": 5}, -2), (RIGHT, {"A": -1, "B": 5}, -1)])
    (tmp_path / "weights").write_text(text)
    (tmp_path / "refs").write_text(RIGHT)
    with pytest.raises(InputError, match=r"weights: .* cannot rank"):
        rescoring.rerank(tmp_path / "list", tmp_path / "out", weights=tmp_path / "weights")
    with pytest.raises(InputError, match=r"weights: .* cannot rank"):
        rescoring.tune(tmp_path / "list", tmp_path / "refs", tmp_path / "out", init=tmp_path / "weights")
    assert not (tmp_path / "out").exists()


def test_some_zero_weights_and_some_ties_are_ordinary(listed):
    tied = [(WRONG, {"A": -1, "B": 1}, -2), (RIGHT, {"A": -1, "B": 2}, -1)]
    nbest = listed(tied, [(WRONG, {"A": -2, "B": 1}, -2), (RIGHT, {"A": -1, "B": 2}, -1)])
    assert chosen(Weights({"A": (1.0,), "B": (0.0,)}), nbest) == [WRONG, RIGHT]
    with pytest.raises(InputError, match="all weights are 0"):
        Weights({"A": (0.0,), "B": (0.0,)}).scores(nbest)


def test_lists_of_one_hypothesis_tune_to_weights_that_rank_as_the_first_pass(listed):
    weights = tuned(listed([(WRONG, {"A": -2}, -2)], [(RIGHT, {"A": -1}, -1)]))
    assert chosen(weights, listed([(WRONG, {"A": -2}, -2), (RIGHT, {"A": -1}, -1)])) == [RIGHT]


def test_weights_without_a_length_term_weigh_it_nothing(listed):
    nbest = listed([(WRONG, {"A": -2, "WordPenalty0": 9}, -2), (RIGHT, {"A": -1, "WordPenalty0": 0}, -1)])
    assert Weights({"A": (1.0,)}).scores(nbest).tolist() == [-2, -1]


def test_too_many_features_are_refused_with_the_limit(listed):
    rows = [
        (text, {f"F{at}": at * sign for at in range(1100)}, sign) for text, sign in [(WRONG, 1), (RIGHT, -1)]
    ]
    with pytest.raises(InputError, match="at most 1,024 can be tuned"):
        tuned(listed(rows))


@pytest.mark.parametrize("depth", [900, 100_000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_deeply_nested_weights_are_refused(tmp_path, depth, opening, closing):
    nested = f"{opening * depth}1{closing * depth}"
    (tmp_path / "weights").write_text(f'{{"format": "cslm-weights", "version": 1, "dense": {nested}}}')
    with pytest.raises(InputError, match=r"weights: the weights file is damaged"):
        read_weights(tmp_path / "weights")


def test_a_metric_that_is_flat_to_every_difference_is_refused(listed):
    nbest = listed(*[[("go to bad", {"A": -1}, -1), ("go to bed", {"A": -2}, -2)]] * 3)
    with pytest.raises(InputError, match=r"BLEU is 0\.00 whichever .* metric=, such as wer"):
        tuned(nbest, BLEU, reference="go to bed")
    assert chosen(tuned(nbest, WER, reference="go to bed"), nbest) == ["go to bed"] * 3


def test_derivations_of_one_string_leave_no_metric_to_blame(listed):
    nbest = listed([("go to bed", {"A": -1}, -1), ("go to bed", {"A": -2}, -2)])
    assert chosen(tuned(nbest, BLEU), nbest) == ["go to bed"]
