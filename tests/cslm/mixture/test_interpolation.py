from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cslm.mixture.interpolation import em_weights
from cslm.text.ngrams import NGrams
from cslm.text.vocabulary import START
from tests.cslm import samples


@pytest.mark.parametrize("kind", samples.KINDS)
def test_the_mixture_sums_to_one_after_any_context(model_of, kind):
    mixture = samples.load(model_of(kind)).mixture
    contexts = samples.contexts(mixture)
    whole = samples.distribution(mixture, contexts)
    assert_allclose(np.exp(whole).sum(1), 1, atol=1e-5)
    assert np.all(whole[:, START] == -np.inf) and np.isfinite(np.delete(whole, START, 1)).all()

    # These contexts are grouped in another order, and each member is asked alone.
    rows = [[*context, word] for context in contexts[::9] for word in range(len(mixture.vocabulary))]
    ngrams, places = NGrams.of_rows(np.array(rows, np.int32))
    assert_allclose(mixture.log_probs(ngrams)[places], whole[::9].ravel(), atol=1e-4)
    for member in mixture.member_log_probs(ngrams):
        assert_allclose(np.exp(member[places]).reshape(-1, len(mixture.vocabulary)).sum(1), 1, atol=1e-5)


def test_the_vocabulary_is_the_union_of_the_members(model_of, small_corpus):
    mixture = samples.load(model_of("arpa")).mixture
    arpa, text = set(mixture.members["backoff"].vocabulary.words), set(small_corpus.train.read_text().split())
    assert "other" in arpa - text and "w3" in text - arpa
    assert set(mixture.vocabulary.words) == arpa | text


def test_a_short_list_leaves_other_words_to_the_back_off_model(model_of):
    members = samples.load(model_of("shortlist")).mixture.members
    network, table = members["network1"], members["backoff"]
    contexts = samples.contexts(network)
    differs = samples.distribution(network, contexts) != samples.distribution(
        table, contexts[:, network.order - table.order :]
    )
    assert np.flatnonzero(differs.any(0)).tolist() == list(range(2, 2 + samples.SHORTLIST))


@pytest.mark.parametrize("seed", range(3))
def test_em_equals_a_search_over_a_grid(seed):
    rng = np.random.default_rng(seed)
    log_probs = rng.normal(-5, [[1], [1.5], [2]], (3, 200))
    grid = np.array([(a, b, 100 - a - b) for a, b in product(range(101), repeat=2) if a + b <= 100]) / 100
    likelihoods = np.log(grid @ np.exp(log_probs)).mean(1)
    weights = em_weights(log_probs)
    assert sum(weights) == pytest.approx(1)
    assert np.log(weights @ np.exp(log_probs)).mean() > likelihoods.max() - 1e-6
    assert_allclose(weights, grid[likelihoods.argmax()], atol=0.011)
    assert_allclose(em_weights(log_probs - 2000), weights, atol=1e-6)


def test_a_useless_member_keeps_a_little_weight():
    assert em_weights(np.array([[-1.0, -2.0], [-np.inf, -900]]))[1] == pytest.approx(1e-6, rel=1e-3)


def test_the_stored_weights_are_the_best_for_the_known_words_of_dev(twin_of, small_corpus):
    twin, lines = twin_of("arpa"), small_corpus.dev.read_text().splitlines()
    known = [not twin.is_unknown(word) for line in lines for word in [*line.split(), "</s>"]]
    probs = np.exp(np.vstack([twin.member_log_probs(line) for line in lines])[known])
    best = max(np.linspace(0.001, 0.999, 999), key=lambda first: np.log(probs @ [first, 1 - first]).sum())
    assert twin.weights[0] == pytest.approx(best, abs=0.005)
