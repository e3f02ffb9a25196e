import numpy as np
import pytest
import safetensors.numpy

from cslm.errors import InputError
from rescoring.lexicon import Bitext, read_lexicon, write_lexicon
from rescoring.lexicon.bitext import LONGEST_SIDE
from rescoring.lexicon.table import NULL_WORD
from tests.rescoring.features import twins
from tests.rescoring.lexicon.samples import SOURCES, TARGETS, trained_lexicon


@pytest.fixture(scope="module")
def lexicon():
    return trained_lexicon()


def test_em_equals_the_textbook_loop(lexicon):
    for table, words, givens, expected in (
        (lexicon.direct, lexicon.target_words, lexicon.source_words, twins.model1_table(TARGETS, SOURCES)),
        (lexicon.inverse, lexicon.source_words, lexicon.target_words, twins.model1_table(SOURCES, TARGETS)),
    ):
        assert len(table.probs) == len(expected)
        word_ids = words.ids([word for word, _ in expected])
        given_ids = givens.ids([given or givens.words[NULL_WORD] for _, given in expected])
        np.testing.assert_allclose(table.lookup(word_ids, given_ids), list(expected.values()), 1e-5, 1e-7)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("direct.offsets", lambda array: array[:-1]),
        ("direct.offsets", lambda array: array * 2),
        ("direct.givens", lambda array: array + 99),
        ("direct.givens", lambda array: array + (array == array.max())),  # just past the last word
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
    source.write_text(f"A\n\n{'B ' * (LONGEST_SIDE + 1)}\nC C\nD\n\n\n")
    target.write_text(f"a a\nx\nb\n{'c ' * LONGEST_SIDE}\n\n")
    bitext = Bitext.read([source, source], [target, target])
    assert (bitext.source.lengths.tolist(), bitext.target.lengths.tolist()) == (
        [1, 2] * 2,
        [2, LONGEST_SIDE] * 2,
    )
    assert "skipped 3 of 5 pairs" in caplog.text
    target.write_text("\nx\nb\n\n\n")
    with pytest.raises(InputError, match="no line has 1 to 200 words"):
        Bitext.read(source, target)
