"""Slow and obvious versions of the CTC search, and scores that say a given text."""

from collections import defaultdict
from itertools import groupby, product

import numpy as np
from scipy.special import log_softmax

LETTERS = ["<pad>", "|", *"abcdefghijklmnopqrstuvwxyz'"]
SENTENCES = [
    "the cat sat on the mat",
    "the cat ate the rat",
    "a rat sat on a hat",
    "the bat sat on the cat",
    "it's a cat",
    "a cab is at the bank",
]


def sums_over_paths(logits, spellings):
    """Each text's log probability. `spellings` has what each column writes, with spaces between words."""
    log_probs, sums = log_softmax(np.asarray(logits, float), axis=1), defaultdict(list)
    for path in product(range(len(spellings)), repeat=len(logits)):
        text = "".join(spellings[label] for label, _ in groupby(path))
        sums[" ".join(text.split())].append(log_probs[range(len(path)), path].sum())
    totals = {text: np.logaddexp.reduce(own) for text, own in sums.items()}
    return {text: total for text, total in totals.items() if total > -np.inf}


def random_logits(seed, frames, labels, spread=2.0):
    return np.random.default_rng(seed).normal(0, spread, (frames, labels))


def saying(said, labels=LETTERS, doubts=(), certainty=12.0):
    """Logits with a frame for each label that is `said`, and then one for the blank, which is column 0.

    Each of the `doubts` is a place in `said`, another label, and by how many nats that is less likely there.
    """
    columns = [labels.index("|" if label == " " and " " not in labels else label) for label in said]
    logits = np.zeros((2 * len(columns), len(labels)))
    logits[range(0, len(logits), 2), columns] = logits[1::2, 0] = certainty
    for place, label, gap in doubts:
        logits[2 * place, labels.index(label)] = certainty - gap
    return logits


def noisy(said, seed=0, labels=LETTERS, certainty=7.0):
    logits = saying(said, labels, certainty=certainty)
    return logits + random_logits(seed, *logits.shape, spread=1.5)


def texts(transcripts):
    return [each.text for each in transcripts]


def acoustic_scores(transcripts):
    assert len(set(texts(transcripts))) == len(transcripts)
    return {each.text: each.features["Acoustic0"] for each in transcripts}


def searched(decoder, logits, hotwords=None):
    """By text, the total at which the search itself arrived, before the features were computed anew."""
    stream = decoder.stream(hotwords=hotwords)
    stream.add(logits)
    found = stream._search.finish(None)
    return dict(zip(found.texts, found.scores, strict=True))
