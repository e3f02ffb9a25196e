import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cslm
from cslm.arrays.strings import Strings
from cslm.backoff.arpa_writing import write_arpa
from cslm.backoff.estimation import Pruning, Workspace, estimate_backoff, estimate_corpus
from cslm.backoff.estimation.counts import grouped
from cslm.backoff.linked import table_of
from cslm.backoff.table import BackoffTable, Level
from cslm.errors import InputError
from cslm.text.corpus import Corpus
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, START, UNKNOWN, Vocabulary
from tests.cslm import samples
from tests.cslm.backoff import twins
from tests.cslm.backoff.whole_text_twin import whole_text_table


def assert_equals_lmplz(table, reference, folder):
    write_arpa(table, folder / "ours")
    ours, theirs = twins.arpa_entries(folder / "ours"), twins.arpa_entries(reference)
    theirs["<s>",] = -99, theirs["<s>",][1]  # lmplz writes 0 for this unused probability
    assert ours.keys() == theirs.keys()
    assert_allclose([ours[ngram] for ngram in theirs], list(theirs.values()), atol=1e-5, rtol=0)


def test_equals_lmplz_on_a_few_phrases(tmp_path):
    table = estimate_backoff(Text.read(twins.DATA / "phrases.txt"), 3)
    assert_equals_lmplz(table, twins.DATA / "phrases.arpa", tmp_path)


def test_equals_lmplz_however_the_words_are_numbered(tmp_path):
    text = Corpus.of(Text.read(twins.DATA / "phrases.txt")).by_frequency().whole()
    assert_equals_lmplz(estimate_backoff(text, 3), twins.DATA / "phrases.arpa", tmp_path)


@pytest.mark.parametrize("out", ["model.arpa", "model"])
@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("pruned", {"prune": [1, 1, 2]}),
        ("limited", {"prune": [0, 0, 1], "vocabulary": twins.DATA / "phrases.words"}),
    ],
)
def test_equals_lmplz_with_pruning(name, keywords, out, tmp_path):
    cslm.estimate(twins.DATA / "phrases.txt", tmp_path / out, order=3, **keywords)
    [member] = cslm.load(tmp_path / out).mixture.members.values()
    assert_equals_lmplz(table_of(member), twins.DATA / f"phrases.{name}.arpa", tmp_path)


def assert_same_levels(table, expected):
    for level, other in zip(table.levels(), expected.levels(), strict=True):
        assert_array_equal(level.contexts, other.contexts)
        assert_array_equal(level.words, other.words)
        assert_allclose(level.log_probs, other.log_probs, atol=2e-6, rtol=0)
        assert_allclose(level.backoffs, other.backoffs, atol=2e-6, rtol=0)


TEXTS = {
    "random": twins.random_sentences(0, 150, 60),
    "one long line": [" ".join(twins.random_sentences(1, 100, 20))],
    "one word again and again": ["a " * 300, *["a"] * 50],
    "short lines": ["", *(f"w{number}" for number in range(150)), ""],
}


@pytest.mark.parametrize("order", [1, 2, 4, 6])
@pytest.mark.parametrize("name", TEXTS)
def test_small_blocks_on_disk_give_the_model_of_the_whole_text(name, order, tmp_path):
    text, space = Text.of(TEXTS[name]), Workspace(tmp_path, threads=2, block=61, window=150)
    table = estimate_corpus(Corpus.of(text), order, space, quiet=True).table()
    assert_same_levels(table, whole_text_table(text, order))
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("thresholds", [[0, 1], [2, 2, 3], [1000]])
def test_a_pruned_model_sums_to_one_and_is_the_same_in_any_blocks(thresholds, tmp_path):
    text = Text.of(TEXTS["random"])
    pruning = Pruning(thresholds, np.arange(len(text.vocabulary)) % 5 > 0)
    table, in_blocks = (
        estimate_corpus(Corpus.of(text), 4, space, pruning, quiet=True).table()
        for space in (Workspace(), Workspace(tmp_path, block=53, window=100))
    )
    assert_same_levels(in_blocks, table)
    contexts = NGrams.of_text(text.encoded(table.vocabulary), 4)[0].contexts
    assert_allclose(np.exp(samples.distribution(table, contexts)).sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("scale", [1, 1 << 58])
def test_keys_are_grouped_whether_or_not_their_places_fit_beside_them(scale):
    keys = np.random.default_rng(0).integers(3, 30, 200) * scale
    groups = grouped(keys)
    expected = np.unique(keys, return_inverse=True, return_counts=True)
    for found, wanted in zip((groups.keys, groups.numbers(), groups.sizes), expected, strict=True):
        assert_array_equal(found, wanted)


def test_numbers_of_any_size_are_written_with_nine_digits(tmp_path):
    powers = 10.0 ** np.arange(-12, 10)
    values = np.concatenate([[0], powers, -powers, -0.99999999 * powers, -np.pi * powers])
    logs, ids = np.float32(values * twins.LN_10), np.arange(len(values))
    table = BackoffTable(Vocabulary(map(str, ids[3:])), [Level(0 * ids, ids, logs, 0 * logs)])
    write_arpa(table, tmp_path / "model")
    entries = twins.arpa_entries(tmp_path / "model")
    written = [entries[word,][0] for word in table.vocabulary.words[2:]]
    assert_allclose(written, logs[2:].astype(float) / twins.LN_10, rtol=5.1e-9)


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
