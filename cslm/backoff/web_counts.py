"""A back-off model from Web 1T's n-gram counts (Bertoldi et al. 2007, section 3.2).

The collection lacks the rare n-grams that Kneser-Ney needs. So those that suit a task are spelled out as a
text, and the model is estimated from that. Files are streamed: memory grows only with what is kept.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import distinct_rows
from cslm.arrays.spans import offsets_of, word_spans
from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.disk.stream import LONGEST_LINE, Stream
from cslm.errors import InputError
from cslm.text.ngrams import padded_tokens
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, START, UNKNOWN, Vocabulary

_SEPARATOR = "..."

_BLOCK = LONGEST_LINE  # bytes; each block's distinct words are looked up, so large ones pay
_MARKERS = {"<S>": "<s>", "</S>": "</s>", "<UNK>": "<unk>"}
_POWERS_OF_TEN = 10 ** np.arange(1, 19)
_LARGEST_COUNT = 1e16


class WebNGrams(NamedTuple):
    """The n-grams of the collection that suit a task, with their counts."""

    vocabulary: Vocabulary
    ngrams: np.ndarray  # int32 [n-grams, order], each once
    counts: np.ndarray  # int64
    lines: int  # that were read


def count_files(paths: Sequence[FilePath], order: int) -> list[Path]:
    """The files of counts that `paths` name. A folder stands for the collection's files of `order`."""
    files: list[Path] = []
    for path in map(Path, paths):
        found = sorted(path.rglob(f"{order}gm-*")) if path.is_dir() else [path]
        if not found:
            orders = sorted({name[0] for file in path.rglob("?gm-*") if (name := file.name)[0].isdigit()})
            remedy = "name the collection's folder, or its files"
            if orders:
                remedy = f"give order={' or '.join(orders)}"
            raise InputError(f"{path}: has no file like {order}gm-0000.gz; {remedy}")
        files += found
    return files


def select(files: Sequence[Path], text: Text, order: int, share: float, lowercase: bool) -> WebNGrams:
    """The n-grams whose words are all in a text, and enough of whose bigrams are too.

    Args:
        files: Each line has an n-gram and its count.
        text: A sample of the task's language.
        order: That of the n-grams in the files.
        share: The least share of an n-gram's bigrams that the text must have.
        lowercase: Whether to compare and keep the words in lower case.
    """
    text = (text.respelled(str.lower) if lowercase else text).compacted()
    vocabulary, (tokens, starts) = text.vocabulary, padded_tokens(text, 2)
    bigrams = np.unique(tokens[starts].astype(np.int64) * len(vocabulary) + tokens[starts + 1])
    kept, kept_counts, lines = [np.empty((0, order), np.int32)], [np.empty(0, np.int64)], 0
    for words, counts in (block for file in files for block in _blocks(file, order)):
        spellings, numbers = words.distinct()
        folded = [_MARKERS.get(word) or (word.lower() if lowercase else word) for word in spellings]
        ngrams = vocabulary.ids(folded)[numbers].reshape(-1, order)
        rows = np.flatnonzero(_is_possible(ngrams))
        keys = ngrams[rows, :-1].astype(np.int64) * len(vocabulary) + ngrams[rows, 1:]
        seen = bigrams[np.searchsorted(bigrams, keys).clip(max=len(bigrams) - 1)] == keys
        rows = rows[seen.mean(axis=1) >= share - 1e-9]
        kept.append(ngrams[rows])
        kept_counts.append(counts[rows])
        lines += len(counts)
    ngrams = np.concatenate(kept)
    firsts, numbers = distinct_rows(ngrams)  # folding case makes equal ones
    sums = np.zeros(len(firsts), np.int64)
    np.add.at(sums, numbers, np.concatenate(kept_counts))
    return WebNGrams(vocabulary, ngrams[firsts], sums, lines)


def repeated_by_count(kept: WebNGrams) -> Text:
    """A text with each `kept` n-gram floor(log10 count) times, and a separator word after each.

    Only <S> and </S> cut it into sentences.
    """
    is_taken = _SEPARATOR in kept.vocabulary  # a real word must not get the separator's probability
    vocabulary = Vocabulary([*kept.vocabulary.words, f"<{_SEPARATOR}>" if is_taken else _SEPARATOR])
    repeats = np.searchsorted(_POWERS_OF_TEN, kept.counts, side="right")
    rows = np.repeat(kept.ngrams, repeats, axis=0)
    tokens = np.insert(rows, rows.shape[1], len(vocabulary) - 1, axis=1).ravel()
    is_word = (tokens != START) & (tokens != END)
    offsets = offsets_of(is_word)
    cuts = np.unique([0, *offsets[:-1][~is_word], offsets[-1]])
    return Text(vocabulary, tokens[is_word], cuts).compacted()


def _is_possible(ngrams: np.ndarray) -> np.ndarray:
    is_misplaced = (ngrams[:, 1:] == START).any(axis=1) | (ngrams[:, :-1] == END).any(axis=1)
    return (ngrams != UNKNOWN).all(axis=1) & ~is_misplaced


def _blocks(path: Path, order: int) -> Iterator[tuple[Strings, np.ndarray]]:
    """The words and counts of some lines at a time."""
    stream = Stream(path, _BLOCK)
    if not stream.head:
        raise stream.error(None, "the file is empty; check the step that wrote it")
    for first_line, run in stream.runs():
        lines = Strings.lines_of(bytearray(run), path)
        starts, ends, offsets = word_spans(lines.data, lines.starts, lines.ends)
        sizes = np.diff(offsets)
        lasts = offsets[1:][sizes > 0] - 1
        counts = Strings(lines.data, starts[lasts], ends[lasts]).numbers()
        is_count = (counts == counts.clip(0, _LARGEST_COUNT).round()) & (sizes[sizes > 0] == order + 1)
        if len(malformed := np.flatnonzero(sizes)[~is_count]):
            raise stream.error(first_line + malformed[0], f"is not {order} words and a count; check order=")
        yield Strings(lines.data, np.delete(starts, lasts), np.delete(ends, lasts)), counts.astype(np.int64)
