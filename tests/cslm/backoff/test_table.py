import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from cslm.backoff import building, trie
from cslm.backoff.arpa import read_arpa
from cslm.backoff.table import BackoffTable
from cslm.backoff.trie import advance
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, START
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


def test_sentences_of_any_length_score_as_their_words_do(pruned, monkeypatch):
    monkeypatch.setattr("cslm.backoff.table._TOKENS_A_TASK", 700)
    table, _ = pruned
    rng, words = np.random.default_rng(0), table.vocabulary.words[END + 1 :]
    text = Text.of(" ".join(rng.choice([*words, "other"], length)) for length in rng.integers(9, size=400))
    sums = np.add.reduceat(twins.text_log_probs(table, text), text.offsets[:-1] + np.arange(len(text)))
    alone, threaded = (table.sentence_log_probs(text.encoded(table.vocabulary), each) for each in (1, 2))
    assert_allclose(alone[0][0], sums)
    assert_equal(threaded, alone)


def test_blocks_and_passes_do_not_change_the_table(pruned, tmp_path, monkeypatch):
    table, _ = pruned
    mask = np.arange(len(table.vocabulary)) % 2 == 0
    masses = table.node_log_masses(mask)
    monkeypatch.setattr(trie, "_BLOCK_NODES", 3)
    monkeypatch.setattr(building, "_LEAST_MEMORY", 1)
    memory = max(50, len(table.trie.words))  # at most a dozen passes for each order
    written = BackoffTable.written(tmp_path / "a.table", table.vocabulary, table.levels(), memory=memory)
    assert_equal(written.trie, table.trie)
    assert_equal(read_arpa(tmp_path / "model").trie, table.trie)
    assert_allclose(written.node_log_masses(mask), masses)
