"""Merges sorted runs into the counts of the whole text, from the lowest order up.

A piece's n-grams are in the same sequence as the whole text's. So a run is still sorted once its contexts are
numbered as in the merged order below, and a range of keys is a slice of each run.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cslm.backoff.estimation.counts import Counts, extend, grouped, new_counts, split_keys
from cslm.backoff.estimation.runs import CountedText, Runs
from cslm.backoff.estimation.workspace import Workspace
from cslm.disk.columns import Column
from cslm.errors import InputError

_MOST_NGRAMS = 2**31 - 1


class _Numbering(NamedTuple):
    """Where the n-grams of one order's runs are in the merged order."""

    numbers: Column
    bounds: list[int]


class _KeyedRuns(NamedTuple):
    """Runs whose contexts and suffixes are places in the merged order below."""

    keys: Column  # context * size + word
    suffixes: Column
    occurrences: Column
    bounds: list[int]


def merged_orders(text: CountedText, space: Workspace) -> Iterator[Counts[Column]]:
    """The counts of each order from 1. This uses up `text.runs`, which frees their files."""
    size = len(text.occurrences)
    roots, unigrams = np.zeros(size, np.int32), new_counts(space)
    extend(unigrams, Counts(roots, np.arange(size), roots, text.occurrences))
    yield unigrams
    numbering = None
    while text.runs:
        runs = _keyed(text.runs.pop(0), numbering, size, space)
        numbering = _Numbering(space.column(np.int32), runs.bounds) if text.runs else None
        yield _merged(runs, numbering, size, space)


def _keyed(runs: Runs, below: _Numbering | None, size: int, space: Workspace) -> _KeyedRuns:
    """Renumber the runs as in the merged order `below`. That is None for 2-grams: word ids need no change."""

    def renumbered(run: int) -> tuple[np.ndarray, np.ndarray]:
        rows = slice(*runs.bounds[run : run + 2])
        contexts, suffixes = runs.counts.contexts[rows], runs.counts.suffixes[rows]
        if below:
            numbers = below.numbers[slice(*below.bounds[run : run + 2])]
            contexts, suffixes = numbers.take(contexts), numbers.take(suffixes)
        return contexts.astype(np.int64) * size + runs.counts.words[rows], suffixes

    keyed = _KeyedRuns(space.column(np.int64), space.column(np.int32), runs.counts.occurrences, runs.bounds)
    for keys, suffixes in space.map(renumbered, range(len(runs.bounds) - 1)):
        keyed.keys.append(keys)
        keyed.suffixes.append(suffixes)
    return keyed


def _merged(runs: _KeyedRuns, numbering: _Numbering | None, size: int, space: Workspace) -> Counts[Column]:
    """The distinct n-grams of the runs. Their places go to `numbering`, unless this is the highest order."""
    merged, ranges = new_counts(space), list(pairwise(_cuts(runs, space)))
    results = space.map(partial(_merged_range, runs, size, numbering is not None), ranges)
    for (starts, stops), (counts, numbers) in zip(ranges, results, strict=True):
        done = len(merged.words)
        if done + len(counts.words) > _MOST_NGRAMS:
            raise InputError(f"the text has over {_MOST_NGRAMS:,} n-grams of one order; give a lower order=")
        extend(merged, counts)
        if numbering:
            parts = np.split(numbers + done, np.cumsum(stops - starts)[:-1])
            for start, part in zip(starts.tolist(), parts, strict=True):
                numbering.numbers.write(start, part)
    return merged


def _cuts(runs: _KeyedRuns, space: Workspace) -> np.ndarray:
    """[ranges + 1, runs]: where each range of keys starts in each run. No range holds over two blocks."""
    each_run = [slice(*bounds) for bounds in pairwise(runs.bounds)]
    step = max(1, space.block // len(each_run))
    samples = np.concatenate([runs.keys[rows][step // 2 :: step].copy() for rows in each_run])
    samples.sort()
    per_range = space.block // step
    limits = np.concatenate([[0], samples[per_range::per_range], [np.iinfo(np.int64).max]])
    return np.column_stack([rows.start + runs.keys[rows].searchsorted(limits) for rows in each_run])


def _merged_range(
    runs: _KeyedRuns, size: int, needs_numbers: bool, cuts: tuple[np.ndarray, np.ndarray]
) -> tuple[Counts[np.ndarray], np.ndarray]:
    """The distinct n-grams between two cuts, and which of them each of the runs' n-grams is."""
    slices = list(map(slice, cuts[0].tolist(), cuts[1].tolist()))

    def gathered(column: Column) -> np.ndarray:
        return np.concatenate([column[rows] for rows in slices])

    groups = grouped(gathered(runs.keys))
    suffixes = gathered(runs.suffixes)[groups.places[groups.starts]]
    sums = gathered(runs.occurrences)[groups.places].cumsum(dtype=np.int64)
    occurrences = np.diff(sums[groups.starts + groups.sizes - 1], prepend=0)
    counts = Counts(*split_keys(groups.keys, size), suffixes, occurrences)
    return counts, groups.numbers() if needs_numbers else np.empty(0, np.int32)
