"""What brings an unknown word down to a rare word's probability, where <unk> stands for a class of words."""

import math

import numpy as np

from cslm.interfaces import WordModel
from cslm.text.vocabulary import END, UNKNOWN

_RARE = 0.01  # the quantile of the words' probabilities
_NEVER_SEEN = -90 * math.log(10)  # toolkits write -99 for a listed word that their text lacked


def unknown_log_share(backoff: WordModel, mixture_words: int | None = None) -> float:
    """Zero for a model whose <unk> is rare already. A mixture splits <unk> with the words that it adds."""
    unigrams = backoff.distribution(np.empty((1, 0), np.int32))[0]
    seen = unigrams[END:][unigrams[END:] > _NEVER_SEEN]
    added = 0 if mixture_words is None else mixture_words - len(backoff.vocabulary)
    rare = np.quantile(seen, _RARE, method="lower") if len(seen) else math.inf
    return min(0.0, float(rare - unigrams[UNKNOWN]) + math.log(1 + added))
