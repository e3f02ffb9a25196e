"""Scoring on a device: a text's tokens are copied to it once, and its sentence sums come back."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from cslm.interfaces import SentenceScores, WordModel
from cslm.mixture.device_mixture import DeviceMixture
from cslm.mixture.interpolation import Mixture
from cslm.mixture.placement import NGramValues, ngram_offsets
from cslm.runtime.compute import Compute
from cslm.runtime.device_memory import in_batches, upload
from cslm.text.device_ngrams import DeviceNGrams
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from cslm.text.vocabulary import UNKNOWN


class Device:
    """The `Placement` in tensors, on the device of `compute`. It copies each mixture there once."""

    def __init__(self, compute: Compute) -> None:
        self._compute = compute
        self._copy_of = cache(partial(DeviceMixture, compute=compute))

    def placed(self, mixture: Mixture) -> DeviceMixture:
        return self._copy_of(mixture)

    def word_model(self, mixture: Mixture) -> WordModel:
        return _AskedFromHost(self.placed(mixture), self._compute.device)

    def window_sums(
        self, text: Text, order: int, values: NGramValues, count: int, memory: int
    ) -> Iterator[tuple[slice, SentenceScores]]:
        def window_sums(window: slice) -> SentenceScores:
            return self._sentence_sums(text.part(window), order, values)

        bytes_per_word = 400 + 80 * order + 32 * count  # at the peak, if no n-gram recurs
        return in_batches(window_sums, ngram_offsets(text), self._compute.batch_bytes() // bytes_per_word)

    @torch.no_grad()
    def _sentence_sums(self, text: Text, order: int, values: NGramValues) -> SentenceScores:
        ngrams: Any  # it stands in for `NGrams`
        ngrams, places = DeviceNGrams.of_text(text, order, self._compute.device)
        by_word = torch.stack([*values(ngrams), ngrams.words == UNKNOWN], 1)[places]  # [words, values + 1]
        lengths = upload(text.lengths + 1, self._compute.device)
        # Unlike an atomic scatter, this adds in a fixed order, so that equal sentences stay tied.
        sums = torch.segment_reduce(by_word, "sum", lengths=lengths, unsafe=True).cpu().numpy().T
        return SentenceScores(sums[:-1], sums[-1].astype(np.int64))


class _AskedFromHost:
    """A `DeviceMixture` as a word model, which takes and returns numpy's arrays."""

    def __init__(self, mixture: DeviceMixture, device: torch.device) -> None:
        self.vocabulary, self.order = mixture.vocabulary, mixture.order
        self._mixture, self._device = mixture, device

    @torch.no_grad()
    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        if not len(ngrams):
            return np.empty(0)
        return self._mixture.log_probs(DeviceNGrams.of_host(ngrams, self._device)).cpu().numpy()
