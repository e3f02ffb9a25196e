"""Token sequences as trees, so that a transformer computes each shared prefix once.

Sorted sequences visit their tree depth first. A tree goes through the model as one sequence, in which a node
attends to its ancestors alone and has its depth as its position. The cost is that of the distinct prefixes.
"""

from collections.abc import Sequence
from itertools import pairwise, takewhile
from operator import eq
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.spans import offsets_of

Tokens = list[int]  # a sentence's, from its start token to its end token


class Tree(NamedTuple):
    tokens: np.ndarray  # for each node, like the next two
    depths: np.ndarray
    sees: np.ndarray  # bool [nodes, nodes]: itself and its ancestors
    rows: np.ndarray  # for each predicted token of each sequence in turn, the node before it

    @classmethod
    def of(cls, sequences: Sequence[Tokens]) -> Self:
        tokens: list[int] = []
        paths: list[list[int]] = [[]]
        for sequence, shared in zip(sequences, _shared_nodes(sequences), strict=True):
            new = sequence[shared:-1]  # nothing follows the end token, so it needs no node
            paths.append([*paths[-1][:shared], *range(len(tokens), len(tokens) + len(new))])
            tokens += new
        depths, sees = np.empty(len(tokens), np.int64), np.zeros((len(tokens), len(tokens)), bool)
        for path in paths[1:]:
            depths[path] = range(len(path))
            sees[np.ix_(path, path)] = np.tri(len(path), dtype=bool)
        return cls(np.array(tokens), depths, sees, np.concatenate(paths[1:]))


def cut_into_trees(sequences: Sequence[Tokens], most_nodes: int) -> list[slice]:
    """Cut sorted sequences into slices whose trees have at most `most_nodes` nodes.

    Each ends where little is shared, since the next tree must compute that prefix again.
    """
    shared = np.array(_shared_nodes(sequences))
    nodes = offsets_of(np.array([len(sequence) - 1 for sequence in sequences]) - shared)
    runs, start = [], 0
    while start < len(sequences):
        stop = max(
            start + 1, int(np.searchsorted(nodes, nodes[start] + most_nodes - shared[start], "right")) - 1
        )
        if stop < len(sequences):
            stop -= int(shared[stop : (start + stop) // 2 : -1].argmin())
        runs.append(slice(start, stop))
        start = stop
    return runs


def _shared_nodes(sequences: Sequence[Tokens]) -> list[int]:
    """How many nodes each sequence shares with the one before it."""
    pairs = (map(eq, before[:-1], this[:-1]) for before, this in pairwise([[], *sequences]))
    return [sum(takewhile(bool, matches)) for matches in pairs]
