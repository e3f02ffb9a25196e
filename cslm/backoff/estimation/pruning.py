"""What a model leaves out, as with lmplz's --prune and --limit_vocab_file."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cslm.text.vocabulary import END


class Pruning(NamedTuple):
    """Which n-grams a model leaves out. By default it keeps them all."""

    # For each order from 1, n-grams that occur so often or less are left out. The thresholds never fall,
    # and the last also stands for higher orders.
    thresholds: Sequence[int] = ()
    is_allowed: np.ndarray | None = None  # for each word: if not, all n-grams that hold it are left out

    def least_occurrences(self, order: int) -> int:
        return 1 + [0, *self.thresholds][min(order, len(self.thresholds))]

    def kept_words(self, occurrences: np.ndarray) -> np.ndarray:
        """For each word of the vocabulary, whether it is kept. <unk>, <s> and </s> always are."""
        is_kept = np.ones(len(occurrences), bool) if self.is_allowed is None else self.is_allowed.copy()
        if (least := self.least_occurrences(1)) > 1:
            is_kept &= occurrences >= least
        is_kept[: END + 1] = True
        return is_kept


UNPRUNED = Pruning()
