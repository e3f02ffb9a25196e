"""Word vectors from the words seen next to each, for networks to start from.

Plain SGD hardly moves a rare word's projection, so it ends near where it started. Starting similar words
close together is worth more than many epochs. The vectors are a truncated SVD of association scores.
The cost is one sort of the text, or of a sample of a long one, and then linear in its distinct bigrams.
"""

import numpy as np
import torch
from torch import Tensor

from cslm.neural.weights import ranks_of
from cslm.text.corpus import Corpus
from cslm.text.ngrams import padded_tokens

_POWER_ITERATIONS = 4
_MOST_WORDS = 1 << 22  # with about a million distinct bigrams


def neighbour_vectors(corpus: Corpus, size: int, seed: int) -> Tensor:
    """A vector of `size` numbers for each word of `corpus`: [words by rank, size]. `seed` is for the SVD.

    The columns with the largest singular values come first. Any beyond the vocabulary's size are zero.
    """
    words = len(corpus.vocabulary)
    text = corpus.pieces(np.arange(0, len(corpus.piece_sizes()), corpus.words // _MOST_WORDS + 1))
    ranks = ranks_of(padded_tokens(text, 2)[0], words).astype(np.int64)
    pairs, together = np.unique(ranks[:-1] * words + ranks[1:], return_counts=True)
    (left, right), alone = np.divmod(pairs, words), np.bincount(ranks)
    # Mutual information that stays positive, with more trust in pairs that recur.
    scores = np.log1p(together * len(ranks) / alone[left] / alone[right] / 2) * together**0.25
    # A word's row has a column for each word after it, and then one for each word before it.
    places = torch.from_numpy(np.block([[left, right], [right, words + left]]))
    values = torch.from_numpy(np.tile(scores, 2)).float()
    matrix = torch.sparse_coo_tensor(places, values, (words, 2 * words), check_invariants=True)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        directions, strengths, _ = torch.svd_lowrank(matrix.coalesce(), min(size, words), _POWER_ITERATIONS)
    vectors = directions * strengths.sqrt()  # [words, min(size, words)]
    return torch.nn.functional.pad(vectors - vectors.mean(0), (0, size - len(strengths)))
