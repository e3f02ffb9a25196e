"""A user's own back-off model, which a model folder refers to and does not copy."""

import numpy as np

from cslm.backoff import BackoffTable, read_backoff
from cslm.backoff.deferred import DeferredTable
from cslm.disk.files import FilePath
from cslm.disk.links import Origin, check_linkable
from cslm.interfaces import WordModel
from cslm.text.ngrams import NGrams


class LinkedBackoff:
    """The word model in the ARPA file or KenLM binary `path`.

    It remembers the file's checksum from when it was read, since the file may be rebuilt during training.
    """

    def __init__(self, path: FilePath, threads: int | None = None) -> None:
        check_linkable(path)
        self.origin = Origin(path)
        self.model = read_backoff(path, threads)
        self.origin.pin()
        self.vocabulary, self.order = self.model.vocabulary, self.model.order

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        return self.model.log_probs(ngrams)


def table_of(model: WordModel) -> BackoffTable | None:
    """The table behind `model`, or None if that is a KenLM binary or no back-off model."""
    table = model.model if isinstance(model, LinkedBackoff | DeferredTable) else model
    return table if isinstance(table, BackoffTable) else None
