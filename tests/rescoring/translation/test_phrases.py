from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rescoring.translation.corpus import AlignedText
from rescoring.translation.phrases.training import train_phrases
from rescoring.translation.recipe import SystemRecipe
from tests.rescoring.translation import twins


def aligned(bitext, direct, inverse=None, corpora=None):
    corpora = np.zeros(len(bitext), int) if corpora is None else corpora
    return AlignedText(bitext, direct, inverse or direct, bitext.target, corpora)


def tables(text, **settings):
    found, _ = train_phrases(text, SystemRecipe(**{"single_words": False, **settings}))
    return list(map(twins.entries_of, found))


def assert_frequencies(entries, counts):
    assert entries.keys() == counts.keys()
    sources, targets = Counter(), Counter()
    for (source, target), count in counts.items():
        sources[source] += count
        targets[target] += count
    expected = [
        [count / targets[target], count / sources[source]] for (source, target), count in counts.items()
    ]
    assert_allclose([entries[pair][::2] for pair in counts], expected, rtol=1e-6)


@pytest.mark.parametrize("longest", [1, 3, 8])
def test_the_phrases_are_all_the_consistent_boxes(longest):
    pairs, rows, bitext, links = twins.random_alignments(longest)
    (entries,) = tables(aligned(bitext, links), phrase_length=longest)
    assert_frequencies(entries, twins.phrase_counts(pairs, rows, longest))


def test_symmetrisations_are_pooled():
    pairs, rows, bitext, links = twins.random_alignments(0)
    fewer = [{(i, j) for i, j in row if (i + j) % 3} for row in rows]
    (entries,) = tables(aligned(bitext, links, twins.links_of(fewer)), symmetrize=["union", "intersection"])
    assert_frequencies(entries, twins.phrase_counts(pairs, rows, 7) + twins.phrase_counts(pairs, fewer, 7))


def test_each_corpus_can_have_a_table():
    pairs, rows, bitext, links = twins.random_alignments(1)
    found = tables(aligned(bitext, links, corpora=np.arange(len(pairs)) % 2), table_per_corpus=True)
    assert len(found) == 2
    for number, entries in enumerate(found):
        assert_frequencies(entries, twins.phrase_counts(pairs[number::2], rows[number::2], 7))


def test_every_direct_link_becomes_a_phrase():
    pairs, rows, bitext, links = twins.random_alignments(4, count=5)
    singles = {(f[i], e[j]) for (f, e), row in zip(pairs, rows, strict=True) for i, j in row}
    consistent = twins.phrase_counts(pairs, rows, 7).keys()
    assert singles - consistent
    assert tables(aligned(bitext, links), single_words=True)[0].keys() == singles | consistent


def test_model1_scores_a_pair_as_the_2006_paper_does():
    _, _, bitext, links = twins.random_alignments(3)
    text = aligned(bitext, links)
    source_words, target_words, direct, _ = text.model1
    for (source, target), probs in tables(text, lexical="model1", phrase_length=3)[0].items():
        givens = source_words.ids(["<s>", *source.split()])
        means = [
            direct.lookup(np.full_like(givens, word), givens).mean()
            for word in target_words.ids(target.split())
        ]
        assert probs[3] == pytest.approx(np.prod(means), rel=1e-5)
