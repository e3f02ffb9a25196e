"""What brings an unknown word down to a rare word's probability, where <unk> stands for a class of words.

A model's `unknown_log_share` is added to each unknown word's score. For a training text with n literal <unk>
it is -log n. For a back-off model, it brings <unk> down to the first percentile of the words' 1-grams, so a
file from lmplz needs none. Where several shares apply, as in adapting a model, the lowest counts.
"""

import math

import numpy as np

from cslm.interfaces import WordModel
from cslm.text.ngrams import NGrams
from cslm.text.vocabulary import END, UNKNOWN

_RARE = 0.01  # the quantile of the words' probabilities
_NEVER_SEEN = -90 * math.log(10)  # toolkits write -99 for a listed word that their text lacked


def unknown_log_share(backoff: WordModel, mixture_words: int | None = None) -> float:
    """The log of the share of <unk> that leaves one unknown word as likely as a rare word.

    Args:
        backoff: The model whose 1-grams are compared.
        mixture_words: The size of the vocabulary of a mixture that the model is in. The words that the
            mixture adds already take their shares of <unk>.

    Returns:
        At most 0, and 0 for a model whose <unk> is rare already.
    """
    words = np.arange(len(backoff.vocabulary), dtype=np.int32)
    unigrams = backoff.log_probs(NGrams(np.empty((1, 0), np.int32), np.zeros_like(words), words))
    return log_share_from_unigrams(unigrams, 0 if mixture_words is None else mixture_words - len(words))


def log_share_from_unigrams(unigrams: np.ndarray, added_words: int = 0) -> float:
    """The same from each word's 1-gram log probability, where a mixture adds so many words."""
    seen = unigrams[END:][unigrams[END:] > _NEVER_SEEN]
    rare = np.quantile(seen, _RARE, method="lower") if len(seen) else math.inf
    return min(0.0, float(rare) - float(unigrams[UNKNOWN]) + math.log(1 + added_words))
