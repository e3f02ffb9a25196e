"""The stack search (Koehn 2004): expand, score in one batch, recombine and prune.

Stack n holds the hypotheses that cover n columns. All the sentences of a window fill theirs together, so
that a model gets large batches.
"""

from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import distinct_rows, places_in_rows
from cslm.arrays.spans import offsets_of
from rescoring.translation.search.moves import GAP, PLACE, SENTENCE, Heap, Nodes, Table, fill_heaps, moved
from rescoring.translation.search.options import Options
from rescoring.translation.search.space import space_of
from rescoring.translation.system import System

# So many arcs for each place in a stack are scored in full. Choosing them needs more room where it must
# guess at a model's score, for lack of a guide.
_BREADTH, _GUESSING_BREADTH = 4, 16


class SearchGraph(NamedTuple):
    """Node n is reached by the arcs from `offsets[n]` to the next, best first. A root has none."""

    offsets: np.ndarray
    tails: np.ndarray
    options: np.ndarray
    scores: np.ndarray  # of the best path from the root that ends with the arc
    goals: np.ndarray  # each sentence's last node


class _Arcs(NamedTuple):
    tails: np.ndarray
    options: np.ndarray
    scores: np.ndarray


def breadth(system: System) -> int:
    """How many arcs into each stack are held at once."""
    is_guided = all(model.guide for model in system.models.values())
    return system.limits.stack * (_BREADTH if is_guided else _GUESSING_BREADTH)


def search(options: Options, system: System) -> SearchGraph:
    stacks = _Stacks(options, system)
    steps = [stacks.fill(covered) for covered in range(1, options.lengths.max() + 1)]
    counts, arcs = zip(*steps, strict=True)
    offsets = offsets_of(np.concatenate([np.zeros(len(options.lengths), np.int64), *counts]))
    goals = stacks.nodes.stacks[options.lengths, np.arange(len(options.lengths))]
    tails, chosen, scores = map(np.concatenate, zip(*arcs, strict=True))
    return SearchGraph(offsets, tails, chosen, scores, goals)


class _Stacks:
    def __init__(self, options: Options, system: System) -> None:
        self._system, self._lengths, self._space = system, options.lengths, space_of(options, system)
        sentences = len(options.lengths)
        models = {name: model for name, model in system.models.items() if system.weight(name)}
        room = sentences + options.lengths.sum() * system.limits.stack
        self.nodes = Nodes(
            np.empty((options.lengths.max() + 1, sentences + 1), np.int64),
            np.zeros((room, len(PLACE)), np.int64),
            np.zeros(room),
        )
        self.nodes.stacks[0], self.nodes.places[:sentences, SENTENCE] = range(sentences + 1), range(sentences)
        self._continuations = {
            name: model.continuation(options.texts[name]) for name, model in models.items()
        }
        self._contexts = {name: model.first_contexts(room) for name, model in models.items()}
        self._tables = {}
        for name, model in models.items():
            if model.guide and model.guide.table:
                trie, text = model.guide.table.trie, model.guide.encoded(options.texts[name])
                states = model.guide.first_contexts(room)
                self._tables[name] = Table(trie, system.weight(name), states, text.tokens, text.offsets)

    def fill(self, covered: int) -> tuple[np.ndarray, _Arcs]:
        """Make the next stack. Returns how many arcs reach each of its nodes, and those arcs."""
        tails, options = self._promising(covered)
        places = self.nodes.places[tails]
        gains, futures = moved(self._space, places, options)
        sentences, scores = places[:, SENTENCE], self.nodes.scores[tails] + gains
        is_last, contexts = self._lengths[sentences] == covered, {}
        for name, continued in self._continuations.items():
            log_probs, contexts[name] = continued(self._contexts[name][tails], options, is_last)
            scores += self._system.weight(name) * log_probs

        states = np.column_stack([places.view(np.int32), *contexts.values()])
        states[is_last, 2 * GAP :] = 0  # a sentence has one goal
        order = np.lexsort([-(scores + futures), sentences])
        leaders, arcs, counts = self._recombined(states, order, sentences)

        first = self.nodes.stacks[covered - 1, -1]
        new, sizes = (
            slice(first, first + len(leaders)),
            np.bincount(sentences[leaders], None, len(self._lengths)),
        )
        self.nodes.stacks[covered] = first + offsets_of(sizes)
        self.nodes.places[new], self.nodes.scores[new] = places[leaders], scores[leaders]
        for name, after in contexts.items():
            self._contexts[name][new] = after[leaders]
        for name, table in self._tables.items():
            table.states[new] = self._system.models[name].guide_contexts(self._contexts[name][new])
        return counts, _Arcs(tails[arcs], options[arcs], scores[arcs])

    def _promising(self, covered: int) -> tuple[np.ndarray, np.ndarray]:
        shape = len(self._lengths), breadth(self._system)
        heaps = Heap(np.full(shape, -np.inf), np.empty(shape, np.int64), np.empty(shape, np.int64))
        tables = tuple(self._tables.values())
        only_falls = all(table.weight >= 0 for table in tables)
        fill_heaps(self._space, self.nodes, tables or None, covered, heaps, only_falls)
        is_used = heaps.promises > -np.inf
        return heaps.tails[is_used], heaps.options[is_used]

    def _recombined(
        self, states: np.ndarray, order: np.ndarray, sentences: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the states that survive pruning: each one's best arc, all their arcs, and how many each has."""
        firsts, heads = distinct_rows(states[order])
        ranks = places_in_rows(offsets_of(np.bincount(sentences[order[firsts]])))
        survives = ranks < self._system.limits.stack
        kept = np.flatnonzero(survives[heads])
        arcs = order[kept[np.argsort(heads[kept], kind="stable")]]
        return order[firsts[survives]], arcs, np.bincount(heads)[survives]
