from collections import Counter

import numpy as np
import pytest
import torch

from cslm.neural.weights import Shape
from cslm.text.corpus import Corpus
from cslm.text.sentences import Text
from cslm.text.vocabulary import Vocabulary
from cslm.training.examples import Examples, WeightedCorpus


def examples_of(corpora, shortlist=None):
    """The examples of (lines, weight) pairs, and a function that counts the 2-grams of their batches."""
    vocabulary = Vocabulary(word for lines, _ in corpora for line in lines for word in line.split())
    sizes = {"words": len(vocabulary), "outputs": shortlist or len(vocabulary) - 1, "order": 2, "blocks": 0}
    shape = Shape(**sizes, projection=2, hidden=2, activation="tanh", layer_norm=False, tied=False, cuts=())
    encoded = [
        WeightedCorpus(Corpus.of(Text.of(lines)).encoded(vocabulary), weight) for lines, weight in corpora
    ]
    by_rank = [*vocabulary.words[2:], "<unk>", "<s>"]

    def counted(batches):
        rows = torch.cat([torch.column_stack([b.contexts[b.rows], b.words]) for b in batches]).tolist()
        return Counter((by_rank[context], by_rank[word]) for context, word in rows)

    return Examples(encoded, shape, torch.device("cpu")), counted


def test_an_epoch_draws_each_corpus_by_its_weight():
    corpora = [(["a"] * 100, 1), (["b"] * 100, 0.25), (["c"] * 100, 2.5), (["rare"], 1)]
    (examples, counted), rng = examples_of(corpora), np.random.default_rng(0)
    epochs = [counted(examples.epoch(7, rng)) for _ in range(4)]
    for counts in epochs:
        assert [counts["<s>", word] + counts[word, "</s>"] for word in "abc"] == [200, 50, 500]
        assert counts["<s>", "a"] == 100 and counts.total() == len(examples)
    assert len({counts["<s>", "b"] for counts in epochs}) > 1


def test_unknown_hides_half_the_rare_words_in_contexts_but_is_predicted_once():
    examples, counted = examples_of([([f"a rare{n}" for n in range(100)], 1)])
    counts = counted(examples.epoch(3, np.random.default_rng(0)))
    assert (counts["<unk>", "</s>"], counts["a", "<unk>"], counts["<s>", "a"]) == (50, 1, 100)


@pytest.mark.parametrize(
    ("shortlist", "more"), [(None, {("a", "b"): 1}), (2, {})], ids=["every word", "short-list"]
)
def test_validation_has_the_known_words_that_the_network_predicts(shortlist, more):
    examples, counted = examples_of([(["a b <unk>", "a"], 1)], shortlist)
    assert counted(examples.in_order(2)) == {("<s>", "a"): 2, ("<unk>", "</s>"): 1, ("a", "</s>"): 1} | more


@pytest.mark.parametrize("bunch", [1, 4])
def test_equal_contexts_of_a_batch_share_a_row_and_no_ngram_is_lost(bunch):
    examples, counted = examples_of([(["a b a c", "b a"] * 500, 1), (["rare"], 1)])
    batches = list(examples.epoch(10, np.random.default_rng(0), bunch))
    counts = counted(batches)
    assert (counts["a", "b"], counts["b", "a"], counts.total()) == (500, 1000, len(examples))
    for batch in batches:
        sizes = torch.bincount(batch.rows)
        assert (
            len(sizes) == len(batch.contexts) < len(batch.words) / 12 and 0 < sizes.min() <= sizes.max() <= 16
        )


@pytest.mark.usefixtures("small_pools")
@pytest.mark.parametrize("shortlist", [None, 3])
def test_pools_draw_each_corpus_by_its_weight(shortlist):
    corpora = [(["a b c c"] * 300, 1), (["b"] * 400, 0.25), (["a"] * 100, 3), (["x y", "z"] * 2, 1)]
    examples, counted = examples_of(corpora, shortlist)
    batches = list(examples.epoch(50, np.random.default_rng(0)))
    counts = counted(batches)
    assert len(examples.pools(50)) > 5 and len(batches) == 50
    assert counts.total() == len(examples) == examples.word_counts.sum()
    assert max(len(batch.words) for batch in batches) == -(-len(examples) // 50)
    assert [counts[pair] for pair in (("a", "b"), ("b", "</s>"), ("a", "</s>"))] == [300, 100, 300]
    assert counts["c", "c"] == (0 if shortlist else 300)


@pytest.mark.usefixtures("small_pools")
def test_pools_mix_the_whole_text_and_predict_unknown_once():
    examples, counted = examples_of([([f"book{n // 250} rare{n}" for n in range(1000)], 1)])
    batches = list(examples.epoch(30, np.random.default_rng(0)))
    for batch in batches:
        assert len({word for _, word in counted([batch]) if word.startswith("book")}) > 2
    counts = counted(batches)
    assert sum(count for (_, word), count in counts.items() if word == "<unk>") == 1
    assert 450 < counts["<unk>", "</s>"] < 550


@pytest.mark.usefixtures("small_pools")
def test_the_rest_of_an_epoch_reads_only_its_own_pools(monkeypatch):
    examples, counted = examples_of([([f"a w{n % 70} b" for n in range(500)], 1.5)])
    whole, read, pieces = list(examples.epoch(40, np.random.default_rng(0), 2)), [], Corpus.pieces
    monkeypatch.setattr(Corpus, "pieces", lambda *arguments: read.append(1) or pieces(*arguments))
    for done in 1, 20, 39:
        read.clear()
        rest = examples.epoch(40, np.random.default_rng(0), 2, done)
        assert [counted([batch]) for batch in rest] == [counted([batch]) for batch in whole[done:]]
    assert len(read) == 1
