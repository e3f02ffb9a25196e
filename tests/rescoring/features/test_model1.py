from random import Random

import numpy as np
import pytest
import safetensors.numpy

from cslm.errors import InputError
from cslm.text.sentences import Text
from rescoring.features.chosen import SourceSide, with_chosen_features
from rescoring.features.scoring import Scoring
from rescoring.lexicon import Bitext, read_lexicon, train_model1, write_lexicon
from rescoring.lexicon.table import NULL
from tests.rescoring.features import twins

SOURCES = twins.sentences(Random(0), "ABCDEFGHIJé", 20, shortest=1)
TARGETS = twins.sentences(Random(1), "abcdefghijkl", 20, shortest=1)


@pytest.fixture(scope="module")
def lexicon():
    return train_model1(Bitext(*(Text.of(map(" ".join, side)) for side in (SOURCES, TARGETS))))


def test_em_equals_the_textbook_loop(lexicon):
    for table, words, givens, expected in (
        (lexicon.direct, lexicon.target_words, lexicon.source_words, twins.model1_table(TARGETS, SOURCES)),
        (lexicon.inverse, lexicon.source_words, lexicon.target_words, twins.model1_table(SOURCES, TARGETS)),
    ):
        assert len(table.probs) == len(expected)
        word_ids = words.ids([word for word, _ in expected])
        given_ids = givens.ids([given or givens.words[NULL] for _, given in expected])
        np.testing.assert_allclose(table.lookup(word_ids, given_ids), list(expected.values()), 1e-5, 1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_their_definition_after_storing(lexicon, tmp_path, seed):
    write_lexicon(lexicon, tmp_path / "tables")
    lists, sources = twins.random_lists(seed), [*twins.sentences(Random(seed), "ABéX", 4), []]
    sentences = {str(number): " ".join(words) for number, words in enumerate(sources)}
    nbest = with_chosen_features(
        twins.as_nbest(lists, tmp_path),
        Scoring(features=["model1", "inverse_model1"]),
        SourceSide(sentences, read_lexicon(tmp_path / "tables")),
    )
    direct, inverse = twins.model1_table(TARGETS, SOURCES), twins.model1_table(SOURCES, TARGETS)
    expected = [
        (twins.model1_score(direct, words, source), twins.model1_score(inverse, source, words))
        for rows, source in zip(lists, sources, strict=True)
        for words, _ in rows
    ]
    np.testing.assert_allclose(nbest.features[:, 1:], expected, atol=2e-5)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("direct.offsets", lambda array: array[:-1]),
        ("direct.offsets", lambda array: array * 2),
        ("direct.givens", lambda array: array + 99),
        ("inverse.givens", lambda array: array[::-1].copy()),
        ("inverse.probs", lambda array: array * np.nan),
        ("inverse.probs", lambda array: array.astype(np.float16)),
        ("source_words", lambda array: array[:-4]),
    ],
)
def test_damaged_tables_are_refused(lexicon, tmp_path, name, damage):
    write_lexicon(lexicon, tmp_path / "tables")
    arrays = safetensors.numpy.load_file(tmp_path / "tables")
    safetensors.numpy.save_file(arrays | {name: damage(arrays[name])}, tmp_path / "damaged")
    with pytest.raises(InputError, match="damaged; copy"):
        read_lexicon(tmp_path / "damaged")


def test_empty_and_overlong_pairs_are_skipped_without_shifting_the_rest(tmp_path, caplog):
    source, target = tmp_path / "source", tmp_path / "target"
    source.write_text("A\n\nB B B B\nC C\nD\n\n\n")
    target.write_text("a a\nx\nb\nc c c\n\n")
    bitext = Bitext.read([source, source], [target, target], longest=3)
    assert (bitext.source.lengths.tolist(), bitext.target.lengths.tolist()) == ([1, 2] * 2, [2, 3] * 2)
    assert "skipped 3 of 5 pairs" in caplog.text
    with pytest.raises(InputError, match="no line has 1 to 1 words"):
        Bitext.read(source, target, longest=1)
