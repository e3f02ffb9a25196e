import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cslm
from cslm.arrays.strings import Strings
from cslm.backoff.arpa_writing import write_arpa
from cslm.backoff.estimation import estimate_backoff
from cslm.errors import InputError
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, START, UNKNOWN, Vocabulary
from tests.cslm import samples
from tests.cslm.backoff import twins


def assert_equals_lmplz(table, reference, folder):
    write_arpa(table, folder / "ours")
    ours, theirs = twins.arpa_entries(folder / "ours"), twins.arpa_entries(reference)
    theirs["<s>",] = -99, theirs["<s>",][1]  # lmplz writes 0 for this unused probability
    assert ours.keys() == theirs.keys()
    assert_allclose([ours[ngram] for ngram in theirs], list(theirs.values()), atol=1e-5, rtol=0)


def test_equals_lmplz_on_a_few_phrases(tmp_path):
    table = estimate_backoff(Text.read(twins.DATA / "phrases.txt"), 3)
    assert_equals_lmplz(table, twins.DATA / "phrases.arpa", tmp_path)


def test_equals_lmplz_on_real_text(shared_data, tmp_path, caplog):
    lines = Strings.read(shared_data / "tanaka-ja-en/train.en.gz").take(slice(2000))
    assert_equals_lmplz(
        estimate_backoff(Text.of(lines), 3), shared_data / "moses-small/lm3.arpa.gz", tmp_path
    )
    assert not caplog.records


def test_has_the_size_and_perplexities_of_lmplz_on_tanaka(shared_data):
    table = estimate_backoff(Text.read(shared_data / "tanaka-ja-en/train.en.gz"), 4)
    assert table.counts == [6637, 62982, 152595, 209860]
    for part, perplexity in ("dev", 19.20), ("test", 20.55):
        text = Text.read(shared_data / f"tanaka-ja-en/{part}.en.gz").encoded(table.vocabulary)
        known = np.insert(text.tokens, text.offsets[1:], END) != UNKNOWN
        assert np.exp(-twins.text_log_probs(table, text)[known].mean()) == pytest.approx(
            perplexity, abs=0.005
        )


@pytest.mark.parametrize("order", [1, 2, 3, 5, 9])
def test_small_texts_get_fixed_discounts_and_one_notice(order, caplog):
    sentences = ["a b <unk> b", "", "b a", "a b <unk> b", "<unk>"]
    table = estimate_backoff(Text.of(sentences).encoded(Vocabulary(["unseen", "b", "a"])), order)
    probability = twins.kneser_ney(sentences, order, len(table.vocabulary))
    seen = [
        ("<s>", *sentence.split(), "</s>")[:end][-order:] for sentence in sentences for end in range(2, 7)
    ]
    rows = twins.rows_near(seen * 5, table)
    rows = rows[rows[:, -1] != START]
    expected = [probability(ngram) for ngram in twins.spelled(table, rows)]
    assert_allclose(np.exp(twins.row_log_probs(table, rows)), expected, rtol=1e-5)
    assert len(caplog.records) == 1


@pytest.mark.parametrize("order", range(1, 6))
@pytest.mark.parametrize("sentences", [[""], ["one"], twins.random_sentences(0, 1000, 500)], ids=len)
def test_every_distribution_sums_to_one(sentences, order):
    text = Text.of(sentences)
    table = estimate_backoff(text, order)
    contexts = NGrams.of_text(text, order)[0].contexts
    assert table.vocabulary is text.vocabulary
    assert_allclose(np.exp(samples.distribution(table, contexts)).sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize(("sentences", "word"), [(["a b", "b"], UNKNOWN), (["a <unk> b", "b"], END)])
def test_a_context_that_nothing_follows_gives_the_unigram_distribution(sentences, word):
    table = estimate_backoff(Text.of(sentences), 3)
    assert_array_equal(samples.distribution(table, np.full((1, 2), word))[0], table.levels()[0].log_probs)


def test_impossible_requests_are_refused(tmp_path):
    with pytest.raises(InputError, match="no text"):
        estimate_backoff(Text.of([]), 3)
    with pytest.raises(InputError, match="order=0: must be from 1"):
        cslm.estimate(twins.DATA / "phrases.txt", tmp_path / "model.arpa", order=0)
