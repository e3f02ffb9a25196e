"""Seeded lists and references for the metrics' tests."""

import itertools
import random

import numpy as np

from cslm.arrays.strings import Strings
from rescoring.metrics.conventions import ReferenceOptions
from rescoring.metrics.outputs import read_outputs
from rescoring.metrics.references import References, references_for

PLAIN = ["a", "a", "b", "b", "c", "A", "É", "é", "<s>", "</s>", "<unk>"]
AWKWARD = [*PLAIN, "a,b", "1.5", "c.", "2.", ".", "3-", "&amp;", "a\u00a0b", "\u3000", "a\tb", "中文", "ΟΣ"]


def random_corpus(seed, words, sentences=6, most_hypotheses=8, longest=9):
    """Each sentence's hypotheses, and its one to three references."""
    rng = random.Random(seed)

    def text():
        return " ".join(rng.choices(words, k=rng.randint(0, longest)))

    shared = text()  # the same string in several lists has other statistics in each
    lists = [[shared, *(text() for _ in range(rng.randrange(most_hypotheses)))] for _ in range(sentences)]
    return lists, [[f"a {text()}".strip() for _ in range(rng.randint(1, 3))] for _ in lists]


def noisy_copies(seed, sentences, *error_rates):
    """For each rate, the same sentences with that share of their words dropped, replaced or doubled."""
    rng = random.Random(seed)
    words, weights = "abcdefghijklmnopqrst", [1 / rank for rank in range(1, 21)]
    originals = [rng.choices(words, weights, k=rng.randint(3, 14)) for _ in range(sentences)]

    def copy(word, rate):
        return rng.choice(["", "", rng.choice(words), f"{word} {word}"]) if rng.random() < rate else word

    return [
        [" ".join(" ".join(copy(word, rate) for word in original).split()) for original in originals]
        for rate in error_rates
    ]


def statistics_of(metric, lists, references):
    offsets = np.cumsum([0, *map(len, lists)])
    return metric.statistics(Strings.of(itertools.chain(*lists)), offsets, References.of(references)), offsets


def sentence_statistics(metric, texts, *streams):
    return statistics_of(metric, list(zip(texts)), zip(*streams, strict=True))[0]


def corpus_score(metric, texts, *streams):
    return metric.score(sentence_statistics(metric, texts, *streams).sum(axis=0))


def pairs_of(lists, references):
    """Each hypothesis with its references."""
    return [(text, refs) for texts, refs in zip(lists, references, strict=True) for text in texts]


def outputs_of(paths, refs, ids=None, **keys):
    return read_outputs(paths, refs, ReferenceOptions(ids=ids, **keys))[:2]


def references_of(nbest, paths, **keys):
    return references_for(nbest, paths, "refs", ReferenceOptions(**keys))
