import numpy as np
import pytest

from cslm.arrays.strings import Strings
from cslm.errors import InputError
from rescoring.nbest.lists import REPLACED_PREFIX, NBest, best_rows


@pytest.fixture
def nbest():
    features = np.array([[1.0, 2, 3], [4, 5, 6], [7, 8, 9]])
    names = {"LM0": slice(0, 1), "TM0": slice(1, 3)}
    return NBest(["0", "1"], np.array([0, 2, 3]), Strings.of("abc"), np.zeros(3), features, names)


def test_best_rows_are_each_lists_first_maximum():
    rng = np.random.default_rng(0)
    lists = [rng.choice([-np.inf, 0, 1, 2], rng.integers(1, 7)) for _ in range(200)]
    offsets = np.cumsum([0, *map(len, lists)])
    expected = offsets[:-1] + [scores.argmax() for scores in lists]
    assert best_rows(np.concatenate(lists), offsets).tolist() == expected.tolist()


def test_nan_is_not_ranked(nbest):
    with pytest.raises(ValueError, match="NaN"):
        nbest.best(np.array([0, np.nan, 1]))


def test_features_are_appended_or_replaced_in_a_copy(nbest):
    marker = f"{REPLACED_PREFIX}LM0"
    changed = nbest.with_features({marker: np.array([0, 1, 2]), "LM0": np.array([-1.234567, -2, -3])})
    assert changed.names == {"LM0": slice(0, 1), "TM0": slice(1, 3), marker: slice(3, 4)}
    assert changed.features.tolist() == [[-1.23457, 2, 3, 0], [-2, 5, 6, 1], [-3, 8, 9, 2]]
    assert changed.has_replaced_feature
    assert nbest.features[:, 0].tolist() == [1, 4, 7]
    assert not nbest.has_replaced_feature


@pytest.mark.parametrize(
    ("name", "column", "message"),
    [
        ("TM0", [0, 0, 0], "TM0 has 2 values"),
        ("my_lm", [0, 0, 0], "cannot name a dense feature"),
        ("New", [0, 0, np.nan], "New is nan in sentence 1"),
        ("New", [0, -np.inf, 0], "New is -inf in sentence 0"),
    ],
)
def test_features_that_could_not_be_read_back_are_refused(nbest, name, column, message):
    with pytest.raises(InputError, match=message):
        nbest.with_features({name: np.array(column)})
