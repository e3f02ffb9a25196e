"""The weights that the search takes back from `tune` and `run`."""

import json

import numpy as np
import pytest

import rescoring
from cslm import InputError
from cslm.runtime.decisions import recorded_decisions
from rescoring import CtcDecoder
from rescoring.nbest.reading import read_nbest
from rescoring.recognition.ctc.weights import default_weights
from rescoring.tuning.weight_files import read_weights
from rescoring.tuning.weights import Weights
from tests.rescoring.recognition.ctc.twins import LETTERS, SENTENCES, noisy, texts

DEFAULTS = default_weights(has_model=True)
# The model knows these words, but not in this order, so it cannot do without the acoustic score.
SAID = list(map(" ".join, np.random.default_rng(0).choice(" ".join(SENTENCES).split(), (60, 5))))
ARRAYS = [noisy(said, seed, certainty=5.5) for seed, said in enumerate(SAID)]


@pytest.fixture
def stored(tmp_path):
    def saved(total=0.0, **dense):
        Weights({name: (weight,) for name, weight in dense.items()}, total=total).save(tmp_path / "w.json")
        return tmp_path / "w.json"

    return saved


def written(decoder, path):
    def entry(number, transcripts):
        hypotheses = [
            {"text": each.text, "score": each.score, "features": each.features} for each in transcripts
        ]
        return {"id": f"utt{number}", "refs": [SAID[number]], "hypotheses": hypotheses}

    path.write_text(
        "".join(f"{json.dumps(entry(*each))}\n" for each in enumerate(map(decoder.decode, ARRAYS)))
    )
    return path


def test_a_mapping_changes_only_its_own_weights(model):
    decoder = CtcDecoder(LETTERS, model, weights={"LM0": 0.8})
    assert decoder.weights == DEFAULTS | {"LM0": 0.8}
    assert CtcDecoder(LETTERS, model, weights=decoder.weights).weights == decoder.weights
    for each in decoder.decode(ARRAYS[0]):
        assert each.score == pytest.approx(
            sum(decoder.weights[name] * x for name, x in each.features.items())
        )


def test_an_unknown_word_costs_more_under_a_larger_vocabulary():
    penalties = [
        default_weights(True, known_words=size)["LMOOVLetters0"] for size in (10, 15_000, 42_000, 10**6)
    ]
    assert penalties == [-0.3, -0.3, -0.65, -1.0]


def test_stored_weights_are_scaled_and_rescorings_are_added_to_the_searchs_own(model, stored):
    own = {"Acoustic0": 0.01, "LM0": 0.002, "LMOOV0": -0.01, "WordPenalty0": -0.02, "SearchHotWords0": 0.01}
    path = stored(**own, CSLM0=0.003, CSLM1=0.001, OOV0=-0.02, HotWords0=0.04, NearMisses0=0.5)
    with recorded_decisions() as decisions:
        weights = CtcDecoder(LETTERS, model, weights=path).weights
    assert list(weights.values()) == pytest.approx([1, 0.6, -3, 0, -2, 5])
    assert "CSLM0 to LM0" in decisions[0] and "has no NearMisses0" in decisions[1]


def test_what_tuning_could_not_weigh_keeps_its_default(model, stored):
    path = stored(Acoustic0=2.0, WordPenalty0=0.5, SearchHotWords0=0.0)
    expected = DEFAULTS | {"WordPenalty0": DEFAULTS["WordPenalty0"] + 0.25}
    assert CtcDecoder(LETTERS, model, weights=path).weights == expected
    path = stored(total=3.0, Acoustic0=0.0, LM0=0.0, LMOOV0=0.0, LMOOVLetters0=0.0, WordPenalty0=0.0)
    assert CtcDecoder(LETTERS, model, weights=path).weights == pytest.approx(DEFAULTS)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"alpha": 0.5}, "no feature 'alpha'; choose from Acoustic0, LM0"),
        ({"WordPenalty0": float("nan")}, "give a finite number"),
        ({"WordPenalty0": "1"}, "give a finite number"),
        ({"Acoustic0": -1.0}, "would not follow the audio"),
        ({"LM0": 0.5}, "give it as model="),
        ({"SearchHotWords0": -2}, "would avoid the hot words; give 0 or more"),
        ([0.5], "takes a path, or a mapping"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(InputError, match=message):
        CtcDecoder(LETTERS, weights=weights)


def test_a_language_model_may_not_count_against_a_text(model, stored):
    with pytest.raises(InputError, match=r"LM0 has the weight -0\.5, .* unlikely words; give 0 or more"):
        CtcDecoder(LETTERS, model, weights={"LM0": -0.5})
    with pytest.raises(InputError, match=r"w\.json: LM0 has the weight -0\.1, .*; tune on more sentences"):
        CtcDecoder(LETTERS, model, weights=stored(Acoustic0=2.0, LM0=0.1, CSLM0=-0.3))
    decoder = CtcDecoder(LETTERS, model, weights=stored(Acoustic0=1.0, LM0=-0.1, CSLM0=0.3))
    assert decoder.weights["LM0"] == pytest.approx(0.2)


def test_a_tuned_weight_below_zero_for_hot_words_gives_way_to_the_default(stored):
    decoder = CtcDecoder(LETTERS, weights=stored(Acoustic0=1.0, SearchHotWords0=-0.1))
    assert decoder.weights["SearchHotWords0"] == CtcDecoder(LETTERS).weights["SearchHotWords0"] > 0


def test_another_decoders_weights_are_refused(stored, tmp_path):
    with pytest.raises(InputError, match=r"w\.json: has no weight for Acoustic0"):
        CtcDecoder(LETTERS, weights=stored(Score0=1.0))
    with pytest.raises(InputError, match=r"has no run\.json"):
        CtcDecoder(LETTERS, weights=tmp_path)


def test_the_result_of_tune_and_its_file_give_the_same_weights(model, tmp_path):
    lists = written(
        CtcDecoder(LETTERS, model, weights={"LM0": 0.05, "LMOOVLetters0": 0}), tmp_path / "lists.jsonl"
    )
    result = rescoring.tune(nbest=lists, out=tmp_path / "weights.json", metric="wer", threads=1)
    assert result.tuned < result.first_pass
    from_file = CtcDecoder(LETTERS, model, weights=tmp_path / "weights.json").weights
    assert from_file == CtcDecoder(LETTERS, model, weights=result.weights).weights != DEFAULTS


@pytest.mark.parametrize("has_model", [True, False])
def test_with_a_runs_weights_the_search_ranks_as_the_run_does(arpa, has_model, tmp_path):
    first = (
        CtcDecoder(LETTERS, arpa, weights={"LM0": 0.05, "LMOOVLetters0": 0})
        if has_model
        else CtcDecoder(LETTERS)
    )
    lists, run = written(first, tmp_path / "lists.jsonl"), tmp_path / "run"
    rescoring.run(model=arpa, dev_nbest=lists, test_nbest=lists, out=run, metric="wer", threads=1)
    weights, rescored = read_weights(run / "weights.json"), read_nbest(run / "test.rescored")
    decoder, first_list = CtcDecoder(LETTERS, arpa, weights=run, hypotheses=300), slice(*rescored.offsets[:2])
    scores = weights.scores(rescored)[first_list] / weights.dense["Acoustic0"][0]
    found = decoder.decode(ARRAYS[0])
    shared = 0
    for text, score, acoustic in zip(
        rescored.texts.take(first_list), scores, rescored.features[:, 0], strict=False
    ):
        if text in texts(found):
            own, shared = found[texts(found).index(text)], shared + 1
            assert own.score - own.features["Acoustic0"] == pytest.approx(score - acoustic, abs=1e-3)
    assert shared
    if not has_model:
        assert "LM0" not in CtcDecoder(LETTERS, weights=run).weights
