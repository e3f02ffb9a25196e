"""HMM word alignment (Vogel, Ney and Tillmann 1996), started from Model 1.

The two directions are trained to agree (Liang, Taskar and Klein 2006): a link counts as much as the product
of its two posteriors, so that a rare word cannot collect its neighbours. Nothing is drawn at random.
An iteration costs the square of one length times the other, for each pair and direction.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, kernel
from cslm.arrays.ragged import places_in_rows, ranges, row_numbers
from cslm.arrays.spans import cut_by_budget, offsets_of
from cslm.runtime.threads import in_order
from cslm.text.sentences import Text
from rescoring.lexicon import Bitext, Lexicon, TranslationTable
from rescoring.lexicon.table import LEAST_PROBABILITY, with_null
from rescoring.nbest.lists import best_rows
from rescoring.translation.alignment.links import Links

_ITERATIONS = 5
NULL_PROBABILITY = 0.2
_CELLS_AT_ONCE = 1 << 19
_PRIOR_JUMPS, _PRIOR_COUNT = 1.0, 1e-9


class _Direction(NamedTuple):
    table: TranslationTable
    jumps: np.ndarray  # [2, distances]: weights for a first link and for later ones; the middle is 0 words


class _Cells(NamedTuple):
    """Each predicted word has a row of cells: one for the empty word, and one for each word that is given."""

    offsets: np.ndarray  # of the rows
    entries: np.ndarray  # in the table
    posteriors: np.ndarray
    jump_counts: np.ndarray


class _Matrices(NamedTuple):
    """A matrix [predicted words, 1 + given words] for each pair, one after another."""

    cells: np.ndarray
    heights: np.ndarray
    widths: np.ndarray


def align(bitext: Bitext, model1: Lexicon, threads: int | None) -> tuple[Links, Links]:
    """Train both directions on the bitext, from the tables of `model1`, and align it.

    Returns:
        The direct alignment, in which each target word has at most one link, and the inverse.
    """
    longest = max(bitext.source.lengths.max(), bitext.target.lengths.max())
    direct, inverse = (
        _Direction(table._replace(probs=table.probs.copy()), np.ones((2, 2 * longest + 1)))
        for table in (model1.direct, model1.inverse)
    )
    sizes = offsets_of(bitext.source.lengths * bitext.target.lengths)
    batches = [bitext.part(pairs) for pairs in cut_by_budget(sizes, _CELLS_AT_ONCE)]

    def both(batch: Bitext) -> tuple[_Cells, _Cells]:
        return _cells_of(direct, batch.target, batch.source), _cells_of(inverse, batch.source, batch.target)

    def best_links(batch: Bitext) -> tuple[Links, Links]:
        forward, backward = both(batch)
        offsets, targets, sources = _likeliest(backward, batch.source)
        return _likeliest(forward, batch.target), Links(offsets, sources, targets)

    for _ in range(_ITERATIONS):
        _estimate((direct, inverse), in_order(lambda batch: _agreed(*both(batch), batch), batches, threads))
    forwards, backwards = zip(*in_order(best_links, batches, threads), strict=True)
    return Links.join(forwards), Links.join(backwards)


def _cells_of(direction: _Direction, predicted: Text, given: Text) -> _Cells:
    """The E-step of one direction, for a batch of pairs."""
    given, pairs = with_null(given), row_numbers(predicted.offsets)
    widths = given.lengths[pairs]
    givens = given.tokens[ranges(given.offsets[pairs], widths)]
    entries = direction.table.entries(np.repeat(predicted.tokens, widths), givens)
    posteriors = np.maximum(direction.table.probs[entries], LEAST_PROBABILITY, dtype=np.float64)
    counts = _to_posteriors(_Matrices(posteriors, predicted.lengths, given.lengths), direction.jumps)
    return _Cells(offsets_of(widths), entries, posteriors, counts)


def _agreed(direct: _Cells, inverse: _Cells, batch: Bitext) -> tuple[_Cells, _Cells]:
    """Replace each link's two posteriors by their product."""
    pairs = row_numbers(batch.target.offsets)
    widths = batch.source.lengths[pairs]
    cells = ranges(direct.offsets[:-1] + 1, widths)
    columns = np.repeat(places_in_rows(batch.target.offsets) + 1, widths)
    mirrored = inverse.offsets[ranges(batch.source.offsets[pairs], widths)] + columns
    products = direct.posteriors[cells] * inverse.posteriors[mirrored]
    direct.posteriors[cells] = inverse.posteriors[mirrored] = products
    return direct, inverse


def _estimate(directions: tuple[_Direction, _Direction], batches: Iterator[tuple[_Cells, _Cells]]) -> None:
    """The M-step: set both directions' tables and jumps from the expected counts of all batches."""
    counts = [np.full(len(direction.table.probs), _PRIOR_COUNT) for direction in directions]
    jumps = [np.full(direction.jumps.shape, _PRIOR_JUMPS) for direction in directions]
    for batch in batches:
        for side, cells in enumerate(batch):
            np.add.at(counts[side], cells.entries, cells.posteriors)
            jumps[side] += cells.jump_counts
    for side, direction in enumerate(directions):
        direction.table.estimate(counts[side])
        direction.jumps[:] = jumps[side]


def _likeliest(cells: _Cells, predicted: Text) -> Links:
    """From each predicted word, as the target, to its likeliest given word unless that is the empty one."""
    givens = best_rows(cells.posteriors, cells.offsets) - cells.offsets[:-1] - 1
    linked = givens >= 0
    words = places_in_rows(predicted.offsets)[linked].astype(np.int32)
    return Links(offsets_of(linked)[predicted.offsets], givens[linked].astype(np.int32), words)


@helper
def _transitions(jumps: np.ndarray, places: int) -> np.ndarray:
    """[from, to]: the probability of each jump. Place 0 is before the first word, and no jump leads there."""
    transitions = np.zeros((places, places))
    for origin in range(places):
        total = 0.0
        for place in range(1, places):
            transitions[origin, place] = jumps[min(origin, 1), jumps.shape[1] // 2 + place - origin]
            total += transitions[origin, place]
        for place in range(1, places):
            transitions[origin, place] *= (1 - NULL_PROBABILITY) / total
    return transitions


@helper
def _forward(emissions: np.ndarray, transitions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[words + 1, places]: where the last link leads before each word; and each word's probability."""
    words, places = emissions.shape
    forward, scales = np.zeros((words + 1, places)), np.zeros(words)
    forward[0, 0] = 1
    for word in range(words):
        for place in range(places):
            arriving = 0.0
            for origin in range(places):
                arriving += forward[word, origin] * transitions[origin, place]
            staying = forward[word, place] * NULL_PROBABILITY * emissions[word, 0]
            forward[word + 1, place] = arriving * emissions[word, place] + staying
            scales[word] += forward[word + 1, place]
        for place in range(places):
            forward[word + 1, place] /= scales[word]
    return forward, scales


@helper
def _backward(cells: np.ndarray, transitions: np.ndarray, jump_counts: np.ndarray) -> None:
    """Turn one pair's emissions into posteriors, and count its jumps."""
    forward, scales = _forward(cells, transitions)
    words, places = cells.shape
    backward, onward = np.ones(places), np.empty(places)
    for word in range(words - 1, -1, -1):
        staying = NULL_PROBABILITY * cells[word, 0] / scales[word]
        for place in range(places):
            onward[place] = backward[place] * cells[word, place] / scales[word]
            cells[word, place] = 0
        for origin in range(places):
            backward[origin] *= staying
            cells[word, 0] += forward[word, origin] * backward[origin]
            for place in range(1, places):
                step = transitions[origin, place] * onward[place]
                backward[origin] += step
                posterior = forward[word, origin] * step
                cells[word, place] += posterior
                jump_counts[min(origin, 1), jump_counts.shape[1] // 2 + place - origin] += posterior


@kernel
def _to_posteriors(emissions: _Matrices, jumps: np.ndarray) -> np.ndarray:
    """Overwrite every pair's emission probabilities with posteriors, and return the expected jump counts."""
    jump_counts, start = np.zeros(jumps.shape), 0
    for pair, width in enumerate(emissions.widths):
        end = start + emissions.heights[pair] * width
        _backward(emissions.cells[start:end].reshape(-1, width), _transitions(jumps, width), jump_counts)
        start = end
    return jump_counts
