"""The stack search (Koehn 2004): expand, score in one batch, recombine and prune.

Stack n holds the hypotheses that cover n columns. All the sentences of a window fill theirs together, so
that a model gets large batches. A sentence costs its length, times the stack size, times the options within
the distortion limit.
"""

from typing import NamedTuple

import numpy as np

from cslm.arrays.spans import offsets_of
from rescoring.translation.search.candidates import Candidates
from rescoring.translation.search.guides import GuideTable
from rescoring.translation.search.moves import PLACE, SENTENCE, Nodes, advance_places, choose_arcs
from rescoring.translation.search.recombination import recombined
from rescoring.translation.search.space import search_space
from rescoring.translation.search.translation_options import TranslationOptions
from rescoring.translation.system import System

# So many arcs for each place in a stack are scored in full. Choosing them needs more room where it must
# guess at a model's score, for lack of a guide.
_BREADTH, _GUESSING_BREADTH = 4, 16

_Contexts = dict[str, np.ndarray]  # each language model's, for some nodes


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


def search(options: TranslationOptions, system: System) -> SearchGraph:
    """Fill every stack of the options' sentences, and return the graph of all that survived pruning."""
    stacks = _Stacks(options, system)
    steps = [stacks.fill(covered) for covered in range(1, options.lengths.max() + 1)]
    counts, arcs = zip(*steps, strict=True)
    offsets = offsets_of(np.concatenate([np.zeros(len(options.lengths), np.int64), *counts]))
    goals = stacks.nodes.stacks[options.lengths, np.arange(len(options.lengths))]
    tails, chosen, scores = map(np.concatenate, zip(*arcs, strict=True))
    return SearchGraph(offsets, tails, chosen, scores, goals)


class _Stacks:
    def __init__(self, options: TranslationOptions, system: System) -> None:
        self._system, self._lengths, self._space = system, options.lengths, search_space(options, system)
        sentences = len(options.lengths)
        models = {name: model for name, model in system.models.items() if system.weight(name)}
        room = sentences + options.lengths.sum() * system.limits.stack
        self.nodes = Nodes(
            np.empty((options.lengths.max() + 1, sentences + 1), np.int64),
            np.zeros((room, len(PLACE)), np.int64),
            np.zeros(room),
        )
        self.nodes.stacks[0], self.nodes.places[:sentences, SENTENCE] = range(sentences + 1), range(sentences)
        self._continuations = {name: each.continuation(options.texts[name]) for name, each in models.items()}
        self._contexts = {name: model.first_contexts(room) for name, model in models.items()}
        most_options = int(np.diff(self._space.spans).max())
        self._tables = {
            name: GuideTable.of(model.guide, system.weight(name), options.texts[name], room, most_options)
            for name, model in models.items()
            if model.guide
        }
        self._breadth = breadth(system)
        self._candidates = Candidates.empty((sentences + 1) * self._breadth + most_options)

    def fill(self, covered: int) -> tuple[np.ndarray, _Arcs]:
        """Make the next stack. Returns how many arcs reach each of its nodes, and those arcs."""
        tails, options = self._promising(covered)
        places = self.nodes.places.take(tails, axis=0)
        gains, futures = advance_places(self._space, places, options)
        sentences, scores = places[:, SENTENCE], self.nodes.scores[tails] + gains
        is_last, contexts = self._lengths[sentences] == covered, {}
        for name, continued in self._continuations.items():
            log_probs, contexts[name] = continued(self._contexts[name][tails], options, is_last)
            scores += self._system.weight(name) * log_probs

        states = np.column_stack([places, *contexts.values()])
        states[is_last] = 0  # a sentence has one goal
        bounds = np.searchsorted(sentences, np.arange(len(self._lengths) + 1))
        arcs, offsets = recombined(states, scores + futures, bounds, self._system.limits.stack)
        leaders = arcs[offsets[:-1]]
        kept_contexts = {name: after[leaders] for name, after in contexts.items()}
        self._add_stack(covered, places[leaders], scores[leaders], kept_contexts)
        return np.diff(offsets), _Arcs(tails[arcs], options[arcs], scores[arcs])

    def _add_stack(self, covered: int, places: np.ndarray, scores: np.ndarray, contexts: _Contexts) -> None:
        first = self.nodes.stacks[covered - 1, -1]
        new = slice(first, first + len(places))
        sizes = np.bincount(places[:, SENTENCE], minlength=len(self._lengths))
        self.nodes.stacks[covered] = first + offsets_of(sizes)
        self.nodes.places[new], self.nodes.scores[new] = places, scores
        for name, own in contexts.items():
            self._contexts[name][new] = own
        for name, table in self._tables.items():
            table.states[new] = self._system.models[name].guide_contexts(contexts[name])

    def _promising(self, covered: int) -> tuple[np.ndarray, np.ndarray]:
        """The tails and options of the arcs with the highest priority into the stack."""
        arcs, tables = self._candidates, tuple(self._tables.values()) or None
        count = choose_arcs(self._space, self.nodes, tables, covered, self._breadth, arcs)
        return arcs.tails[:count], arcs.options[:count]
