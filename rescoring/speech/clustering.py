"""From a lattice to a confusion network, by clustering its arcs (after Mangu et al. 2000).

The best path gives the first columns. The other arcs follow, likeliest first: those that can join their own
word, and then the rest. Each joins the column that overlaps it most among those that keep the lattice's
order, or else opens a new one. So every path of the lattice is a path of the confusion network. An arc costs
the few columns and nodes around it.
"""

from dataclasses import dataclass, field

import numpy as np

from rescoring.speech.confusion_networks import Column, ConfusionNetwork
from rescoring.speech.lattices import EMPTY_WORD, Lattice

_NEGLIGIBLE_POSTERIOR = 1e-7
_SAME_WORD, _LEAST_AFFINITY = 2.0, -0.5  # beside an overlap of at most 1


@dataclass(eq=False)
class _Cluster:
    rank: int
    begins: float
    ends: float
    words: Column = field(default_factory=dict)

    def affinity(self, word: str, begins: float, ends: float) -> float:
        """How well an arc fits here: its overlap in time, plus a bonus if its word is here already."""
        overlap = min(ends, self.ends) - max(begins, self.begins)  # below zero, a gap
        mean_duration = (ends - begins + self.ends - self.begins or 1) / 2
        return overlap / mean_duration + _SAME_WORD * (word in self.words)


def cluster_arcs(lattice: Lattice) -> ConfusionNetwork:
    """The lattice's confusion network, not yet pruned."""
    posteriors = lattice.posteriors()
    clusters, path = _Clusters(lattice, posteriors), set(lattice.best_path())
    clusters.start_with(path)
    likely = by_falling_posterior(posteriors).tolist()
    others = [arc for arc in likely if lattice.words[arc] != EMPTY_WORD and arc not in path]
    for arc in [arc for arc in others if not clusters.place(arc, only_with_its_word=True)]:
        clusters.place(arc)
    return ConfusionNetwork(lattice.id, [with_empty_word(cluster.words) for cluster in clusters.ranked[1:-1]])


def by_falling_posterior(posteriors: np.ndarray) -> np.ndarray:
    """The indices of the posteriors that are not negligible, likeliest first."""
    return np.argsort(-posteriors, kind="stable")[: np.count_nonzero(posteriors > _NEGLIGIBLE_POSTERIOR)]


def with_empty_word(words: Column) -> Column:
    """The column, likeliest word first. The empty word gets the probability that the others leave."""
    rest = 1 - sum(words.values())
    column = words | {EMPTY_WORD: rest} if rest > _NEGLIGIBLE_POSTERIOR else words
    return {word: min(column[word], 1.0) for word in sorted(column, key=column.__getitem__, reverse=True)}


class _Clusters:
    """Each node knows the last cluster of an arc before it, and the first of one after it."""

    def __init__(self, lattice: Lattice, posteriors: np.ndarray) -> None:
        self._words, self._posteriors = lattice.words, posteriors.tolist()
        self._arcs = list(zip(lattice.starts.tolist(), lattice.ends.tolist(), strict=True))
        times = lattice.times
        self._times = self._times_by_letters(lattice.nodes) if times is None else times.tolist()
        self.ranked = [_Cluster(0, 0, 0), _Cluster(1, 0, 0)]  # two sentinels, which hold no words
        self._before, self._after = ([sentinel] * lattice.nodes for sentinel in self.ranked)
        self._successors: list[list[int]] = [[] for _ in range(lattice.nodes)]
        self._predecessors: list[list[int]] = [[] for _ in range(lattice.nodes)]
        for start, end in self._arcs:
            self._successors[start].append(end)
            self._predecessors[end].append(start)

    def start_with(self, path: set[int]) -> None:
        """Open a cluster for each word of the best path, which is given by its arcs."""
        spoken = sorted(arc for arc in path if self._words[arc] != EMPTY_WORD)
        own = {arc: self._opened(arc, rank) for rank, arc in enumerate(spoken, 1)}
        for arc in reversed(spoken):  # in these orders, no node is changed twice
            self._bound_later_nodes(self._arcs[arc][1], own[arc])
        for arc in spoken:
            self._bound_earlier_nodes(self._arcs[arc][0], own[arc])

    def place(self, arc: int, only_with_its_word: bool = False) -> bool:
        """Put the arc in the allowed cluster that it fits best, or in a new one. Returns whether it did."""
        (start, end), word = self._arcs[arc], self._words[arc]
        begins, ends, first = self._times[start], self._times[end], self._before[start].rank + 1
        allowed = self.ranked[first : self._after[end].rank]
        affinities = [cluster.affinity(word, begins, ends) for cluster in allowed]
        least = _LEAST_AFFINITY + _SAME_WORD * only_with_its_word
        if max(affinities, default=least) > least:
            cluster = allowed[affinities.index(max(affinities))]
            cluster.words[word] = cluster.words.get(word, 0.0) + self._posteriors[arc]
        elif only_with_its_word:
            return False
        else:
            cluster = self._opened(arc, first + sum(cluster.begins < begins for cluster in allowed))
        self._bound_later_nodes(end, cluster)
        self._bound_earlier_nodes(start, cluster)
        return True

    def _opened(self, arc: int, rank: int) -> _Cluster:
        (start, end), words = self._arcs[arc], {self._words[arc]: self._posteriors[arc]}
        cluster = _Cluster(rank, self._times[start], self._times[end], words)
        self.ranked.insert(rank, cluster)
        for later_rank in range(rank, len(self.ranked)):
            self.ranked[later_rank].rank = later_rank
        return cluster

    def _bound_later_nodes(self, node: int, cluster: _Cluster) -> None:
        waiting = [node]
        while waiting:
            if self._before[node := waiting.pop()].rank < cluster.rank:
                self._before[node] = cluster
                waiting += self._successors[node]

    def _bound_earlier_nodes(self, node: int, cluster: _Cluster) -> None:
        waiting = [node]
        while waiting:
            if self._after[node := waiting.pop()].rank > cluster.rank:
                self._after[node] = cluster
                waiting += self._predecessors[node]

    def _times_by_letters(self, nodes: int) -> list[float]:
        """PLF has no times. A node's share of the letters, on the mean path through it, stands in."""
        lengths = [len(word) + (word != EMPTY_WORD) for word in self._words]
        steps = list(zip(self._arcs, lengths, (prob + 1e-300 for prob in self._posteriors), strict=True))
        means = []
        for direction in (1, -1):
            sums, masses = [0.0] * nodes, [0.0] * nodes
            for pair, length, prob in steps[::direction]:
                here, there = pair[::direction]
                sums[there] += prob * (length + sums[here] / (masses[here] or 1))
                masses[there] += prob
            means.append([total / (mass or 1) for total, mass in zip(sums, masses, strict=True)])
        return [before / (before + after or 1) for before, after in zip(*means, strict=True)]
