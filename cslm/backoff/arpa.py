"""Back-off models from ARPA files, whose logs are to base 10.

The file streams through threads, which turn each line into its context's place in the order below, its word
and its values. Each order is then sorted by counting. The cost is linear, and the memory little more than
the table's.

Files are read as toolkits really write them:

- Spaces for tabs, blank lines, CRLF, a byte-order mark, a preamble, unsorted n-grams and an empty order are
  accepted.
- <UNK> is the unknown word, unless the 1-grams have <unk> too.
- An n-gram that is repeated with the same values counts once.
- A context that pruning has dropped is added, with its backed-off probability.
- -inf is read as -99, the format's zero. A log probability above 0 is read as 0 up to 1e-4.

A missing end, a wrong count, a malformed line, NaN, a larger positive log probability, a word that the
1-grams lack, and a file without <s> or </s> are refused.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import lean_kernel
from cslm.backoff.arpa_lines import LN_10, Entries, Lexicon, entries_of, line_at
from cslm.backoff.arpa_text import ArpaText, Piece
from cslm.backoff.building import Level, layout_of
from cslm.backoff.lookups import ABSENT, find_children
from cslm.backoff.table import BackoffTable
from cslm.backoff.trie import blocks_of
from cslm.disk.files import FilePath, read_blocks
from cslm.runtime.decisions import announce
from cslm.runtime.threads import in_order
from cslm.text.spelling import MARKERS
from cslm.text.vocabulary import END, START, UNKNOWN, Vocabulary

_LOG10_MISSING_UNKNOWN = -100.0  # as in KenLM
_CAPITAL_UNKNOWN = "<UNK>"
_BLOCK_BYTES = 1 << 20
_TRUSTED_COUNT = 1 << 26  # room for so many costs nothing until it is filled; a header may be wrong
_TYPES = np.int32, np.int32, np.float32, np.float32  # of a level's columns


class _Order(NamedTuple):
    """A `Level` that can be searched."""

    children: np.ndarray  # int32: where the n-grams of each context start, and where the last one's end
    words: np.ndarray
    log_probs: np.ndarray
    backoffs: np.ndarray  # empty in the highest order

    def contexts(self) -> np.ndarray:
        contexts = np.empty(len(self.words), np.int32)
        for block in blocks_of(0, len(self.children) - 1):  # since `repeat` copies its counts to int64
            ends = self.children[block.start : block.stop + 1]
            contexts[ends[0] : ends[-1]] = np.repeat(np.arange(block.start, block.stop), np.diff(ends))
        return contexts


class _Rows:
    """The n-grams of one `order` as the `file` lists them. The highest order keeps no back-off weights."""

    def __init__(self, file: ArpaText, order: int) -> None:
        self.count, room = 0, min(file.counts[order - 1], _TRUSTED_COUNT)
        self._columns = [np.empty(room, dtype) for dtype in _TYPES[: 3 + (order < len(file.counts))]]
        self._runs: list[tuple[int, int]] = []  # the first row and line of each run of adjacent lines

    def add(self, columns: list[np.ndarray], lines: np.ndarray) -> None:
        firsts = np.flatnonzero(np.diff(lines, prepend=-2) != 1)
        self._runs += zip((self.count + firsts).tolist(), lines[firsts].tolist(), strict=True)
        for number, values in enumerate(columns[: len(self._columns)]):
            if self.count + len(values) > len(column := self._columns[number]):
                self._columns[number] = np.empty(2 * (self.count + len(values)), column.dtype)
                self._columns[number][: self.count] = column[: self.count]
            self._columns[number][self.count :][: len(values)] = values
        self.count += len(lines)

    def line(self, row: int) -> int:
        first, line = self._runs[bisect_right(self._runs, row, key=lambda run: run[0]) - 1]
        return line + row - first

    def handed_over(self) -> list[np.ndarray]:
        """The columns, which are freed once the caller drops them."""
        return [
            self._columns.pop(0)[: self.count] if self._columns else np.empty(0, dtype) for dtype in _TYPES
        ]


def read_arpa(
    path: FilePath, blocks: Iterable[bytes] | None = None, threads: int | None = None
) -> BackoffTable:
    """The model in the ARPA file `path`. Give its `blocks` of bytes if it is open already, as a pipe is."""
    file = ArpaText(path, read_blocks(path, _BLOCK_BYTES) if blocks is None else blocks)
    vocabulary, lexicon, unigrams = _read_unigrams(file)
    orders = [unigrams]
    while len(orders) < len(file.counts):
        orders.append(_read_order(file, lexicon, orders, threads))
    file.finish()
    return BackoffTable(vocabulary, _handed_over(orders))


def _handed_over(orders: list[_Order]) -> Iterator[Level]:
    while orders:
        order = orders.pop(0)
        yield Level(order.contexts(), *order[1:])


def _check_count(file: ArpaText, heading_line: int, order: int, found: int) -> None:
    if found != file.counts[order - 1]:
        cause = f"{found} {order}-grams follow, but the header declares {file.counts[order - 1]}"
        raise file.error(heading_line, cause, "correct the header or write the model again")


def _repeat_error(file: ArpaText, line: int, earlier: int) -> Exception:
    """Two lines for one n-gram that differ are refused, since KenLM's trie would take either."""
    return file.error(
        line, f"repeats the n-gram of line {earlier + 1} with other values", "keep one of the two"
    )


def _read_unigrams(file: ArpaText) -> tuple[Vocabulary, Lexicon, _Order]:
    heading_line, spellings = file.heading_line, []
    listed: list[tuple[int, float, float]] = []
    for piece in file.section(1):
        entries = entries_of(file, piece, 1, None)
        spellings += [line_at(piece, start).split()[1].decode() for start in entries.starts.tolist()]
        listed += zip(
            entries.lines.tolist(), entries.log_probs.tolist(), entries.backoffs.tolist(), strict=True
        )
    _check_count(file, heading_line, 1, len(listed))
    if MARKERS[UNKNOWN] not in spellings:
        spellings = [MARKERS[UNKNOWN] if word == _CAPITAL_UNKNOWN else word for word in spellings]
    for marker in MARKERS[START], MARKERS[END]:
        if marker not in spellings:
            raise file.error(
                heading_line, f"the 1-grams lack {marker}", "estimate the model with sentence boundaries"
            )
    vocabulary = Vocabulary(spellings)
    ids = dict(zip(vocabulary.words, count(), strict=False))
    counted = _unigrams_that_count(file, [ids[word] for word in spellings], listed)
    if UNKNOWN in counted:
        ids.setdefault(_CAPITAL_UNKNOWN, UNKNOWN)  # KenLM takes either spelling anywhere
    else:
        del ids[MARKERS[UNKNOWN]]
        counted[UNKNOWN] = heading_line, LN_10 * _LOG10_MISSING_UNKNOWN, 0.0
    _, log_probs, backoffs = np.array([counted[word] for word in range(len(vocabulary))], np.float32).T
    children, words = np.array([0, len(vocabulary)], np.int32), np.arange(len(vocabulary), dtype=np.int32)
    return vocabulary, Lexicon.of(ids), _Order(children, words, log_probs, backoffs)


def _unigrams_that_count(
    file: ArpaText, ids: list[int], listed: list[tuple[int, float, float]]
) -> dict[int, tuple[int, float, float]]:
    """Each word's line and values. Of repeated markers, KenLM takes the first </s> and the last <unk>."""
    counted: dict[int, tuple[int, float, float]] = {}
    repeated = set()
    for word, entry in zip(ids, listed, strict=True):
        if counted.setdefault(word, entry)[1:] != entry[1:]:
            if word not in (UNKNOWN, END):
                raise _repeat_error(file, entry[0], counted[word][0])
            repeated.add(word)
        if word == UNKNOWN:
            counted[word] = entry
    for word in sorted(repeated):
        line = counted[word][0] + 1
        announce(f"{file.path}: lists {MARKERS[word]} more than once; line {line} counts, as in KenLM")
    return counted


def _read_order(file: ArpaText, lexicon: Lexicon, lower: list[_Order], threads: int | None) -> _Order:
    """The next order above those of `lower`, to which any context that pruning has dropped is added."""

    def located(piece: Piece) -> tuple[Entries, np.ndarray]:
        entries = entries_of(file, piece, order, lexicon)
        contexts = entries.ids[0]
        for below, words in zip(lower[1:], entries.ids[1:], strict=False):
            contexts = find_children(below.children, below.words, contexts, words)
        return entries, contexts

    order, heading_line, rows = len(lower) + 1, file.heading_line, _Rows(file, len(lower) + 1)
    unlisted = [np.empty((order - 1, 0), np.int32)]  # the words of contexts that are missing
    for entries, contexts in in_order(located, file.section(order), threads):
        rows.add([contexts, entries.ids[-1], entries.log_probs, entries.backoffs], entries.lines)
        unlisted.append(entries.ids[:-1, contexts == ABSENT])
    _check_count(file, heading_line, order, rows.count)
    layout_of(file.counts[:order])  # which refuses more n-grams than int32 can number
    columns = rows.handed_over()
    if (missing := np.hstack(unlisted)).size:
        places, inserted_before = _add_contexts(lower, missing)
        is_missing = columns[0] == ABSENT
        columns[0] += np.searchsorted(inserted_before, columns[0], "right")
        columns[0][is_missing] = places
    return _sorted(file, rows, columns, len(lower[-1].words), len(lower[0].words))


def _add_contexts(orders: list[_Order], ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List the n-grams `ids`, [the last of the `orders`, n-grams], and all their beginnings.

    Returns:
        Their places, and the old places of that order before which an n-gram has been inserted.
    """
    size, places, inserted_before = len(orders[0].words), ids[0], np.empty(0, np.int64)
    for depth, old in enumerate(orders[1:], 1):
        children = np.insert(old.children, inserted_before, old.children[inserted_before])
        keys = old._replace(children=children).contexts().astype(np.int64) * size + old.words
        wanted = places.astype(np.int64) * size + ids[depth]
        new = np.setdiff1d(wanted, keys)
        inserted_before = np.searchsorted(keys, new)
        children[1:] += np.bincount(new // size, minlength=len(children) - 1).cumsum()
        added = zip(old[1:], (new % size, np.nan, 0), strict=True)
        orders[depth] = _Order(
            children, *(np.insert(column, inserted_before, values) for column, values in added)
        )
        places = np.searchsorted(keys, wanted) + np.searchsorted(new, wanted)
    return places, inserted_before


def _sorted(file: ArpaText, rows: _Rows, columns: list[np.ndarray], contexts: int, words: int) -> _Order:
    """Sort the `columns` of the `rows`, and free them. There are so many `contexts` and `words`."""
    sequence = np.empty(0, np.int32)
    if not _words_ascend(*columns[:2]):
        sequence, _ = _sorted_rows(columns[1], words, sequence)
    sequence, children = _sorted_rows(columns.pop(0), contexts, sequence)
    order = _Order(children, *(_taken(columns.pop(0), sequence) for _ in range(len(columns))))
    is_repeat = np.zeros(len(sequence) + 1, bool)
    np.equal(order.words[1:], order.words[:-1], out=is_repeat[1:-1])
    is_repeat[children] = False
    if not len(repeats := np.flatnonzero(is_repeat)):
        return order
    for values in filter(len, order[2:]):
        if len(conflicts := repeats[values[repeats] != values[repeats - 1]]):
            raise _repeat_error(
                file, rows.line(sequence[conflicts[0]]), rows.line(sequence[conflicts[0] - 1])
            )
    children -= np.searchsorted(repeats, children)
    return _Order(children, *(np.delete(column, repeats) if len(column) else column for column in order[1:]))


def _words_ascend(contexts: np.ndarray, words: np.ndarray) -> bool:
    """Whether each context's words come in order: lmplz sorts by the last word, and others by the first."""
    falls = words[1:] < words[:-1]
    return not falls.any() or bool(np.all(contexts[1:] >= contexts[:-1] + falls))


def _taken(column: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`column[rows]` without a copy of `rows` in int64. An empty column stays so."""
    taken = np.empty_like(column)
    for block in blocks_of(0, len(column)):
        taken[block] = column.take(rows[block])
    return taken


def _sorted_rows(keys: np.ndarray, distinct: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A stable sort of the `rows`, or of all if it is empty, by `keys` below `distinct`; and their starts."""
    starts, result = np.zeros(distinct + 2, np.int32), np.empty(len(keys), np.int32)
    _sort_by_counting(keys, rows, starts, result)
    return result, starts[:-1]


@lean_kernel
def _sort_by_counting(keys: np.ndarray, rows: np.ndarray, starts: np.ndarray, result: np.ndarray) -> None:
    for key in keys:
        starts[key + 2] += 1
    for key in range(2, len(starts)):
        starts[key] += starts[key - 1]
    for place in range(len(keys)):  # this moves each start to the next key's, where it belongs
        row = rows[place] if len(rows) else place
        result[starts[keys[row] + 1]] = row
        starts[keys[row] + 1] += 1
