"""A network that predicts only the commonest words, with a back-off table for the rest (Schwenk 2006, 3)."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from cslm.backoff import BackoffTable
from cslm.backoff.linked import table_of
from cslm.errors import InputError
from cslm.interfaces import WordModel
from cslm.mixture.placement import Placement, as_float64
from cslm.neural.inference import NetworkModel
from cslm.text.ngrams import NGrams


def summable(backoff: WordModel) -> BackoffTable:
    if (table := table_of(backoff)) is None:
        raise InputError(
            "ensemble.shortlist: a KenLM binary cannot sum a short-list quickly; "
            "give backoff= as an ARPA file, or leave the short-list out"
        )
    return table


class ShortListed:
    """The network shares out, among the short-list, the probability that the table gives that list.

    Every word that the network predicts must be one of the table's.
    """

    def __init__(self, inner: NetworkModel, backoff: WordModel) -> None:
        self.inner, self.backoff = inner, backoff
        self.table = table = summable(backoff)
        self.vocabulary = table.vocabulary
        self.order = max(inner.order, table.order)
        self._inner_ids = inner.vocabulary.ids(table.vocabulary.words)
        self._listed = inner.predicted[self._inner_ids]

    def placed(self, placement: Placement) -> Self:
        """A copy whose `log_probs` works in that placement's arrays."""
        placed = copy(self)
        placed.inner, placed.table = placement.model(self.inner), placement.model(self.table)
        placed._inner_ids, placed._listed = placement.array(self._inner_ids), placement.array(self._listed)
        placed._log_mass = placed.table.log_mass(self._listed)
        return placed

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        listed = self._listed[ngrams.words]
        result = as_float64(listed)  # every value is replaced
        others, places = ngrams.only(~listed).shortened(self.table.order)
        result[~listed] = self.table.log_probs(others)[places]

        ngrams = ngrams.only(listed)
        asked, places = ngrams.shortened(self.inner.order)
        shares = self.inner.log_probs(asked.renumbered(self._inner_ids))[places]
        result[listed] = shares + self._log_mass(ngrams.contexts)[ngrams.rows]
        return result

    def distribution(self, contexts: np.ndarray) -> np.ndarray:
        shares = self.inner.distribution(self._inner_ids[contexts[:, self.order - self.inner.order :]])
        others = self.table.distribution(contexts[:, self.order - self.table.order :])
        return np.where(self._listed, shares[:, self._inner_ids] + self._log_mass(contexts)[:, None], others)

    @cached_property
    def _log_mass(self) -> Callable[[np.ndarray], np.ndarray]:
        return self.table.log_mass(self._listed)
