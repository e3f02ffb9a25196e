"""A back-off table that is built only when it is first used."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from cslm.backoff import BackoffTable
from cslm.text.ngrams import NGrams
from cslm.text.vocabulary import Vocabulary


class DeferredTable:
    """A word model whose table comes from `read` when it is first used, since it may never be."""

    def __init__(self, vocabulary: Vocabulary, order: int, read: Callable[[], BackoffTable]) -> None:
        self.vocabulary, self.order, self._read = vocabulary, order, read

    @cached_property
    def model(self) -> BackoffTable:
        table = self._read()
        self._read = lambda: table  # which frees any files that it was read from
        return table

    def __getstate__(self) -> dict[str, object]:
        """Open files cannot be sent to another process, so the table is."""
        return {"vocabulary": self.vocabulary, "order": self.order, "model": self.model}

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        return self.model.log_probs(ngrams)
