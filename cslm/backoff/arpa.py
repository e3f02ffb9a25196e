"""Back-off models from ARPA files, whose logs are to base 10."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.strings import Strings
from cslm.backoff.arpa_text import ArpaText, Entries, Section, excerpt
from cslm.backoff.table import BackoffTable, Level
from cslm.disk.files import FilePath, read_blocks
from cslm.runtime.decisions import announce
from cslm.text.spelling import MARKERS
from cslm.text.vocabulary import END, START, UNKNOWN, Vocabulary

LN_10 = math.log(10)
_LOG10_MISSING_UNKNOWN = -100.0  # as in KenLM
_CAPITAL_UNKNOWN = "<UNK>"
_BATCH_LINES = 1 << 17


class _ListedNGrams(NamedTuple):
    """The n-grams of one order, in the file's sequence."""

    lines: np.ndarray
    ids: np.ndarray  # int32 [n-grams, order]
    log_probs: np.ndarray
    backoffs: np.ndarray

    @classmethod
    def of(cls, entries: Entries, ids: np.ndarray) -> Self:
        log_probs, backoffs = LN_10 * entries.log10_probs, LN_10 * entries.log10_backoffs
        return cls(entries.lines, ids, log_probs.astype(np.float32), backoffs.astype(np.float32))


def read_arpa(path: FilePath, blocks: Iterable[bytes] | None = None) -> BackoffTable:
    """The model in the ARPA file `path`. Give its `blocks` of bytes if it is open already, as a pipe is."""
    file = ArpaText(path, read_blocks(path) if blocks is None else blocks)
    vocabulary, orders = _read_orders(file)
    return BackoffTable(vocabulary, list(_sorted_levels(file, orders, len(vocabulary))))


def _read_orders(file: ArpaText) -> tuple[Vocabulary, list[_ListedNGrams]]:
    first, *others = file.sections
    [unigrams] = file.entries(first, batch_lines=len(first.lines) + 1)
    words = list(unigrams.words)
    if MARKERS[UNKNOWN] not in words:
        words = [MARKERS[UNKNOWN] if word == _CAPITAL_UNKNOWN else word for word in words]
    for marker in MARKERS[START], MARKERS[END]:
        if marker not in words:
            remedy = "estimate the model with sentence boundaries"
            raise file.error(first.lines.start - 1, f"the 1-grams lack {marker}", remedy)
    vocabulary = Vocabulary(words)
    ids = vocabulary.ids(words)
    higher = [_read_section(file, section, unigrams.words, ids) for section in others]
    return vocabulary, [_ListedNGrams.of(unigrams, ids[:, None]), *higher]


def _read_section(file: ArpaText, section: Section, known: Strings, known_ids: np.ndarray) -> _ListedNGrams:
    """The n-grams of `section`. `known` are the words of the 1-grams, and `known_ids` are their ids."""
    batches = []
    for entries in file.entries(section, batch_lines=max(_BATCH_LINES, len(known))):
        # With the 1-grams in front, numbering the words by first appearance looks them all up.
        starts = np.append(known.starts, entries.words.starts)
        ends = np.append(known.ends, entries.words.ends)
        distinct, numbers = Strings(known.data, starts, ends).distinct()
        ids = np.full(len(distinct), -1, np.int32)
        ids[numbers[: len(known)]] = known_ids
        unlisted = np.flatnonzero(ids < 0)
        for number, word in zip(unlisted, distinct.take(unlisted), strict=True):
            if word in (MARKERS[UNKNOWN], _CAPITAL_UNKNOWN) and UNKNOWN in known_ids:
                ids[number] = UNKNOWN  # KenLM takes either spelling anywhere
        ids = ids[numbers[len(known) :]]
        if len(unknown := np.flatnonzero(ids < 0)):
            [word] = entries.words.take(unknown[:1])
            line = entries.lines[unknown[0] // section.order]
            raise file.error(line, f"the word {excerpt(word)} is not among the 1-grams")
        batches.append(_ListedNGrams.of(entries, ids.reshape(-1, section.order)))
    return _ListedNGrams(*map(np.concatenate, zip(*batches, strict=True)))


def _sorted_levels(file: ArpaText, orders: list[_ListedNGrams], size: int) -> Iterator[Level]:
    """Each level holds the beginnings of all longer n-grams, as pruning may have dropped some of those."""
    # For each n-gram of this order or more, where its beginning is in the level at hand.
    places = np.concatenate([listed.ids[:, 0] for listed in orders])
    keys = np.arange(size)
    for depth, listed in enumerate(orders):
        if depth:
            words = np.concatenate([longer.ids[:, depth] for longer in orders[depth:]])
            keys, places = np.unique(places.astype(np.int64) * size + words, return_inverse=True)
        own, places = np.split(places, [len(listed.lines)])
        rows = _rows_that_count(file, listed, own)
        log_probs = np.full(len(keys), np.nan if depth else LN_10 * _LOG10_MISSING_UNKNOWN, np.float32)
        backoffs = np.zeros(len(keys), np.float32)
        log_probs[own[rows]], backoffs[own[rows]] = listed.log_probs[rows], listed.backoffs[rows]
        contexts, words = (part.astype(np.int32) for part in np.divmod(keys, size))
        yield Level(contexts, words, log_probs, backoffs)


def _rows_that_count(file: ArpaText, listed: _ListedNGrams, places: np.ndarray) -> np.ndarray | slice:
    """One row of `listed` for each distinct n-gram. Rows with the same `places` are the same n-gram.

    Two that differ are refused, since KenLM's trie would take either. The exception is a second 1-gram for
    </s> or <unk>, which some recipes add: KenLM takes the first </s>, and the last <unk>.
    """
    if np.bincount(places).max(initial=0) <= 1:
        return slice(None)
    _, rows, groups = np.unique(places, return_index=True, return_inverse=True)
    is_marker = np.isin(places, (UNKNOWN, END)) & (listed.ids.shape[1] == 1)
    for row in np.flatnonzero(is_marker & (places == UNKNOWN)):
        rows[groups[row]] = row
    counted = rows[groups]
    differs = (listed.log_probs != listed.log_probs[counted]) | (listed.backoffs != listed.backoffs[counted])
    if len(conflicts := np.flatnonzero(differs & ~is_marker)):
        cause = f"repeats the n-gram of line {listed.lines[counted[conflicts[0]]] + 1} with other values"
        raise file.error(listed.lines[conflicts[0]], cause, "keep one of the two")
    for row in np.unique(counted[differs]):
        marker, line = MARKERS[places[row]], listed.lines[row] + 1
        announce(f"{file.path}: lists {marker} more than once; line {line} counts, as in KenLM")
    return rows
