"""The one way to cut an aligned pair into tuples: the smallest units that keep both sides in order.

A source word without links is a tuple with an empty target. A target word without links joins a neighbour,
by the entropy criterion of de Gispert and Mariño (2006).

A tuple is spelled as one word, which any language model can take: `il|treno||the|train`. No word holds a bar.
"""

from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import distinct_rows, ranges, row_numbers, side_by_side
from cslm.arrays.spans import offsets_of
from cslm.arrays.strings import Strings
from cslm.text.selections import as_strings, spans_of
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, START
from rescoring.lexicon import Bitext
from rescoring.nbest.lists import TUPLE_MIDDLE, best_rows
from rescoring.translation.alignment.links import Links

_SPACE, _BAR = b" |"


class Segmentation(NamedTuple):
    """Pair p has the tuples from `offsets[p]` to the next. A pair without links has none."""

    offsets: np.ndarray
    sources: Text
    targets: Text


def segmented(bitext: Bitext, links: Links, tags: Text) -> Segmentation:
    """Cut each pair of the bitext into tuples.

    `links` must be sorted by source. `tags` has one for each target word, and places the unaligned ones.
    """
    source, target = bitext.source, bitext.target
    source_starts, source_ends, target_starts, target_ends = _linked_blocks(*links.places(bitext))
    pair_of_word = row_numbers(source.offsets)
    pairs = pair_of_word[source_starts]
    target_starts, target_ends = _with_unaligned_words(target_starts, target_ends, pairs, target, tags)

    is_start = (np.diff(links.offsets) > 0)[pair_of_word]
    is_start[ranges(source_starts + 1, source_ends - source_starts - 1)] = False
    starts = np.flatnonzero(is_start)
    blocks, lengths = np.searchsorted(starts, source_starts), np.ones(len(starts), np.int64)
    firsts, widths = np.zeros((2, len(starts)), np.int64)
    lengths[blocks] = source_ends - source_starts
    firsts[blocks], widths[blocks] = target_starts, target_ends - target_starts
    offsets = offsets_of(np.bincount(pair_of_word[starts], minlength=len(bitext)))
    return Segmentation(offsets, spans_of(source, starts, lengths), spans_of(target, firsts, widths))


def _linked_blocks(sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
    """The smallest runs of links that no link crosses: their starts and ends on each side."""
    highest, lowest = np.maximum.accumulate(targets), np.minimum.accumulate(targets[::-1])[::-1]
    is_cut = np.ones(len(sources) + 1, bool)
    is_cut[1:-1] = (sources[:-1] < sources[1:]) & (highest[:-1] < lowest[1:])
    firsts, lasts = is_cut[:-1], is_cut[1:]
    return sources[firsts], sources[lasts] + 1, lowest[firsts], highest[lasts] + 1


def _with_unaligned_words(
    starts: np.ndarray, ends: np.ndarray, pairs: np.ndarray, words: Text, tags: Text
) -> tuple[np.ndarray, np.ndarray]:
    """The blocks' targets, widened to cover their sentences. Each gap is cut where its words lean most."""
    inner = np.flatnonzero(pairs[:-1] == pairs[1:])
    choices = starts[inner + 1] - ends[inner] + 1
    places = ranges(ends[inner], choices)
    # Whole numbers, so that a sum over the text is exact and ties stay ties.
    leanings = offsets_of(np.rint(1e6 * leaning_back(words, tags)).astype(np.int64))
    cuts = places[best_rows(leanings[places], offsets_of(choices))] if len(inner) else places
    starts, ends = words.offsets[pairs], words.offsets[pairs + 1]
    ends[inner] = starts[inner + 1] = cuts
    return starts, ends


def leaning_back(words: Text, tags: Text) -> np.ndarray:
    """For each word, how much more it belongs with the word before than with the word after.

    Two words are the more of a unit, the more varied the tags are that border on them.
    """
    before, after = _neighbours(words)
    tag_before, tag_after = _neighbours(tags)
    return _entropies(before, words.tokens, tag_after) - _entropies(words.tokens, after, tag_before)


def _neighbours(text: Text) -> tuple[np.ndarray, np.ndarray]:
    before, after = np.roll(text.tokens, 1), np.roll(text.tokens, -1)
    before[text.offsets[:-1]], after[text.offsets[1:] - 1] = START, END
    return before, after


def _entropies(firsts: np.ndarray, seconds: np.ndarray, tags: np.ndarray) -> np.ndarray:
    """At each place, the entropy of the tags that are seen with its two words."""
    _, bigrams = distinct_rows(np.column_stack([firsts, seconds]))
    _, events = distinct_rows(np.column_stack([firsts, seconds, tags]))
    totals = np.bincount(bigrams)
    surprises = np.log(totals[bigrams] / np.bincount(events)[events])
    return (np.bincount(bigrams, surprises) / totals)[bigrams]


def tuple_words(sources: Text, targets: Text) -> Text:
    """For each source and target phrase, a sentence of one tuple, or of none where the source is empty."""
    middles = Strings.of(["", TUPLE_MIDDLE]).take((sources.lengths > 0).astype(int))
    words = side_by_side(as_strings(sources), middles, as_strings(targets))
    words.data[words.data == _SPACE] = _BAR
    return Text.of(words)
