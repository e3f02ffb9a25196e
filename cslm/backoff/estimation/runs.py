"""Counts the n-grams in each piece of a text by itself, which gives sorted runs."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cslm.backoff.estimation.counts import Counts, extend, grouped, new_counts, split_keys
from cslm.backoff.estimation.workspace import Workspace
from cslm.disk.columns import Column
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, START, UNKNOWN


class Runs(NamedTuple):
    """One order's runs, end to end. Contexts and suffixes are places within the same piece's run below."""

    counts: Counts[Column]
    bounds: list[int]


class CountedText(NamedTuple):
    occurrences: np.ndarray  # of each word; 0 for <s>, which is never predicted
    first_places: np.ndarray  # where each word first is in the text, with the markers before all
    runs: list[Runs]  # for each order from 2


class _Piece(NamedTuple):
    """Tokens with <s> and </s>. A piece may end within a sentence, as a text may be one long line."""

    tokens: np.ndarray
    overlap: int  # the first so many are the end of the piece before, and serve only as context


def count_runs(texts: Iterable[Text], size: int, order: int, space: Workspace) -> CountedText:
    """Count the n-grams of `texts`, whose one vocabulary has this `size`, up to `order`."""
    occurrences, first_places = np.zeros(size, np.int64), np.full(size, np.iinfo(np.int64).max)
    runs = [Runs(new_counts(space, np.int32), [0]) for _ in range(1, order)]
    pieces, done = _pieces(texts, order - 1, space.block), 0
    for piece, counted in space.map(lambda piece: (piece, list(_count(piece, size, order))), pieces):
        tokens = piece.tokens[piece.overlap :]
        occurrences += np.bincount(tokens, minlength=size)
        np.minimum.at(first_places, tokens, np.arange(done, done + len(tokens)))
        done += len(tokens)
        for (columns, bounds), counts in zip(runs, counted, strict=True):
            extend(columns, counts)
            bounds.append(len(columns.words))
    occurrences[START] = 0
    first_places[[UNKNOWN, START, END]] = -3, -2, -1
    return CountedText(occurrences, first_places, runs)


def _pieces(texts: Iterable[Text], width: int, length: int) -> Iterator[_Piece]:
    """Pieces of `length` new tokens, after up to `width` old ones."""
    waiting, overlap = np.empty(0, np.int32), 0
    for text in texts:
        places = np.column_stack([text.offsets[:-1], text.offsets[1:]]).ravel()
        marked = np.insert(text.tokens, places, np.tile([START, END], len(text)))
        waiting = np.concatenate([waiting, marked], dtype=np.int32)
        while len(waiting) >= (end := overlap + length):
            yield _Piece(waiting[:end], overlap)
            overlap = min(width, end)
            waiting = waiting[end - overlap :]
    if len(waiting) > overlap:
        yield _Piece(waiting, overlap)


def _count(piece: _Piece, size: int, order: int) -> Iterator[Counts[np.ndarray]]:
    """The piece's n-grams of each order from 2. One that ends only in the overlap has no occurrences."""
    tokens, is_followed = piece.tokens, piece.tokens != END
    is_followed[-1] = False
    ends = np.arange(len(tokens))  # where the n-grams of the latest order end
    ending_at = tokens.copy()  # which n-gram ends at each of those places
    for _ in range(1, order):
        before = ends[is_followed[ends]]
        ends = before + 1
        groups = grouped(ending_at[before].astype(np.int64) * size + tokens[ends])
        suffixes = ending_at[ends[groups.places[groups.starts]]]
        ending_at[ends] = numbers = groups.numbers()
        occurrences = groups.sizes.astype(np.int32)
        np.subtract.at(occurrences, numbers[: ends.searchsorted(piece.overlap)], 1)
        yield Counts(*split_keys(groups.keys, size), suffixes, occurrences)
