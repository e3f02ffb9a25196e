"""A network that predicts only the commonest words, with a back-off table for the rest (Schwenk 2006, 3)."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from cslm.backoff import BackoffTable
from cslm.backoff.linked import table_of
from cslm.errors import InputError
from cslm.interfaces import WordModel
from cslm.neural.inference import NetworkModel
from cslm.text.ngrams import NGrams


def table_for_shortlist(backoff: WordModel) -> BackoffTable:
    """The table of the model `backoff`. A KenLM binary has none, and is refused."""
    if (table := table_of(backoff)) is None:
        raise InputError(
            "ensemble.shortlist: a KenLM binary cannot sum a short-list quickly; "
            "give backoff= as an ARPA file, or leave the short-list out"
        )
    return table


class ShortListed:
    """A word model in which the network shares out the probability that the table gives the short-list.

    Args:
        network_model: Every word that it predicts must be one of the table's.
        backoff: Scores all other words, and gives this model its vocabulary.
    """

    def __init__(self, network_model: NetworkModel, backoff: WordModel) -> None:
        self.network_model, self.backoff = network_model, backoff
        self.table = table = table_for_shortlist(backoff)
        self.vocabulary = table.vocabulary
        self.order = max(network_model.order, table.order)
        self.ids = network_model.vocabulary.ids(table.vocabulary.words)  # the network's, by the table's
        self.listed = network_model.predicted[self.ids]

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        listed = self.listed[ngrams.words]
        result = np.empty(len(ngrams))
        others, places = ngrams.only(~listed).shortened(self.table.order)
        result[~listed] = self.table.log_probs(others)[places]

        ngrams = ngrams.only(listed)
        asked, places = ngrams.shortened(self.network_model.order)
        shares = self.network_model.log_probs(asked.renumbered(self.ids))[places]
        result[listed] = shares + self._log_mass(ngrams.contexts)[ngrams.rows]
        return result

    @cached_property
    def _log_mass(self) -> Callable[[np.ndarray], np.ndarray]:
        return self.table.log_mass(self.listed)
