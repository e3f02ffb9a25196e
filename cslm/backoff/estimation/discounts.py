"""The discounts of modified Kneser-Ney, from how many n-grams have each small count."""

from collections.abc import Iterator, Sequence

import numpy as np

from cslm.backoff.estimation.counts import Counts
from cslm.backoff.estimation.workspace import Workspace
from cslm.disk.columns import Column

# For counts of 0, 1, 2 and more: lmplz's --discount_fallback.
FIXED_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])


def estimated_discounts(
    orders: Sequence[Counts[Column]], counts: Sequence[Column], first_places: np.ndarray, space: Workspace
) -> list[np.ndarray | None]:
    """For each order, what is taken from adjusted `counts` of 0, 1, 2 and more, if the text can tell.

    lmplz tallies one n-gram of each order, the last when sorted from the right, by its occurrences
    rather than its adjusted count. Doing the same keeps the two models equal on small texts too.
    """
    tallies = [_counts_of_counts(column, space) for column in counts]
    for depth, last in enumerate(_last_ngrams(orders[:-1], first_places, space)):
        tallies[depth][min(counts[depth].item(last), 5)] -= 1
        tallies[depth][min(orders[depth].occurrences.item(last), 5)] += 1
    return list(map(_closed_form, tallies))


def _counts_of_counts(counts: Column, space: Workspace) -> np.ndarray:
    """How many n-grams have a count of 0, 1, 2, 3, 4 and more."""
    tally = np.zeros(6, np.int64)
    for rows in space.blocks(len(counts)):
        tally += np.bincount(np.minimum(counts[rows], 5), minlength=6)
    return tally


def _last_ngrams(
    orders: Sequence[Counts[Column]], first_places: np.ndarray, space: Workspace
) -> Iterator[int]:
    """Each order's last n-gram from the right, with words in order of appearance, as far back as <s>."""
    last = 0
    for depth, ngrams in enumerate(orders):
        if depth:
            blocks = space.blocks(len(ngrams.words))
            found = [block.start + np.flatnonzero(ngrams.suffixes[block] == last) for block in blocks]
            rows = np.concatenate([np.empty(0, np.int64), *found])
        else:
            rows = np.flatnonzero(ngrams.occurrences[:])
        if not len(rows):
            return
        first_words = rows
        for shorter in orders[depth:0:-1]:
            first_words = shorter.contexts.take(first_words)
        yield (last := int(rows[first_places[first_words].argmax()]))


def _closed_form(tally: np.ndarray) -> np.ndarray | None:
    """Chen and Goodman's equation 26, or None where it is undefined or frees no probability."""
    if not tally[1:4].all():
        return None
    # In single precision, as lmplz has it: a discount near 0 magnifies any difference in rounding.
    count, tally = np.arange(1, 4, dtype=np.float32), tally.astype(np.float32)
    singleton_share = tally[1] / (tally[1] + 2 * tally[2])
    discounts = count - (count + 1) * singleton_share * tally[2:5] / tally[1:4]
    return np.append(0.0, discounts) if np.all(discounts > 0) else None
