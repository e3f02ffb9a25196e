"""Scoring on a device: a text's tokens are copied to it once, and its sentence sums come back."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cslm.backoff import BackoffTable
from cslm.backoff.device_table import DeviceTable
from cslm.backoff.linked import LinkedBackoff
from cslm.interfaces import SentenceScores, WordModel
from cslm.mixture.interpolation import Widened
from cslm.mixture.placement import NGramValues
from cslm.mixture.shortlist import ShortListed
from cslm.neural.inference import NetworkModel
from cslm.runtime.compute import Compute
from cslm.text.device_ngrams import DeviceNGrams
from cslm.text.sentences import Text
from cslm.text.vocabulary import UNKNOWN, Vocabulary


class Device:
    """The `Placement` in tensors, on the device of `compute`."""

    def __init__(self, compute: Compute) -> None:
        self._compute = compute
        self._tables: dict[BackoffTable, DeviceTable] = {}  # short-lists share their table with the mixture

    def array(self, values: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(np.require(values, requirements=["C", "W"])).to(self._compute.device)
        return tensor.long() if tensor.dtype == torch.int32 else tensor  # widened after the copy, not before

    def model(self, model: WordModel) -> Any:
        match model:
            case BackoffTable():
                if model not in self._tables:
                    self._tables[model] = DeviceTable(model, self._compute.device)
                return self._tables[model]
            case LinkedBackoff():
                return self.model(model.model)
            case ShortListed() | Widened():
                return model.placed(self)
            case NetworkModel() if model.compute.device == self._compute.device:
                return SimpleNamespace(order=model.order, log_probs=model.device_log_probs)
        return _OnHost(model, self)

    def words_at_once(self, order: int, values: int, memory: int) -> int:
        bytes_per_word = 160 + 80 * order + 32 * values  # at the peak, if no n-gram recurs
        return self._compute.batch_bytes() // bytes_per_word

    @torch.no_grad()
    def sentence_sums(
        self, text: Text, vocabulary: Vocabulary, order: int, values: NGramValues
    ) -> SentenceScores:
        tokens = self.array(vocabulary.ids(text.vocabulary.words))[self.array(text.tokens)]  # [words]
        offsets = self.array(text.offsets)  # [sentences + 1]
        ngrams: Any  # it has the methods of `NGrams`
        ngrams, places = DeviceNGrams.of_text(tokens, offsets, order, len(vocabulary))
        columns = [column.double() for column in (*values(ngrams), ngrams.words == UNKNOWN)]
        by_word = torch.stack(columns, 1)[places]  # [words and ends, values + 1]
        # Unlike an atomic scatter, this adds in a fixed order, so that equal sentences stay tied.
        sums = torch.segment_reduce(by_word, "sum", lengths=offsets.diff() + 1, unsafe=True)
        on_host = sums.T.contiguous().cpu().numpy()  # [values + 1, sentences]
        return SentenceScores(on_host[:-1], on_host[-1].astype(np.int64))


class _OnHost:
    """A member that has no look-up in tensors, such as a KenLM binary. Only distinct n-grams go to it."""

    def __init__(self, model: WordModel, device: Device) -> None:
        self.order, self._model, self._device = model.order, model, device

    def log_probs(self, ngrams: DeviceNGrams) -> Tensor:
        return self._device.array(self._model.log_probs(ngrams.to_host()))
