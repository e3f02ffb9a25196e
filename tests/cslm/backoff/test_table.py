import numba
import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose, assert_array_equal

from cslm.backoff.arpa import read_arpa
from cslm.backoff.table import BackoffTable
from cslm.backoff.trie import advance
from cslm.errors import InputError
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, START, Vocabulary
from tests.cslm import samples
from tests.cslm.backoff import twins


@pytest.fixture(params=[(order, seed) for order in range(1, 6) for seed in range(3)], ids=str)
def pruned(request, tmp_path):
    order, seed = request.param
    entries = twins.random_entries(seed, order)
    (tmp_path / "model").write_text(twins.arpa_text(entries, order), "utf-8")
    return read_arpa(tmp_path / "model"), entries


@pytest.fixture
def table():
    return read_arpa(twins.DATA / "phrases.arpa")


def test_log_probs_follow_the_back_off_rule(pruned):
    table, entries = pruned
    rows = twins.every_row(table, table.order)
    expected = [twins.backed_off(entries, ngram) for ngram in twins.spelled(table, rows)]
    assert_allclose(twins.row_log_probs(table, rows), expected, atol=1e-5)


def test_log_mass_is_the_sum_over_the_chosen_words(pruned):
    table, _ = pruned
    contexts = twins.every_row(table, table.order - 1)
    probs = np.exp(samples.distribution(table, contexts))
    for mask in np.vstack([np.eye(5, dtype=bool), np.tri(6, 5, -1, dtype=bool)]):
        assert_allclose(np.exp(table.log_mass(mask)(contexts)), probs[:, mask].sum(axis=1), rtol=1e-6)


def test_advancing_word_by_word_gives_the_batched_scores(table):
    text = Text.of(["is the room near the old station please"]).encoded(table.vocabulary)
    [state], log_probs = table.states(np.array([[START]])), []
    compiled = numba.njit(advance)
    for word in [*text.tokens, END]:
        log_prob, state = compiled(table.trie, np.int32(state), np.int32(word))
        log_probs.append(log_prob)
    assert_array_equal(log_probs, twins.text_log_probs(table, text))


def test_histories_that_the_model_cannot_tell_apart_share_a_state(table):
    histories = ["please the", "ticket the", "near the"]
    first, second, third = table.states(
        np.array([table.vocabulary.ids(words.split()) for words in histories])
    )
    assert first == second != third


def test_empty_batches_get_empty_answers(table):
    assert twins.text_log_probs(table, Text.of([])).shape == (0,)


def test_stored_arrays_give_the_same_model(pruned):
    table, _ = pruned
    arrays = safetensors.numpy.load(safetensors.numpy.save(table.to_arrays()))
    loaded = BackoffTable.from_arrays(table.vocabulary, arrays)
    contexts = twins.every_row(table, table.order - 1)
    assert_array_equal(samples.distribution(loaded, contexts), samples.distribution(table, contexts))


def test_the_stored_form_is_frozen():
    arrays = {
        "counts": np.array([4, 2], np.int64),
        "contexts": np.array([0, 0, 0, 0, 1, 3], np.int32),
        "words": np.array([0, 1, 2, 3, 3, 2], np.int32),
        "log_probs": np.array([-8, -np.inf, -2, -1, -0.5, -0.25], np.float32),
        "backoffs": np.array([0, -3, 0, -4, 0, 0], np.float32),
    }
    table = BackoffTable.from_arrays(Vocabulary(["a"]), arrays)
    assert_array_equal(twins.text_log_probs(table, Text.of(["a a", "b"])), [-0.5, -5, -0.25, -11, -2])
    assert table.to_arrays().keys() == arrays.keys()
    for name, array in table.to_arrays().items():
        assert_array_equal(array, arrays[name], strict=True)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("counts", lambda counts: counts + 1),
        ("counts", lambda counts: counts[::-1]),
        ("counts", lambda counts: counts[:0]),
        ("contexts", lambda contexts: contexts * 100),
        ("contexts", lambda contexts: contexts - 1),
        ("words", lambda words: words[::-1]),
        ("words", lambda words: words + 1),
        ("words", lambda words: words.astype(float)),
        ("log_probs", lambda log_probs: log_probs * np.nan),
        ("backoffs", lambda backoffs: backoffs + np.inf),
        ("backoffs", lambda backoffs: backoffs[1:]),
    ],
)
def test_damaged_arrays_are_refused(table, name, damage):
    arrays = table.to_arrays()
    with pytest.raises(InputError, match="damaged"):
        BackoffTable.from_arrays(table.vocabulary, arrays | {name: damage(arrays[name])})


def test_missing_arrays_and_other_vocabularies_are_refused(table):
    with pytest.raises(InputError, match="damaged"):
        BackoffTable.from_arrays(table.vocabulary, {})
    with pytest.raises(InputError, match="another vocabulary"):
        BackoffTable.from_arrays(Vocabulary([*table.vocabulary.words, "more"]), table.to_arrays())
