"""A recogniser's word lattice: its arcs' posteriors, and how near it comes to a transcript.

Posteriors cost one step for each arc. The edit distance costs the arcs times the transcript's length.
"""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.jit import kernel
from cslm.errors import InputError

EMPTY_WORD = ""  # the word of an arc that says nothing
MOST_ARCS, _LONGEST_PATH = 1_000_000, 2000  # the second in words
_EMPTY_ID, _OTHER_ID = -1, -2  # of the empty word, and of any word that a reference lacks


class Arc(NamedTuple):
    """A word of a lattice, on the way from node `start` to node `end`."""

    start: int
    end: int
    word: str
    score: float  # a natural log


class Lattice(NamedTuple):
    """Nodes are in order, from 0 to the last. Arcs are sorted by their start, and each is on a whole path."""

    id: str
    starts: np.ndarray
    ends: np.ndarray
    words: list[str]
    scores: np.ndarray
    times: np.ndarray | None = None  # of the nodes

    @classmethod
    def of(
        cls,
        place: str,
        id: str,
        arcs: Sequence[Arc],
        first: int,
        last: int,
        times: dict[int, float] | None = None,
    ) -> Self:
        """Check and sort a lattice as a file gives it. Arcs that are on no whole path are dropped.

        Args:
            place: Where the lattice comes from, to start each error message with.
            id: The utterance's name.
            arcs: In any order, between nodes with any numbers.
            first: The start node.
            last: The end node.
            times: Each node's time. They are ignored unless every node has one.
        """
        if len(arcs) > MOST_ARCS:
            raise too_large(place)
        arcs = _on_whole_paths(place, arcs, first, last)
        numbers = {node: number for number, node in enumerate(_in_order(place, arcs) or [first])}
        arcs.sort(key=lambda arc: numbers[arc.start])
        depths = dict.fromkeys(numbers, 0)
        for arc in arcs:
            depths[arc.end] = max(depths[arc.end], depths[arc.start] + (arc.word != EMPTY_WORD))
        if depths[last] > _LONGEST_PATH:
            raise InputError(
                f"{place}: has a path of {depths[last]} words, and the most is {_LONGEST_PATH}; cut it"
            )
        return cls(
            id,
            np.array([numbers[arc.start] for arc in arcs], np.int64),
            np.array([numbers[arc.end] for arc in arcs], np.int64),
            [arc.word for arc in arcs],
            np.array([arc.score for arc in arcs], float),
            np.array([times[node] for node in numbers]) if times and numbers.keys() <= times.keys() else None,
        )

    @property
    def nodes(self) -> int:
        """How many nodes there are."""
        return int(self.ends.max(initial=0)) + 1

    def posteriors(self) -> np.ndarray:
        """The share of all paths' probability that passes through each arc."""
        before, after = _path_sums(self.starts, self.ends, self.scores, self.nodes)
        return np.exp(before[self.starts] + self.scores + after[self.ends] - after[0])

    def best_path(self) -> list[int]:
        """The numbers of the arcs on the path with the highest score, in order."""
        best, arrival = [0.0] + [-np.inf] * (self.nodes - 1), [-1] * self.nodes
        arcs = self._arcs()
        for arc, (start, end, _, score) in enumerate(arcs):
            if best[start] + score > best[end]:
                best[end], arrival[end] = best[start] + score, arc
        path = [arrival[-1]]
        while path[-1] >= 0:
            path.append(arrival[arcs[path[-1]][0]])
        return path[-2::-1]

    def best_words(self) -> list[str]:
        return [self.words[arc] for arc in self.best_path() if self.words[arc] != EMPTY_WORD]

    def respelled(self, pieces: Mapping[str, Sequence[str]]) -> Self:
        """The lattice with each word replaced by its `pieces`, which may be none."""
        if all(len(pieces[word]) < 2 for word in self.words):
            return self._replace(words=["".join(pieces[word]) for word in self.words])
        arcs: list[Arc] = []
        nodes = self.nodes
        for start, end, word, score in self._arcs():
            *firsts, last = pieces[word] or [EMPTY_WORD]
            for piece in firsts:
                arcs.append(Arc(start, nodes, piece, 0.0))
                start, nodes = nodes, nodes + 1
            arcs.append(Arc(start, end, last, score))
        return self.of(f"utterance {self.id}", self.id, arcs, 0, self.nodes - 1)

    def least_errors(self, reference: Sequence[str]) -> int:
        """The edit distance between the reference and the path that is nearest to it."""
        ids = {word: number for number, word in enumerate(reference)} | {EMPTY_WORD: _EMPTY_ID}
        words = np.array([ids.get(word, _OTHER_ID) for word in self.words], np.int64)
        wanted = np.array([ids[word] for word in reference], np.int64)
        return int(_least_errors(self.starts, self.ends, words, wanted, self.nodes))

    def _arcs(self) -> list[tuple[int, int, str, float]]:
        return list(
            zip(self.starts.tolist(), self.ends.tolist(), self.words, self.scores.tolist(), strict=True)
        )


def too_large(place: str) -> InputError:
    """The error to raise for a lattice with more than MOST_ARCS arcs. `place` starts its message."""
    return InputError(f"{place}: has more than {MOST_ARCS:,} arcs, the most for a lattice; prune it")


def _on_whole_paths(place: str, arcs: Sequence[Arc], first: int, last: int) -> list[Arc]:
    def reached(node: int, steps: list[tuple[int, int]]) -> set[int]:
        neighbours: dict[int, list[int]] = {}
        for here, there in steps:
            neighbours.setdefault(here, []).append(there)
        found, waiting = set(), [node]
        while waiting:
            found.add(node := waiting.pop())
            waiting += neighbours.pop(node, ())
        return found

    early = reached(first, [(arc.start, arc.end) for arc in arcs])
    late = reached(last, [(arc.end, arc.start) for arc in arcs])
    if last not in early:
        raise InputError(f"{place}: no path leads from its start to its end; check the step that wrote it")
    return [arc for arc in arcs if arc.start in early and arc.end in late]


def _in_order(place: str, arcs: Sequence[Arc]) -> list[int]:
    if all(arc.start < arc.end for arc in arcs):
        return sorted({node for arc in arcs for node in arc[:2]})
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for arc in arcs:
        sorter.add(arc.end, arc.start)
    try:
        return list(sorter.static_order())
    except CycleError as error:
        raise InputError(
            f"{place}: has a cycle through node {error.args[1][0]}; give an acyclic lattice"
        ) from None


@kernel
def _path_sums(
    starts: np.ndarray, ends: np.ndarray, scores: np.ndarray, nodes: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each node, the log of the summed probability of the paths to it, and of those from it."""
    before, after = np.full(nodes, -np.inf), np.full(nodes, -np.inf)
    before[0] = after[-1] = 0.0
    for arc in range(len(scores)):
        before[ends[arc]] = np.logaddexp(before[ends[arc]], before[starts[arc]] + scores[arc])
    for arc in range(len(scores) - 1, -1, -1):
        after[starts[arc]] = np.logaddexp(after[starts[arc]], after[ends[arc]] + scores[arc])
    return before, after


@kernel
def _least_errors(
    starts: np.ndarray, ends: np.ndarray, words: np.ndarray, wanted: np.ndarray, nodes: int
) -> int:
    errors = np.full((nodes, len(wanted) + 1), 1 << 30, np.int32)  # [node, words of the reference]
    errors[0] = np.arange(len(wanted) + 1)
    for arc, word in enumerate(words):
        old, new = errors[starts[arc]], errors[ends[arc]]
        for size in range(len(wanted) + 1):
            new[size] = min(new[size], old[size] + (word != _EMPTY_ID))
            if size:
                new[size] = min(new[size], new[size - 1] + 1, old[size - 1] + (word != wanted[size - 1]))
    return errors[-1, -1]
