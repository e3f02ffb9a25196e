"""How well each candidate agrees with the rest of its list (Bertoldi et al. 2007, section 2.3).

The cost is linear in the words of the distinct hypotheses. Each function takes some lists' candidates and
their posteriors, and returns a value for each candidate.
"""

import numpy as np

from rescoring.features.candidates import Candidates
from rescoring.features.list_ngrams import LONGEST_NGRAM, distinct_pairs

# A hypothesis with one of Moses's hidden penalties more than the others has a posterior of exp(-100). Without
# a floor, that penalty would come back as an outlier in these features, or as the log of zero.
_LEAST_POSTERIOR = 1e-10

_ORDER_WEIGHTS = np.arange(1, LONGEST_NGRAM + 1) / sum(range(1, LONGEST_NGRAM + 1))


def ngram_frequency(candidates: Candidates, posteriors: np.ndarray) -> np.ndarray:
    """The mean share of the list's lines that have each n-gram. Longer n-grams weigh more."""
    shares = candidates.duplicates / np.bincount(candidates.lists, candidates.duplicates)[candidates.lists]
    values = np.zeros(len(candidates))
    for shorter, ngrams in enumerate(candidates.ngrams):
        sums = np.bincount(ngrams.candidates, ngrams.coverage(shares), len(candidates))
        values += _ORDER_WEIGHTS[shorter] * sums / np.maximum(candidates.text.lengths - shorter, 1)
    return values


def ngram_posterior(candidates: Candidates, posteriors: np.ndarray) -> np.ndarray:
    """The mean log posterior of the n-grams of all orders. Having none must not pass for certainty."""
    sums, counts = np.zeros((2, len(candidates)))
    for ngrams in candidates.ngrams:
        sums += np.bincount(ngrams.candidates, _log(ngrams.coverage(posteriors)), len(candidates))
        counts += np.bincount(ngrams.candidates, minlength=len(candidates))
    return np.where(counts > 0, sums / np.maximum(counts, 1), _log(posteriors))


def length_posterior(candidates: Candidates, posteriors: np.ndarray) -> np.ndarray:
    """The log of the summed posterior of the list's candidates that have as many words."""
    _, lengths = distinct_pairs(candidates.lists, candidates.text.lengths)
    return _log(np.bincount(lengths, posteriors))[lengths]


def log_duplicates(candidates: Candidates, posteriors: np.ndarray) -> np.ndarray:
    """The log of how many of the list's lines spell each candidate."""
    return np.log(candidates.duplicates)


def word_count(candidates: Candidates, posteriors: np.ndarray) -> np.ndarray:
    """The number of words in each candidate."""
    return candidates.text.lengths


def _log(posteriors: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(posteriors, _LEAST_POSTERIOR))
