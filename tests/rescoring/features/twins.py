"""Random lists and bitexts, and the slow, obvious form of each feature."""

import math
from collections import Counter, defaultdict
from random import Random

from rescoring.nbest.reading import read_nbest

ORDERS = (1, 2, 3, 4)


def sentences(random, words, count, shortest=0):
    return [random.choices(words, k=random.randint(shortest, 7)) for _ in range(count)]


def random_lists(seed):
    """Unsorted (words, total) pairs, with duplicates, ties, empty hypotheses and Moses's penalties."""
    random, lists = Random(seed), []
    for size in (1, 30, 2, 12, 25):
        pool, level = [*sentences(random, "abcx", size // 2 + 1), []], -100 * random.randrange(12)
        totals = (level - random.randrange(12) / 4 - 100 * (random.random() < 0.2) for _ in range(size))
        lists.append([(random.choice(pool), total) for total in totals])
    return lists


def as_nbest(lists, folder):
    lines = (
        f"{sentence} ||| {(' ' * (1 + row % 2)).join(words)} ||| F0= 1 ||| {total}\n"
        for sentence, hypotheses in enumerate(lists)
        for row, (words, total) in enumerate(hypotheses)
    )
    (folder / "nbest").write_text("".join(lines))
    return read_nbest(folder / "nbest").without_features(["WordPenalty0"])


def model1_table(predicted, given, iterations=5):
    table = defaultdict(lambda: 1.0)
    for _ in range(iterations):
        counts, totals = Counter(), Counter()
        for words, others in zip(predicted, given, strict=True):
            for word in words:
                for other in [None, *others]:
                    share = table[word, other] / sum(table[word, rival] for rival in [None, *others])
                    counts[word, other] += share
                    totals[other] += share
        table = {pair: count / totals[pair[1]] for pair, count in counts.items()}
    return table


def model1_score(table, words, others):
    return sum(
        math.log(mean([max(table.get((word, other), 0), 1e-7) for other in [None, *others]]))
        for word in words
    )


def mean(values):
    return sum(values) / len(values) if values else 0


def ngrams(words, order):
    return [tuple(words[start : start + order]) for start in range(len(words) - order + 1)]


def posteriors(hypotheses, scale):
    best = max(total for _, total in hypotheses)
    masses = [math.exp(scale * (total - best)) for _, total in hypotheses]
    return [(words, mass / sum(masses)) for (words, _), mass in zip(hypotheses, masses, strict=True)]


def list_features(hypotheses, row, scale):
    words, total = hypotheses[row]
    weighted = posteriors(hypotheses, scale)

    def log_posterior(holds):
        return math.log(max(sum(mass for other, mass in weighted if holds(other)), 1e-10))

    def has(ngram):
        return lambda other: ngram in ngrams(other, len(ngram))

    def frequency(ngram):
        return mean([has(ngram)(other) for other, _ in hypotheses])

    ahead = sum((other, -place) > (total, -row) for place, (_, other) in enumerate(hypotheses))
    logs = [log_posterior(has(ngram)) for order in ORDERS for ngram in ngrams(words, order)]
    return {
        "NgramFrequency0": sum(n / 10 * mean(list(map(frequency, ngrams(words, n)))) for n in ORDERS),
        "Rank0": math.log(1 / (ahead + 1)),
        "Duplicates0": math.log(sum(other == words for other, _ in hypotheses)),
        "NgramPosterior0": mean(logs) if words else log_posterior(lambda other: not other),
        "LengthPosterior0": log_posterior(lambda other: len(other) == len(words)),
        "WordCount0": len(words),
    }


def sentence_bleu(words, reference):
    if not words:
        return float(not reference)
    product = 1
    for order in ORDERS:
        matches = (Counter(ngrams(words, order)) & Counter(ngrams(reference, order))).total()
        product *= (matches + (order > 1)) / (len(ngrams(words, order)) + (order > 1))
    return product**0.25 * min(1, math.exp(1 - len(reference) / len(words)))
