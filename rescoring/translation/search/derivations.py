"""The best paths through a graph, by A* from the goal backwards.

The search has left the exact score of the best way back from each node, so paths come out in order. For
distinct strings, a path ends where a better one with the same words has already been.
"""

import heapq
from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, kernel
from cslm.text.selections import sentences_of
from cslm.text.sentences import Text
from rescoring.translation.search.stacks import SearchGraph

_MULTIPLIER = 0x2545F4914F6CDD1D


class _Phrases(NamedTuple):
    """A text's arrays, for kernels. Phrase i has the tokens from `offsets[i]` to the next."""

    tokens: np.ndarray
    offsets: np.ndarray


class Derivations(NamedTuple):
    """Sentence i has the derivations from `lists[i]` to the next, best first."""

    lists: np.ndarray
    offsets: np.ndarray  # of each derivation's options
    options: np.ndarray
    scores: np.ndarray

    def text(self, phrases: Text) -> Text:
        """Each derivation's sentence, from a phrase for each option."""
        chosen = sentences_of(phrases, self.options)
        return Text(chosen.vocabulary, chosen.tokens, chosen.offsets[self.offsets])


def best_derivations(graph: SearchGraph, targets: Text, count: int, distinct: bool) -> Derivations:
    """Each sentence's `count` best paths. With `distinct`, their `targets` spell different strings."""
    return _best_derivations(graph, _Phrases(targets.tokens, targets.offsets), count, distinct)


@helper
def _hashed(value: int, item: int) -> int:
    value = (value + item + 1) * _MULTIPLIER
    return value ^ (value >> 32 & 0xFFFFFFFF)


@helper
def _hashed_with_target(value: int, targets: _Phrases, option: int) -> int:
    """The hash of a path's words, once the option's target is put before them."""
    for place in range(targets.offsets[option + 1] - 1, targets.offsets[option] - 1, -1):
        value = _hashed(value, targets.tokens[place])
    return value


@helper
def _paths(
    graph: SearchGraph, targets: _Phrases, goal: int, count: int, distinct: bool
) -> tuple[list[tuple[int, int, int]], list[tuple[int, float]]]:
    """The best paths into one goal. They share their ends, so they are stored as a tree of steps.

    Returns:
        The steps, each of which is an option, the next step, and a hash of the words from there on. And for
        each path, its first step and its score.
    """
    best = graph.offsets[goal]
    steps, found, seen = [(0, 0, 0)], [(0, 0.0)][:0], {0}  # the slice gives numba the list's type
    queue = [(-graph.scores[best], 0, best, goal)]  # each takes an arc into a node, before a step
    while queue and len(found) < count:
        cost, step, arc, node = heapq.heappop(queue)
        while arc < graph.offsets[node + 1]:
            if arc + 1 < graph.offsets[node + 1]:
                loss = max(graph.scores[arc] - graph.scores[arc + 1], 0.0)
                heapq.heappush(queue, (cost + loss, step, arc + 1, node))
            option, node = graph.options[arc], graph.tails[arc]
            words = _hashed_with_target(steps[step][2], targets, option)
            if distinct:
                visit = _hashed(words, -2 - node)
                if visit in seen:
                    break
                seen.add(visit)
            steps.append((option, step, words))
            step, arc = len(steps) - 1, graph.offsets[node]
        else:
            found.append((step, -cost))
    return steps, found


@kernel
def _best_derivations(graph: SearchGraph, targets: _Phrases, count: int, distinct: bool) -> Derivations:
    lists, offsets, options, scores = [0], [0], [0][:0], [0.0][:0]
    for goal in graph.goals:
        steps, found = _paths(graph, targets, goal, count, distinct)
        for step, score in found:
            while step:
                options.append(steps[step][0])
                step = steps[step][1]
            offsets.append(len(options))
            scores.append(score)
        lists.append(len(scores))
    return Derivations(np.array(lists), np.array(offsets), np.array(options), np.array(scores))
