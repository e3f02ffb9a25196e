import math
from collections import Counter
from random import Random

import jiwer
import pytest

from rescoring.nbest.sentences import SentenceList, packed
from rescoring.speech.clustering import cluster_arcs
from rescoring.speech.confusion_networks import ConfusionNetwork, Pruning
from rescoring.speech.from_lists import align_hypotheses
from rescoring.speech.lattices import Arc, Lattice

WORDS = ["", "a", "b", "cat", "door"]


def random_lattice(seed):
    """Its nodes are numbered in no order, and one leads nowhere."""
    random = Random(seed)
    nodes = random.sample(range(50), random.randint(2, 8))
    pairs = [(at, at + 1) for at in range(len(nodes) - 1)]
    pairs += [sorted(random.sample(range(len(nodes)), 2)) for _ in range(random.randint(0, 10))]
    arcs = [Arc(nodes[a], nodes[b], random.choice(WORDS), random.uniform(-2, 0)) for a, b in pairs]
    random.shuffle(arcs)
    times = (
        dict(zip(nodes, sorted(random.choices(range(9), k=len(nodes))), strict=True)) if seed % 2 else None
    )
    return Lattice.of("", "", [*arcs, Arc(nodes[0], 99, "dead", 0.0)], nodes[0], nodes[-1], times)


def paths(lattice, node=0):
    if node == lattice.nodes - 1:
        yield []
    for arc in (lattice.starts == node).nonzero()[0]:
        yield from ([arc, *rest] for rest in paths(lattice, lattice.ends[arc]))


def word_of(lattice, path):
    return [lattice.words[arc] for arc in path if lattice.words[arc]]


@pytest.mark.parametrize("seed", range(40))
def test_a_lattice_agrees_with_a_list_of_its_paths(seed):
    lattice = random_lattice(seed)
    weighted = [(math.exp(lattice.scores[path].sum()), path) for path in paths(lattice)]
    total = sum(weight for weight, _ in weighted)
    expected = [
        sum(weight for weight, path in weighted if arc in path) / total for arc in range(len(lattice.words))
    ]
    assert lattice.posteriors() == pytest.approx(expected)
    assert lattice.best_path() == max(weighted)[1] and "dead" not in lattice.words
    reference = Random(seed).choices([*WORDS[1:], "other"], k=seed % 5 + 1)
    outputs = (
        jiwer.process_words(" ".join(reference), " ".join(word_of(lattice, path))) for _, path in weighted
    )
    assert lattice.least_errors(reference) == min(
        o.substitutions + o.deletions + o.insertions for o in outputs
    )


@pytest.mark.parametrize("seed", range(200))
def test_a_network_holds_every_path_and_each_words_expected_count(seed):
    lattice = random_lattice(seed)
    network, expected, found = cluster_arcs(lattice), Counter(), Counter()
    assert all(network.as_lattice().least_errors(word_of(lattice, path)) == 0 for path in paths(lattice))
    for word, posterior in zip(lattice.words, lattice.posteriors(), strict=True):
        expected[word] += posterior
    for column in network.columns:
        assert sum(column.values()) == pytest.approx(1)
        found.update(column)
    assert [found[word] for word in WORDS[1:]] == pytest.approx([expected[word] for word in WORDS[1:]])


def test_the_consensus_can_beat_the_best_path():
    sentences = {"i do inside": 0.4, "by doing fine": 0.3, "by doing well": 0.15, "i doing fine": 0.15}
    arcs = [
        Arc(10 * row + at if at else 0, 10 * row + at + 1 if at < 2 else 99, word, math.log(prob) * (at == 0))
        for row, (sentence, prob) in enumerate(sentences.items())
        for at, word in enumerate(sentence.split())
    ]
    texts, totals = [text.encode() for text in sentences], list(map(math.log, sentences.values()))
    (from_list,) = align_hypotheses(packed([SentenceList("", "0", texts, totals)]), 1.0)
    for network in cluster_arcs(Lattice.of("", "0", arcs, 0, 99)), from_list:
        assert network.consensus() == ["i", "doing", "fine"]
        assert network.columns[2] == pytest.approx({"fine": 0.45, "inside": 0.4, "well": 0.15})


@pytest.mark.parametrize("seed", range(20))
def test_a_lists_network_holds_every_hypothesis(seed):
    random = Random(seed)
    sentences = [random.choices(WORDS[1:], k=random.randint(0, 6)) for _ in range(8)]
    texts, totals = (
        [" ".join(words).encode() for words in sentences],
        [random.uniform(-3, 0) for _ in sentences],
    )
    (network,) = align_hypotheses(packed([SentenceList("", "0", texts, totals)]), 1.0)
    assert all(network.as_lattice().least_errors(words) == 0 for words in sentences)
    assert all(sum(column.values()) == pytest.approx(1) for column in network.columns)


def test_pruning_and_splitting():
    network = ConfusionNetwork(
        "", [{"a": 0.005, "": 0.995}, {"l'b": 0.6, "l": 0.38, "c": 0.02}, {"": 0.98, "d": 0.02}]
    )
    assert network.pruned(Pruning()).columns == network.columns[1:]
    assert network.pruned(Pruning(least_posterior=0.9, most_empty=1)).columns == [{"l'b": 0.6}]
    split = network.pruned(Pruning(least_posterior=0.1)).respelled(lambda word: word.split("'"))
    assert split.columns == [{"l": 0.98}, {"b": 0.6, "": 0.38}]
