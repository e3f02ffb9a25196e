import numpy as np
import pytest

from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, START
from tests.cslm import samples


def listed(ngrams):
    return [tuple(row) for row in np.column_stack([ngrams.contexts[ngrams.rows], ngrams.words]).tolist()]


def running(text, order):
    result = []
    for number in range(len(text)):
        ids = [START] * (order - 1) + text.tokens[text.offsets[number] : text.offsets[number + 1]].tolist()
        result += [tuple([*ids, END][end - order : end]) for end in range(order, len(ids) + 2)]
    return result


def check_grouping(ngrams, places, expected):
    groups = {}
    for ngram in expected:
        groups.setdefault(ngram[:-1], set()).add(ngram[-1])
    found = listed(ngrams)
    assert [found[place] for place in places] == expected
    assert sorted(map(tuple, ngrams.contexts.tolist())) == sorted(groups)
    assert len(ngrams) == sum(map(len, groups.values()))
    assert np.all(np.diff(ngrams.rows) >= 0)


@pytest.mark.parametrize("order", [1, 2, 4, 9])
@pytest.mark.parametrize("lines", [[], [""], ["a"], samples.hypotheses(200)], ids=len)
def test_grouping_equals_a_dict(lines, order):
    text = Text.of(lines)
    expected = running(text, order)
    check_grouping(*NGrams.of_text(text, order), expected)
    check_grouping(*NGrams.of_rows(np.array(expected, np.int32).reshape(-1, order)), expected)


@pytest.fixture(scope="module")
def ngrams():
    return NGrams.of_text(Text.of(samples.hypotheses(200)), 5)[0]


@pytest.mark.parametrize("order", [1, 3, 5])
def test_shortened_ngrams_are_grouped_again(ngrams, order):
    check_grouping(*ngrams.shortened(order), [ngram[-order:] for ngram in listed(ngrams)])


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_choosing_drops_unused_contexts(ngrams, share):
    chosen = np.random.default_rng(0).random(len(ngrams)) < share
    expected = [ngram for ngram, kept in zip(listed(ngrams), chosen, strict=True) if kept]
    check_grouping(ngrams.only(chosen), range(len(expected)), expected)


def test_renumbering(ngrams):
    ids = np.arange(1000, dtype=np.int32) // 2
    assert listed(ngrams.renumbered(ids)) == [tuple(word // 2 for word in ngram) for ngram in listed(ngrams)]
