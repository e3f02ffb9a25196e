from collections import Counter, defaultdict

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cslm.text.sentences import Text
from rescoring.lexicon import Bitext
from rescoring.translation.corpus import AlignedText
from rescoring.translation.recipe import SystemRecipe
from rescoring.translation.tuples.segmentation import leaning_back, segmented
from rescoring.translation.tuples.training import train_tuples
from tests.cslm import samples
from tests.rescoring.translation import twins


def tuples_of(bitext, links, tags=None):
    offsets, sources, targets = segmented(bitext, links, tags or bitext.target)
    tuples = list(zip(sources, targets, strict=True))
    return [tuples[rows] for rows in map(slice, offsets[:-1], offsets[1:])]


@pytest.mark.parametrize("seed", range(5))
def test_a_pair_is_cut_wherever_no_link_crosses(seed):
    pairs, rows, bitext, links = twins.random_alignments(seed)
    for (source, target), row, tuples in zip(pairs, rows, tuples_of(bitext, links), strict=True):
        if not row:
            assert not tuples
            continue
        assert [" ".join(side).split() for side in zip(*tuples, strict=True)] == [source, target]

        def is_cut(f, e, row=row):
            return all((i < f) == (j < e) for i, j in row)

        cuts = np.cumsum([[len(side.split()) for side in unit] for unit in tuples], axis=0).tolist()
        possible = [f for f in range(1, len(source) + 1) if any(is_cut(f, e) for e in range(len(target) + 1))]
        assert [f for f, _ in cuts] == possible and all(is_cut(*cut) for cut in cuts)
        linked = {i for i, _ in row}
        assert [bool(words) for _, words in tuples] == [f - 1 in linked for f, _ in cuts]


def test_the_leaning_is_the_difference_of_two_entropies():
    pairs, _, bitext, _ = twins.random_alignments(0)
    sentences = [["<s>", *target, "</s>"] for _, target in pairs]
    tag = {"w": "A", "x": "A", "y": "B", "z": "C", "<s>": "<s>", "</s>": "</s>"}
    trigrams = [tuple(words[at : at + 3]) for words in sentences for at in range(len(words) - 2)]
    following, preceding = defaultdict(Counter), defaultdict(Counter)
    for first, second, third in trigrams:
        following[first, second][tag[third]] += 1
        preceding[second, third][tag[first]] += 1
    expected = [
        twins.entropy(following[words[:2]]) - twins.entropy(preceding[words[1:]]) for words in trigrams
    ]
    tags = Text.of(" ".join(map(tag.get, target)) for _, target in pairs)
    assert_allclose(leaning_back(bitext.target, tags), expected, atol=1e-9)


def test_a_loose_word_joins_the_neighbour_with_which_it_is_a_unit_and_tags_can_decide():
    targets = ["look at it", "look at me", "look at us", "see the sea", "hear the sea", "love the sea"]
    bitext, links = Bitext(Text.of(["f g"] * 6), Text.of(targets)), twins.links_of([{(0, 0), (1, 2)}] * 6)
    found = tuples_of(bitext, links)
    assert (found[0], found[3]) == ([("f", "look at"), ("g", "it")], [("f", "see"), ("g", "the sea")])
    tags = Text.of([*["V P N"] * 3, "V D A", "V D B", "V D C"])
    assert tuples_of(bitext, links, tags)[0] == [("f", "look"), ("g", "at it")]


def test_embedded_words_get_unigrams_and_the_model_still_sums_to_one():
    sources, targets = (
        ["casa blanca", "casa roja", "casa blanca", "la"],
        ["white house", "red house", "white home", "the"],
    )
    bitext, links = (
        Bitext(Text.of(sources), Text.of(targets)),
        twins.links_of([{(0, 1), (1, 0)}] * 3 + [{(0, 0)}]),
    )
    table, model, text = train_tuples(
        AlignedText(bitext, links, links, bitext.target, np.zeros(4)), SystemRecipe()
    )
    assert list(text) == [
        "casa|blanca||white|house",
        "casa|roja||red|house",
        "casa|blanca||white|home",
        "la||the",
    ]
    singles = {("casa", "house"), ("casa", "home"), ("blanca", "white"), ("roja", "red")}
    assert twins.entries_of(table).keys() == singles | set(zip(sources, targets, strict=True))
    contexts = np.repeat(np.arange(len(model.vocabulary), dtype=np.int32)[:, None], model.order - 1, axis=1)
    probs = np.exp(samples.distribution(model, contexts))
    assert_allclose(probs.sum(axis=1), 1, rtol=1e-5)
    house, home = probs[0, model.vocabulary.ids(["casa||house", "casa||home"])]
    assert house == pytest.approx(2 * home)
