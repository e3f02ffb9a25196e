"""Token sequences as trees, so that a transformer computes each shared prefix once.

Sorted sequences visit their tree depth first. A tree goes through the model as one sequence, in which a node
attends to its ancestors alone and has its depth as its position. The cost is that of the distinct prefixes.
"""

from collections.abc import Sequence
from itertools import chain, pairwise, takewhile
from operator import eq
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.ragged import places_in_rows, row_numbers
from cslm.arrays.spans import offsets_of

Tokens = list[int]  # a sentence's, from its start token to its end token
Sequences = Sequence[Sequence[int]]


def as_given(tokens: Tokens) -> Tokens:
    """The tokens of a context, which are read but not scored. They are marked as negative numbers."""
    return [~token for token in tokens]


class Forest(NamedTuple):
    """Trees as the rows of one batch, each padded with lone nodes to the size of the largest.

    An edge is one prediction: that of a token after a node. Edges are listed tree by tree.
    """

    nodes: np.ndarray  # [3, trees, width]: each one's token, its depth, and the column after its descendants
    edges: np.ndarray  # [2, edges]: each one's node, counted through all rows, and its token, maybe as given
    edge_offsets: np.ndarray  # [trees + 1]

    @classmethod
    def of(cls, sequences: Sequences, tree_starts: Sequence[int]) -> tuple[Self, np.ndarray]:
        """Lay out `sequences`, with a new tree from each of the `tree_starts` on.

        Returns:
            The forest; and for each predicted token of each sequence in turn, its edge.
        """
        lengths = np.array(list(map(len, sequences)))
        depths = np.arange(lengths.max() - 1)
        tokens = np.zeros((len(sequences), len(depths) + 1), np.int64)
        tokens[np.arange(len(depths) + 1) < lengths[:, None]] = list(chain.from_iterable(sequences))
        shared = np.array(_shared_nodes(sequences))
        shared[tree_starts] = 0

        # These are all [sequences, depths]. Nothing follows an end token, so it needs no node.
        is_node = depths < lengths[:, None] - 1
        is_new_node = is_node & (depths >= shared[:, None])
        is_new_edge = is_node & (depths >= shared[:, None] - 1)
        node_numbers, edge_numbers = _numbered(is_new_node), _numbered(is_new_edge)

        bounds, nodes_before = [*tree_starts, len(sequences)], offsets_of(is_new_node.sum(1))
        tree_offsets = nodes_before[bounds]
        rows, columns = row_numbers(tree_offsets), places_in_rows(tree_offsets)  # of each node
        last_sequences = np.zeros(len(rows), np.int64)  # that pass through each node
        np.maximum.at(last_sequences, node_numbers[is_node], is_node.nonzero()[0])

        width = columns.max() + 1
        nodes = np.zeros((3, len(tree_starts), width), np.int64)
        nodes[2] = np.arange(1, width + 1)
        ends = nodes_before[last_sequences + 1] - tree_offsets[rows]
        read = tokens[:, :-1][is_new_node]
        nodes[:, rows, columns] = np.maximum(read, ~read), is_new_node.nonzero()[1], ends
        edges = np.stack([(rows * width + columns)[node_numbers[is_new_edge]], tokens[:, 1:][is_new_edge]])
        return cls(nodes, edges, offsets_of(is_new_edge.sum(1))[bounds]), edge_numbers[is_node]

    @property
    def trees(self) -> int:
        return self.nodes.shape[1]

    @property
    def width(self) -> int:
        return self.nodes.shape[2]

    def part(self, trees: slice) -> "Forest":
        offsets = self.edge_offsets[trees.start : trees.stop + 1]
        edges = self.edges[:, offsets[0] : offsets[-1]] - [[trees.start * self.width], [0]]
        return Forest(self.nodes[:, trees], edges, offsets - offsets[0])


def cut_into_trees(sequences: Sequences, most_nodes: int, is_padded: bool = False) -> list[slice]:
    """Cut sorted sequences into slices whose trees have at most `most_nodes` nodes.

    Each ends where little is shared, since the next tree must compute that prefix again. If each tree
    `is_padded` to the largest, the nodes that it leaves unused are a cost too.
    """
    shared = np.array(_shared_nodes(sequences))
    nodes = offsets_of(np.array([len(sequence) - 1 for sequence in sequences]) - shared)
    costs = shared - nodes[:-1] if is_padded else shared  # of a cut before each sequence
    runs, start = [], 0
    while start < len(sequences):
        stop = max(
            start + 1, int(np.searchsorted(nodes, nodes[start] + most_nodes - shared[start], "right")) - 1
        )
        if stop < len(sequences):
            stop -= int(costs[stop : (start + stop) // 2 : -1].argmin())
        runs.append(slice(start, stop))
        start = stop
    return runs


def _shared_nodes(sequences: Sequences) -> list[int]:
    """How many nodes each sequence shares with the one before it."""
    pairs = (map(eq, before[:-1], this[:-1]) for before, this in pairwise([[], *sequences]))
    return [sum(takewhile(bool, matches)) for matches in pairs]


def _numbered(is_new: np.ndarray) -> np.ndarray:
    """Number the new cells of a matrix, row by row. Any other takes the number of the cell above it."""
    return np.maximum.accumulate(np.where(is_new, is_new.cumsum().reshape(is_new.shape) - 1, 0))
