import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cslm.mixture.cache import NGramCache


class Counting:
    order, asked = 3, 0

    def log_probs(self, ngrams):
        self.asked += len(ngrams)
        return answers(np.column_stack([ngrams.contexts[ngrams.rows], ngrams.words]))


def answers(rows):
    return -(rows @ [100.0, 10.0, 1.0]) - 1


@pytest.mark.parametrize("slot_bits", [1, 4, 16])
def test_answers_are_the_models_however_many_ngrams_share_a_slot(slot_bits):
    rng, cache = np.random.default_rng(0), NGramCache(Counting(), slot_bits)
    for size in (0, 1, 300, 300, 7):
        rows = rng.integers(5, size=(size, 3), dtype=np.int32)
        assert_array_equal(cache.log_probs(rows), answers(rows))


def test_an_ngram_is_asked_for_once():
    model, rows = Counting(), np.array([[0, 0, 0], [1, 2, 3], [0, 0, 0], [1, 2, 4]], np.int32)
    cache = NGramCache(model)
    for part in (rows[:3], rows, rows[::-1]):
        cache.log_probs(part)
    assert model.asked == 3
