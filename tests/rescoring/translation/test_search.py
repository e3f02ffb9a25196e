from dataclasses import replace
from itertools import pairwise, product
from random import Random

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cslm.backoff import BackoffTable
from cslm.text.sentences import Text
from rescoring.speech.arrays import ConfusionArrays
from rescoring.speech.confusion_networks import ConfusionNetwork
from rescoring.translation.limits import Limits
from rescoring.translation.search import guides
from rescoring.translation.search.candidates import Candidates, keep_best
from rescoring.translation.search.decoder import decode
from rescoring.translation.search.recombination import recombined
from rescoring.translation.search.spans import spans_in
from rescoring.translation.search.stacks import breadth
from rescoring.translation.search.translation_options import collect_options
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


def without_some_bigrams(model, random):
    """As after pruning by entropy: some trigrams are listed, though their last two words are not."""
    unigrams, bigrams, trigrams = model.table.levels()
    is_kept = np.array([random.random() < 0.6 for _ in bigrams.words])
    bigrams, has_context = bigrams._make(array[is_kept] for array in bigrams), is_kept[trigrams.contexts]
    trigrams = trigrams._replace(contexts=(np.cumsum(is_kept) - 1)[trigrams.contexts])
    trigrams = trigrams._make(array[has_context] for array in trigrams)
    return twins.SearchModel.of(BackoffTable(model.table.vocabulary, [unigrams, bigrams, trigrams]))


@pytest.mark.parametrize("seed", range(24))
def test_a_narrow_search_equals_a_plain_beam_search(seed, monkeypatch):
    monkeypatch.setattr(guides, "_CACHED_SCORES", [1, 30, 10_000][seed % 3])
    random = Random(seed)
    limits = Limits(stack=random.randint(1, 5), distortion_limit=random.choice([0, 2, 4, 9]))
    system = twins.random_system(seed, limits, tables=2)
    if seed % 2:
        pruned = without_some_bigrams(system.models["LM0"], random)
        system = replace(system, models=system.models | {"LM0": pruned})
    sentences = [" ".join(random.sample(["a", "b", "c", "q", "a b", "c a"], 5)) for _ in range(3)]
    for sentence, (_, totals, _) in zip(sentences, lists(system, sentences, 1), strict=True):
        spans = spans_in(ConfusionArrays.of_text(Text.of([sentence])), system.tables.values())
        expected = twins.beam_search(system, collect_options(spans, system), breadth(system))
        assert totals[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("stack", [1, 7, 1000])
def test_recombination_keeps_the_best_states_and_gives_ties_to_the_earlier_arc(stack):
    random = np.random.default_rng(stack)
    states, bounds = random.integers(0, 4, (600, 3)), np.array([0, 0, 1, 200, 400, 500, 600])
    priorities = random.normal(size=600).round(1)
    priorities[[250, 450]], priorities[500:] = [-1e6, -np.inf], 3
    expected = []
    for start, end in pairwise(bounds):
        nodes = {}
        for arc in sorted(range(start, end), key=lambda arc: -priorities[arc]):
            nodes.setdefault(tuple(states[arc]), []).append(arc)
        expected += list(nodes.values())[:stack]
    arcs, offsets = recombined(states, priorities, bounds, stack)
    assert [arcs[start:end].tolist() for start, end in pairwise(offsets)] == expected


@pytest.mark.parametrize("wanted", [1, 10, 49])
@pytest.mark.parametrize("digits", [-2, 0, 9])
def test_the_best_candidates_are_kept_in_their_order(wanted, digits):
    priorities = np.random.default_rng(wanted).normal(size=60).round(digits)
    arcs = Candidates(priorities.copy(), np.arange(60), np.arange(60))
    floor = keep_best(arcs, 10, 60, wanted)
    best = 10 + np.sort(np.argsort(-priorities[10:], kind="stable")[:wanted])
    assert arcs.tails[: 10 + wanted].tolist() == [*range(10), *best]
    assert np.delete(priorities, best)[10:].max() <= floor <= priorities[best].min()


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
