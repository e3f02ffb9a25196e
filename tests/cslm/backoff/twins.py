"""Slow, obvious back-off models over dictionaries of words, and random input for them."""

import math
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import numpy as np

from cslm.disk.files import read_utf8
from cslm.text.ngrams import NGrams
from cslm.text.vocabulary import START

DATA = Path(__file__).parent / "data"
LN_10 = math.log(10)


def arpa_entries(path):
    """{n-gram: (log10 probability, log10 back-off weight)}"""
    lines = [line.split() for line in read_utf8(path).decode().replace("<UNK>", "<unk>").split("\n")]
    entries, order = {("<unk>",): (-100.0, 0.0)}, 0
    for fields in filter(None, lines[lines.index(["\\data\\"]) : lines.index(["\\end\\"])]):
        if fields == [f"\\{order + 1}-grams:"]:
            order += 1
        elif order:
            entries[tuple(fields[1 : order + 1])] = float(fields[0]), sum(map(float, fields[order + 1 :]))
    return entries


def arpa_text(entries, order):
    sections = [[ngram for ngram in entries if len(ngram) == length] for length in range(1, order + 1)]
    lines = ["\\data\\", *(f"ngram {n}={len(section)}" for n, section in enumerate(sections, 1))]
    for n, section in enumerate(sections, 1):
        lines += ["", f"\\{n}-grams:"]
        lines += [f"{entries[ngram][0]}\t{' '.join(ngram)}\t{entries[ngram][1]}" for ngram in section]
    return "\n".join([*lines, "", "\\end\\", ""])


def backed_off(entries, ngram):
    """The natural log probability of the last word."""
    if ngram[-1] == "<s>":
        return -math.inf
    if ngram in entries and "<s>" not in ngram[1:]:
        return LN_10 * entries[ngram][0]
    weight = 0 if "<s>" in ngram[1:] else entries.get(ngram[:-1], (0, 0))[1]
    return LN_10 * weight + backed_off(entries, ngram[1:])


def kneser_ney(sentences, order, size, discounts=(0, 0.5, 1, 1.5)):
    """The function from an n-gram to its probability, by the textbook recursion with fixed discounts."""
    marked = [("<s>", *sentence.split(), "</s>") for sentence in sentences]
    seen = Counter(
        words[end - length : end]
        for words in marked
        for end in range(2, len(words) + 1)
        for length in range(1, min(order, end) + 1)
    )
    preceded = Counter(ngram[1:] for ngram in seen)
    followers = defaultdict(dict)
    for ngram, count in seen.items():
        followers[ngram[:-1]][ngram[-1]] = (
            count if len(ngram) == order or ngram[0] == "<s>" else preceded[ngram]
        )

    def probability(ngram):
        lower = probability(ngram[1:]) if len(ngram) > 1 else 1 / (size - 1)
        if not (counts := followers.get(ngram[:-1])):
            return lower
        count, freed = counts.get(ngram[-1], 0), sum(discounts[min(count, 3)] for count in counts.values())
        return (count - discounts[min(count, 3)] + freed * lower) / sum(counts.values())

    return probability


def random_sentences(seed, count, size):
    rng = np.random.default_rng(seed)
    return [" ".join(f"w{rank % size}" for rank in rng.zipf(1.5, rng.integers(7))) for _ in range(count)]


def random_entries(seed, order):
    """A model pruned with no regard for lower orders, and listed in no particular sequence."""
    rng = np.random.default_rng(seed)
    words = ["<unk>", "<s>", "</s>", "a", "é"]
    ngrams = [ngram for length in range(1, order + 1) for ngram in product(words, repeat=length)]
    share = rng.uniform(0.02, 0.5)
    return {
        ngrams[row]: (rng.uniform(-4, -1), rng.choice([0, rng.uniform(-1, 0.2)]))
        for row in rng.permutation(len(ngrams))
        if len(ngrams[row]) == 1 or rng.random() < share
    }


def every_row(model, length):
    rows = list(product(range(len(model.vocabulary)), repeat=length))
    return np.array(rows, np.int32).reshape(len(rows), length)


def rows_near(entries, model):
    """Each listed n-gram filled to the model's order with random words, and again with another last word."""
    rng = np.random.default_rng(0)
    rows = rng.integers(len(model.vocabulary), size=(len(entries), model.order), dtype=np.int32)
    for row, ngram in zip(rows, entries, strict=True):
        row[-len(ngram) :] = model.vocabulary.ids(ngram)
    others = np.column_stack([rows[:, :-1], rng.permutation(rows[:, -1])])
    return np.vstack([rows, others[others[:, -1] != START]])


def spelled(model, rows):
    return [tuple(model.vocabulary.words[word] for word in row) for row in rows]


def row_log_probs(model, rows):
    ngrams, places = NGrams.of_rows(rows)
    return model.log_probs(ngrams)[places]


def text_log_probs(model, text):
    ngrams, places = NGrams.of_text(text.encoded(model.vocabulary), model.order)
    return model.log_probs(ngrams)[places]


def kenlm_log_probs(model, sentences):
    return [LN_10 * score for sentence in sentences for score, _, _ in model.full_scores(sentence)]
