"""A back-off table's look-up in tensors.

The host's kernel backs off one step at a time. Here every suffix of every context is looked up at once, by
binary search among the trie's nodes, so that the number of launches depends on the order alone.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cslm.backoff import BackoffTable
from cslm.backoff.trie import ROOT
from cslm.text.device_ngrams import DeviceNGrams
from cslm.text.vocabulary import START


class DeviceTable:
    """A copy of `table` on `device`, which scores `DeviceNGrams`.

    Nodes are numbered as in the trie. One more, after them, stands for any n-gram that is not listed.
    """

    def __init__(self, table: BackoffTable, device: torch.device) -> None:
        self.vocabulary, self.order = table.vocabulary, table.order
        self._table, self._device = table, device
        trie = table.trie
        self._absent = len(trie.words)
        parents = np.repeat(np.arange(self._absent), np.diff(trie.children))  # of every node but the root
        keys = parents * len(self.vocabulary) + trie.words[1:]  # ascending, by the trie's own order
        self._keys = torch.tensor(np.concatenate([[-1], keys, [np.iinfo(np.int64).max]]), device=device)
        self._log_probs, self._backoffs = self._by_node(trie.log_probs), self._by_node(trie.backoffs)
        self._lengths = torch.arange(self.order, device=device)

    def log_probs(self, ngrams: DeviceNGrams) -> Tensor:
        contexts = self._suffix_nodes(ngrams.contexts)[ngrams.rows]  # [n-grams, order]
        nodes = self._children(contexts, ngrams.words)  # [n-grams, order]
        longest = self._longest(nodes)  # [n-grams, 1]
        backoffs = self._backoffs[contexts].where(self._lengths > longest, 0).sum(1, dtype=torch.float64)
        return backoffs + self._log_probs[nodes.gather(1, longest)[:, 0]]

    def log_mass(self, words: np.ndarray) -> Callable[[Tensor], Tensor]:
        """A function from contexts to the log of the summed probability of `words`, a vocabulary mask."""
        on_host = self._table.log_mass(words)
        ngrams = np.empty((1, 0), np.int32)  # [nodes of one order, that order]
        by_order = [on_host(ngrams)]
        for level in self._table.levels()[:-1]:
            ngrams = np.column_stack([ngrams[level.contexts], level.words])
            by_order.append(on_host(ngrams))
        log_masses = self._by_node(np.concatenate(by_order))

        def look_up(contexts: Tensor) -> Tensor:
            nodes = self._suffix_nodes(contexts)
            return log_masses[nodes.gather(1, self._longest(nodes))[:, 0]]

        return look_up

    def _suffix_nodes(self, contexts: Tensor) -> Tensor:
        """[contexts, order]: the nodes of each context's last 0, 1, 2 and more words."""
        nodes = contexts.new_full((len(contexts), 1), ROOT)
        for words in contexts[:, contexts.shape[1] - self.order + 1 :].unbind(1):
            nodes[:, 1:].masked_fill_((words == START)[:, None], self._absent)  # nothing before <s> counts
            nodes = functional.pad(self._children(nodes, words), (1, 0), value=ROOT)
        return nodes

    def _children(self, nodes: Tensor, words: Tensor) -> Tensor:
        """[rows, nodes]: each node of a row, extended by that row's word."""
        keys = words[:, None].add(nodes, alpha=len(self.vocabulary))
        children = torch.searchsorted(self._keys, keys)
        return children.where(self._keys[children] == keys, self._absent)

    def _longest(self, nodes: Tensor) -> Tensor:
        """[rows, 1]: the last column with a listed n-gram. The first always has one."""
        return ((nodes != self._absent) * self._lengths).amax(1, keepdim=True)

    def _by_node(self, values: np.ndarray) -> Tensor:
        return functional.pad(torch.tensor(values, device=self._device), (0, 1))
