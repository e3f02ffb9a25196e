from random import Random

import numpy as np
import pytest

from cslm.errors import InputError
from cslm.text.units import Units
from rescoring.features import candidates
from rescoring.features.catalogue import feature_names
from rescoring.features.chosen import with_chosen_features
from rescoring.features.minimum_risk import expected_bleu
from rescoring.features.scoring import FeatureSettings
from tests.rescoring.features import twins


@pytest.fixture(params=[1, 1 << 20], autouse=True)
def batch_bytes(request, monkeypatch):
    monkeypatch.setattr(candidates, "_BATCH_BYTES", request.param)


@pytest.mark.parametrize(("seed", "scale"), [(0, 1), (1, 0), (2, 0.1), (3, 50)])
def test_features_equal_their_definitions(tmp_path, seed, scale):
    lists = twins.random_lists(seed)
    scoring = FeatureSettings(features="monolingual", posterior_scale=scale)
    nbest = with_chosen_features(twins.as_nbest(lists, tmp_path), scoring)
    expected = [twins.list_features(rows, row, scale) for rows in lists for row in range(len(rows))]
    assert list(nbest.names) == ["F0", *expected[0]]
    np.testing.assert_allclose(nbest.features[:, 1:], [list(row.values()) for row in expected], atol=1e-5)


@pytest.mark.parametrize(("seed", "scale"), [(0, 1), (1, 0), (2, 0.1), (3, 50)])
def test_expected_bleu_equals_the_sum_over_all_pairs(tmp_path, seed, scale):
    lists = twins.random_lists(seed)
    nbest = twins.as_nbest(lists, tmp_path)
    expected = [
        sum(mass * twins.sentence_bleu(words, other) for other, mass in twins.posteriors(rows, scale))
        for rows in lists
        for words, _ in rows
    ]
    np.testing.assert_allclose(expected_bleu(nbest, nbest.totals, scale), expected, atol=1e-10)


def test_lists_of_nothing_but_empty_hypotheses(tmp_path):
    nbest = twins.as_nbest([[([], -1)], [([], -1), ([], -2)]], tmp_path)
    scored = with_chosen_features(nbest, FeatureSettings(features=["ngram_frequency", "ngram_posterior"]))
    assert not scored.features[:, 1:].any()
    assert expected_bleu(nbest, nbest.totals, 1).tolist() == [1, 1, 1]


def test_a_list_of_5000(tmp_path):
    rows = [(words, -row / 1000) for row, words in enumerate(twins.sentences(Random(0), "abcdef", 5000))]
    nbest = with_chosen_features(twins.as_nbest([rows], tmp_path), FeatureSettings(features="monolingual"))
    expected = twins.list_features(rows, 4999, 1)
    np.testing.assert_allclose(nbest.features[-1, 1:], list(expected.values()), atol=1e-5)
    gain = sum(
        mass * twins.sentence_bleu(rows[-1][0], other) for other, mass in twins.posteriors(rows[-300:], 1)
    )
    scores = np.where(np.arange(5000) < 4700, -1e4, nbest.totals)
    assert expected_bleu(nbest, scores, 1)[-1] == pytest.approx(gain)


def test_lowercase_merges_hypotheses_and_numbering_goes_on(tmp_path):
    nbest = twins.as_nbest([[(["A"], -1), (["a"], -2)]], tmp_path)
    for lowercase in (False, True):
        nbest = with_chosen_features(
            nbest, FeatureSettings(features="duplicates", units=Units(lowercase=lowercase))
        )
    assert list(nbest.names) == ["F0", "Duplicates0", "Duplicates1"]
    np.testing.assert_allclose(nbest.features[0, 1:], [0, np.log(2)], atol=1e-5)


def test_names():
    assert len(feature_names("fbk")) == 7
    assert feature_names(["word_count", "fbk", "rank"]) == feature_names(
        ["monolingual", "model1", "inverse_model1"]
    )
    with pytest.raises(InputError, match="no feature 'ranks'; choose from fbk"):
        feature_names(["rank", "ranks"])
