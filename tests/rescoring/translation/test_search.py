from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cslm.text.sentences import Text
from rescoring.speech.arrays import ConfusionArrays
from rescoring.speech.confusion_networks import ConfusionNetwork
from rescoring.translation.limits import Limits
from rescoring.translation.search.decoder import decode
from rescoring.translation.search.stacks import breadth
from tests.rescoring.translation import twins

WIDE = {"stack": 3000, "table_limit": 0}
LIMITS = [(0, -1), (2, -1), (3, 2), (-1, -1), (-1, 1), (4, 3)]
KINDS = [
    {},
    {"tables": 2},
    {"tables": 2, "intersect": True},
    {"batched": True},
    {"tuples": True, "reordering": False},
    {"guided": True},
]


def lists(system, sentences, hypotheses, distinct=False):
    nbest = decode(
        ConfusionArrays.of_text(Text.of(sentences)), slice(0, len(sentences)), system, hypotheses, distinct
    )
    texts = list(nbest.texts)
    for rows in map(slice, nbest.offsets[:-1], nbest.offsets[1:]):
        yield texts[rows], nbest.totals[rows], nbest.features[rows]


def inputs(seed, count=3, longest=4):
    random = Random(seed)
    return [twins.words(random, "aabbccq", 1, longest) for _ in range(count)]


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize(("distortion", "jumps"), LIMITS)
def test_the_search_equals_exhaustive_search(kind, distortion, jumps):
    seed = 10 * KINDS.index(kind) + LIMITS.index((distortion, jumps))
    system = twins.random_system(seed, Limits(**WIDE, distortion_limit=distortion, jump_limit=jumps), **kind)
    sentences = inputs(seed, longest=5 if jumps > 0 or 0 <= distortion <= 2 else 4)
    found = zip(sentences, lists(system, sentences, 300), lists(system, sentences, 40, True), strict=True)
    for sentence, (texts, totals, features), (distinct, distinct_totals, _) in found:
        all_texts, all_features = twins.all_derivations(system, sentence)
        scores = all_features @ system.vector
        assert_allclose(totals, np.sort(scores)[::-1][:300], atol=1e-4)
        assert_allclose(features @ system.vector, totals, atol=1e-6)
        for text, row in zip(texts, features, strict=True):
            assert text in {
                all_texts[at] for at in np.flatnonzero(np.abs(all_features - row).max(axis=1) < 1e-4)
            }

        best = {all_texts[at]: scores[at] for at in np.argsort(scores)}
        assert_allclose(distinct_totals, sorted(best.values(), reverse=True)[:40], atol=1e-4)
        assert_allclose(distinct_totals, [best[text] for text in distinct], atol=1e-4)
        assert len(set(distinct)) == len(distinct)


@pytest.mark.parametrize("seed", range(30))
def test_the_narrowest_search_finishes_every_sentence_whatever_its_neighbours(seed):
    random = Random(seed)
    system = twins.random_system(
        seed,
        Limits(
            stack=1,
            table_limit=1,
            distortion_limit=random.choice([-1, 2, 3, 6]),
            jump_limit=random.randint(-1, 5),
        ),
    )
    sentences = ["", *inputs(seed, count=12, longest=25), " ".join(["a"] * 150)]
    together = list(lists(system, sentences, 3))
    assert together[0][0] == [""]
    for _, totals, features in together:
        assert_allclose(features @ system.vector, totals, atol=1e-6)
    assert next(lists(system, sentences[3:4], 3))[0] == together[3][0]


@pytest.mark.parametrize("seed", range(5))
def test_a_mixture_of_a_table_with_itself_is_pruned_as_the_table_is(seed):
    system = twins.random_system(seed, Limits(stack=2))
    table = system.models["LM0"].table
    mixture = twins.Mixture({"same": twins.AskedInBatches(table), "backoff": table}, [0.5, 0.5])
    mixed = replace(system, models=system.models | {"LM0": twins.SearchModel(twins.LanguageModel(mixture))})
    assert breadth(mixed) == breadth(system)
    sentences = inputs(seed, count=20, longest=2)
    best = [[totals[0] for _, totals, _ in lists(each, sentences, 1)] for each in (system, mixed)]
    assert_allclose(*best, atol=1e-5)


@pytest.mark.parametrize("kind", [{}, {"tables": 2}, {"tuples": True, "reordering": False}], ids=str)
@pytest.mark.parametrize("distortion", [0, -1])
@pytest.mark.parametrize("seed", range(3))
def test_a_network_translates_as_the_best_of_its_paths(kind, distortion, seed):
    """Jumps are counted in columns, so they are free here."""
    random, system = (
        Random(seed),
        twins.random_system(seed, Limits(**WIDE, distortion_limit=distortion), **kind),
    )
    system = replace(system, weights=system.weights | {"Distortion0": (0.0,)})
    columns = [
        {
            word: random.uniform(0.1, 1)
            for word in random.sample(["", "a", "b", "c", "q"], random.randint(2, 3))
        }
        for _ in range(4)
    ]
    with_posterior_feature, best = system.with_posterior_feature(), {}
    for path in product(*(column.items() for column in columns)):
        words, probs = zip(*path, strict=True)
        texts, totals, _ = next(lists(system, [" ".join(words)], 20, True))
        for text, total in zip(
            texts, totals + with_posterior_feature.weight("InputFeature0") * np.log(probs).sum(), strict=True
        ):
            best[text] = max(best.get(text, -np.inf), total)
    nbest = decode(
        ConfusionArrays.of([ConfusionNetwork("", []), ConfusionNetwork("", columns)]),
        slice(1, 2),
        with_posterior_feature,
        20,
        True,
    )
    assert_allclose(nbest.totals, sorted(best.values(), reverse=True)[:20], atol=1e-4)
    assert_allclose(nbest.totals, [best[text] for text in nbest.texts], atol=1e-4)
    assert_allclose(nbest.features @ with_posterior_feature.vector, nbest.totals, atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_the_narrowest_search_finishes_long_runs_of_empty_words(seed):
    random = Random(seed)
    system = twins.random_system(
        seed,
        Limits(
            stack=1,
            table_limit=1,
            distortion_limit=random.choice([-1, 0, 3]),
            jump_limit=random.randint(-1, 3),
        ),
    ).with_posterior_feature()
    networks = [
        ConfusionNetwork("", [{"": 0.9, random.choice("abq"): 0.1} for _ in range(size)])
        for size in (0, 1, 70, 150)
    ]
    nbest = decode(ConfusionArrays.of(networks), slice(0, 4), system, 2, False)
    assert_allclose(nbest.features @ system.vector, nbest.totals, atol=1e-6)


def test_the_table_limit_keeps_the_likeliest_translations():
    table = twins.table_of({("a", "x"): [0.1], ("a", "y"): [0.6], ("a", "z"): [0.3]})
    system = twins.System({"T": table}, [["T"]], None, {}, limits=Limits(table_limit=2))
    assert next(lists(system, ["a q"], 2))[0] == ["y q", "z q"]
    assert {text.replace("q", "").strip() for text in next(lists(system, ["a q"], 99))[0]} == {"y", "z"}
