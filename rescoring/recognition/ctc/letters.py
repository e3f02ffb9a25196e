"""Labels and words as letters, and the tree in which a search follows them. A letter is a byte of UTF-8."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.jit import helper, lean_kernel
from cslm.arrays.spans import offsets_of

SPACE, LINE_END = ord(" "), ord("\n")
OUTSIDE, ROOT = 0, 1  # two nodes of every tree: that of letters which start no string, and that of none


class Spellings(NamedTuple):
    """String i has the `letters` from `offsets[i]` to `offsets[i + 1]`."""

    letters: np.ndarray  # uint8
    offsets: np.ndarray  # int64

    @classmethod
    def of(cls, strings: Sequence[bytes]) -> Self:
        lengths = np.fromiter(map(len, strings), np.int64, len(strings))
        return cls(np.frombuffer(b"".join(strings), np.uint8).copy(), offsets_of(lengths))


class LetterTree(NamedTuple):
    """A node for each beginning of some strings. Shorter ones come first, and siblings are adjacent."""

    letters: np.ndarray  # uint8 [nodes]: the last of that beginning
    children: np.ndarray  # int32 [nodes + 1]: n's are those from `children[n]` up to `children[n + 1]`


class GrownTree(NamedTuple):
    """A tree, and what is known of its nodes as it is made."""

    tree: LetterTree
    depths: np.ndarray  # int32 [nodes]: how many letters lead there
    ends: np.ndarray  # int32 [strings]: the node at which each ends

    @classmethod
    def of(cls, strings: Sequence[bytes]) -> Self:
        """The cost is that of sorting the strings."""
        order = sorted(range(len(strings)), key=strings.__getitem__)
        spellings = Spellings.of([strings[number] for number in order])
        most = len(spellings.letters) + 2
        tree = LetterTree(np.zeros(most, np.uint8), np.zeros(most + 1, np.int32))
        depths, ends = np.zeros(most, np.int32), np.empty(len(strings), np.int32)
        nodes = _grow(spellings, tree, depths, np.zeros((most, 2), np.int32), ends)
        ends[order] = ends.copy()
        return cls(
            LetterTree(tree.letters[:nodes].copy(), tree.children[: nodes + 1].copy()), depths[:nodes], ends
        )

    def at_ends(self, values: Iterable[float] | np.ndarray, elsewhere: float) -> np.ndarray:
        """For each node, the value of the string that ends there."""
        by_node = np.full(len(self.depths), elsewhere)
        by_node[self.ends] = values
        return by_node

    def highest_below(self, values: np.ndarray, least: float) -> np.ndarray:
        """For each node, the highest value of the strings that start so, and at least `least`."""
        highest = np.full(len(self.depths), least, np.float64)
        np.maximum.at(highest, self.ends, values)
        _raise_to_children(self.tree, highest)
        return highest


@helper
def places_of(spellings: Spellings, number: int) -> range:
    """Where the letters of one string are. Unsigned indices save numba's test for a negative one."""
    offsets, row = spellings.offsets, np.uint64(number)
    return range(np.uint64(offsets[row]), np.uint64(offsets[row + np.uint64(1)]))


@helper
def starts_character(letter: int) -> bool:
    return letter & 0b1100_0000 != 0b1000_0000


@helper
def child_of(tree: LetterTree, node: int, letter: int) -> int:
    """The node after one more letter, which is `OUTSIDE` if no string goes on so."""
    for child in range(tree.children[node], tree.children[node + 1]):
        if tree.letters[child] == letter:
            return child
    return OUTSIDE


@lean_kernel
def _grow(
    strings: Spellings, tree: LetterTree, depths: np.ndarray, spans: np.ndarray, ends: np.ndarray
) -> int:
    """Fill in the tree of sorted `strings`, and return its size. `spans` are the strings below each node."""
    spans[ROOT, 1], node, nodes = len(ends), 0, ROOT + 1
    while node < nodes:
        tree.children[node] = nodes
        for string in range(spans[node, 0], spans[node, 1]):
            place = strings.offsets[string] + depths[node]
            if place == strings.offsets[string + 1]:
                ends[string] = node
                continue
            if nodes == tree.children[node] or tree.letters[nodes - 1] != strings.letters[place]:
                tree.letters[nodes], depths[nodes] = strings.letters[place], depths[node] + 1
                spans[nodes, 0] = string
                nodes += 1
            spans[nodes - 1, 1] = string + 1
        node += 1
    tree.children[nodes] = nodes
    return nodes


@lean_kernel
def _raise_to_children(tree: LetterTree, values: np.ndarray) -> None:
    for node in range(len(values) - 1, OUTSIDE, -1):
        for child in range(tree.children[node], tree.children[node + 1]):
            values[node] = max(values[node], values[child])
