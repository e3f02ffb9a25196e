"""A back-off table's look-up in tensors.

The host's kernel backs off one step at a time. Here every part of every n-gram is looked up, one length at a
time, by binary search among the trie's nodes. So the number of launches depends on the order alone.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from cslm.backoff import BackoffTable
from cslm.backoff.trie import ROOT, blocks_of, contexts_of, decoded
from cslm.runtime.device_memory import upload
from cslm.text.device_ngrams import DeviceNGrams
from cslm.text.vocabulary import START


class DeviceTable:
    """A copy of `table` on `device`, which scores `DeviceNGrams` of its own order or a higher one.

    Nodes are numbered as in the trie, so a longer n-gram has a higher number. The root also stands for any
    n-gram that is not listed.
    """

    def __init__(self, table: BackoffTable, device: torch.device) -> None:
        self.vocabulary, self.order = table.vocabulary, table.order
        self._table, self._device = table, device
        trie = table.trie
        keys = np.full(len(trie.words) + 1, -1)  # ascending, by the trie's own order
        for nodes in blocks_of(1 + len(self.vocabulary), len(trie.words)):
            own = contexts_of(trie, nodes).astype(np.int64) * len(self.vocabulary) + trie.words[nodes]
            keys[nodes] = np.where(trie.words[nodes] == START, -1, own)
        keys[-1] = np.iinfo(np.int64).max
        # No search may find a child of the root, or an <s> after other words, as nothing before one counts.
        # Each repeats the key before it, and a search finds the first of equal keys.
        self._keys = upload(np.maximum.accumulate(keys, out=keys), device)
        self._log_probs = upload(decoded(trie.log_probs, trie.values), device)
        self._backoffs = upload(decoded(trie.backoffs, trie.values), device)
        last_columns = np.arange(self.order, 0, -1).cumsum() - 1  # of each length, among those of `_nodes`
        self._ngram_columns, self._context_columns = (
            upload(columns, device) for columns in (last_columns, last_columns[:-1] - 1)
        )
        self._context_places = torch.arange(self.order - 1, device=device)

    def log_probs(self, ngrams: DeviceNGrams) -> Tensor:
        """float64 [n-grams]."""
        nodes = self._nodes(ngrams)
        longest, context_length = nodes.index_select(1, self._ngram_columns).max(1)  # each [n-grams]
        # Column i is the context of i + 1 words. Those longer than the listed n-gram's are backed off from.
        backoffs = self._backoffs[nodes.index_select(1, self._context_columns)]  # [n-grams, order - 1]
        backoffs.masked_fill_(self._context_places < context_length.unsqueeze(1), 0)
        return backoffs.sum(1, dtype=torch.float64) + self._log_probs[longest]

    def log_mass(self, words: np.ndarray) -> Callable[[DeviceNGrams], Tensor]:
        """A function that gives the log of the summed probability of `words` after each n-gram's context.

        `words` is a mask over the vocabulary.
        """
        log_masses = upload(self._table.node_log_masses(words), self._device)

        def look_up(ngrams: DeviceNGrams) -> Tensor:
            if self.order == 1:
                return log_masses.expand(len(ngrams))
            return log_masses[self._nodes(ngrams).index_select(1, self._context_columns).amax(1)]

        return look_up

    def _nodes(self, ngrams: DeviceNGrams) -> Tensor:
        """[n-grams, parts]: the node of each run in the last `order` words, by length and then start."""
        first = ngrams.order - self.order
        by_length = [ngrams.tokens[:, first:] + 1]
        for length in range(1, self.order):
            keys = ngrams.tokens[:, first + length :].add(by_length[-1][:, :-1], alpha=len(self.vocabulary))
            nodes = torch.searchsorted(self._keys, keys)
            by_length.append(nodes.masked_fill_(self._keys[nodes] != keys, ROOT))
        return torch.cat(by_length, 1)
