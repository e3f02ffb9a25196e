from random import Random

import numpy as np
import pytest

from rescoring.features.chosen import SourceSide, with_chosen_features
from rescoring.features.scoring import FeatureSettings
from rescoring.lexicon import read_lexicon, write_lexicon
from tests.rescoring.features import twins
from tests.rescoring.lexicon.samples import SOURCES, TARGETS, trained_lexicon


@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_their_definition_after_storing(tmp_path, seed):
    write_lexicon(trained_lexicon(), tmp_path / "tables")
    lists, sources = twins.random_lists(seed), [*twins.sentences(Random(seed), "ABéX", 4), []]
    sentences = {str(number): " ".join(words) for number, words in enumerate(sources)}
    nbest = with_chosen_features(
        twins.as_nbest(lists, tmp_path),
        FeatureSettings(features=["model1", "inverse_model1"]),
        SourceSide(sentences, read_lexicon(tmp_path / "tables")),
    )
    direct, inverse = twins.model1_table(TARGETS, SOURCES), twins.model1_table(SOURCES, TARGETS)
    expected = [
        (twins.model1_score(direct, words, source), twins.model1_score(inverse, source, words))
        for rows, source in zip(lists, sources, strict=True)
        for words, _ in rows
    ]
    np.testing.assert_allclose(nbest.features[:, 1:], expected, atol=2e-5)
