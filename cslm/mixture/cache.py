"""A cache of a word model's scores, for a search that asks for the same n-grams step after step."""

import numpy as np

from cslm.interfaces import WordModel
from cslm.text.ngrams import NGrams

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 20


class NGramCache:
    """Keeps up to 2 ** `slot_bits` of the scores of `model`. Only one thread may use it.

    Each n-gram has one slot, and evicts whichever was there, so the memory is fixed.
    """

    def __init__(self, model: WordModel, slot_bits: int = _SLOT_BITS) -> None:
        self._model, self._shift = model, np.uint64(64 - slot_bits)
        self._keys = np.zeros((1 << slot_bits, model.order), np.int32)  # ids plus one, so that zero is free
        self._values = np.empty(1 << slot_bits)

    def log_probs(self, ngrams: np.ndarray) -> np.ndarray:
        """The score of each row of int32 [n-grams, order]. The model is asked once, for all new ones."""
        keys = ngrams + 1
        slots = self._slots(keys)
        log_probs = self._values[slots]
        missing = np.flatnonzero((self._keys[slots] != keys).any(axis=1))
        if len(missing):
            asked, places = NGrams.of_rows(ngrams[missing])
            log_probs[missing] = self._model.log_probs(asked)[places]
            # Where several claim a slot, numpy stores the last, in both arrays.
            self._keys[slots[missing]], self._values[slots[missing]] = keys[missing], log_probs[missing]
        return log_probs

    def _slots(self, keys: np.ndarray) -> np.ndarray:
        hashes = np.zeros(len(keys), np.uint64)
        for words in keys.T:
            hashes = (hashes + words.astype(np.uint64)) * _MULTIPLIER
        return (hashes >> self._shift).view(np.int64)
