"""Hot words' part in the score of a prefix, by an automaton that reads each letter once.

A hot word earns a share of its weight with each letter, so that the beam keeps it, and loses all that if the
text goes another way. The automaton then falls back to where it would be without the failed match, as in
Aho and Corasick (1975). Matches start and end with words, and the first and longest counts.
"""

import unicodedata
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, lean_kernel
from cslm.text.scripts import UNSPACED
from cslm.text.spelling import is_mark
from rescoring.hotwords.matching import HotWords
from rescoring.hotwords.odds import share_of_bonus
from rescoring.metrics.spelling import case_folded
from rescoring.recognition.ctc.labels import as_bytes
from rescoring.recognition.ctc.letters import (
    OUTSIDE,
    ROOT,
    SPACE,
    GrownTree,
    LetterTree,
    Spellings,
    child_of,
    places_of,
)
from rescoring.recognition.ctc.records import Record

_CACHED_LISTS = 32


class Automaton(NamedTuple):
    """Its states are the nodes of a tree. `ROOT` is between words, and `OUTSIDE` is within any other word."""

    tree: LetterTree  # of the hot words, each with a space after it
    fallbacks: np.ndarray  # int32 [nodes]: where to try a letter that no child has
    earned: np.ndarray  # float64 [nodes]: the weights of the whole hot words that falling back leaves behind
    credits: np.ndarray  # float64 [nodes]: what a prefix holds while it is there


_NONE = LetterTree(np.zeros(ROOT + 1, np.uint8), np.zeros(ROOT + 2, np.int32))
NO_HOT_WORDS = Automaton(_NONE, np.zeros(ROOT + 1, np.int32), np.zeros(ROOT + 1), np.zeros(ROOT + 1))


def hot_spelling(written: str) -> str:
    """A label or a hot word as the two are compared: in one case, and with spaces for punctuation."""
    plain = unicodedata.normalize("NFKD", case_folded(written))
    if not plain.isalnum():
        plain = "".join(" " if is_mark(character) else character for character in plain)
    return UNSPACED.sub(r" \g<0> ", plain)


@lru_cache(_CACHED_LISTS)
def automaton_of(hotwords: HotWords) -> Automaton:
    """The list's automaton, which is kept while the list is in use."""
    share = share_of_bonus(len(hotwords.by_keys))
    phrases = {
        as_bytes(" ".join([*words, ""])): share * hotword.weight
        for keys, hotword in hotwords.by_keys.items()
        if (words := hot_spelling(" ".join(keys)).split())
    }
    grown, weights = GrownTree.of(list(phrases)), np.array(list(phrases.values()))
    promised = grown.depths * grown.highest_below(weights / grown.depths[grown.ends], 0.0)
    nodes = len(promised)
    automaton = Automaton(grown.tree, np.full(nodes, OUTSIDE, np.int32), np.zeros(nodes), np.zeros(nodes))
    _find_fallbacks(automaton, grown.at_ends(weights, np.nan))
    automaton.credits[:] = np.maximum(automaton.earned, promised + np.minimum(automaton.earned, 0))
    return automaton


def most_for_a_letter(automaton: Automaton) -> float:
    """The most that a prefix's credit can rise by from a node to its child."""
    of_parents = np.repeat(automaton.credits, np.diff(automaton.tree.children))
    return float(np.max(automaton.credits[ROOT + 1 :] - of_parents, initial=0.0))


@helper
def hot_word_gain(automaton: Automaton, prefix: Record, labels: Spellings, label: int) -> float:
    """Move the prefix on by a label, and return the weight that it gains. `LINE_END` ends any match."""
    gain = -automaton.credits[prefix.hot_node]
    for place in places_of(labels, label):
        prefix.hot_node, earned = _step(automaton, prefix.hot_node, labels.letters[place])
        gain += earned
    return gain + automaton.credits[prefix.hot_node]


@helper
def _step(automaton: Automaton, node: int, letter: int) -> tuple[int, float]:
    """The node after one letter, and the weights that are earned on the way there."""
    earned = 0.0
    if letter == SPACE and (node == ROOT or automaton.tree.letters[node] == SPACE):
        return node, earned
    while node != OUTSIDE:
        child = child_of(automaton.tree, node, letter)
        if child != OUTSIDE:
            return child, earned
        earned += automaton.earned[node]
        node = automaton.fallbacks[node]
    return ROOT if letter == SPACE else OUTSIDE, earned


@lean_kernel
def _find_fallbacks(automaton: Automaton, weights: np.ndarray) -> None:
    """`weights` is NaN where no hot word ends. A node falls back to a shorter one, which is done by then."""
    tree = automaton.tree
    for node in range(ROOT, len(weights)):
        for child in range(tree.children[node], tree.children[node + 1]):
            if np.isnan(weights[child]):
                fallback, earned = _step(automaton, automaton.fallbacks[node], tree.letters[child])
                automaton.fallbacks[child], automaton.earned[child] = (
                    fallback,
                    automaton.earned[node] + earned,
                )
            else:
                automaton.fallbacks[child], automaton.earned[child] = ROOT, weights[child]
