"""fairseq-generate's output, with its log lines. Scores are in base 2, as since version 0.10."""

import math
import re
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.ragged import ranges, row_numbers
from cslm.arrays.spans import offsets_of, word_spans
from cslm.arrays.strings import Strings
from cslm.errors import InputError
from cslm.runtime.plurals import counted
from rescoring.nbest import lists
from rescoring.nbest.formats.base import SAMPLE_LINES, ArrayFormat, ListSource
from rescoring.nbest.formats.windows import LineWindow, ScatteredLinesError, cut_windows
from rescoring.nbest.lists import LARGEST_VALUE, LONGEST_LIST, WORD_PENALTY, NBest, NumberedWindows
from rescoring.nbest.sentences import SCORE_LABEL, finite

_KINDS = b"SHDPT"
_HYPOTHESIS, _DETOKENISED, _PARTS, _REFERENCE = _KINDS[1:]


class Fairseq(ArrayFormat):
    counts_from_zero = True  # and it skips inputs that are too long
    text_kind = _DETOKENISED  # the lines that give the texts; a file without any has them in its H lines

    def recognises(self, source: ListSource) -> bool:
        return bool(re.search(rb"\nH-\d+\t", b"\n" + source.head))

    def first_totals(self, lines: bytes) -> list[tuple[bytes, bytes]]:
        return re.findall(rb"^H-(\d+)\t(\S+)", lines, re.MULTILINE)[:SAMPLE_LINES]

    def windows(self, source: ListSource) -> NumberedWindows:
        seen: set[str] = set()
        windows = cut_windows(source.stream, source.window_bytes, lambda buffer: buffer.rfind(b"\nS-") + 1)
        for number, lines in enumerate(map(_Lines.of, windows)):
            _check(lines, seen)
            seen.update(lines.ids)
            if lines.ids and source.wanted(number):
                yield number, _lists(lines, self.text_kind)
        if not seen:
            raise source.error("holds no fairseq list; check the step that wrote it, and format=")


class FairseqTokens(Fairseq):
    text_kind = _HYPOTHESIS

    def recognises(self, source: ListSource) -> bool:
        return source.earlier_format == self.name and super().recognises(source)


class _Lines(NamedTuple):
    """The lines with a label such as H-7, sorted by sentence. Sentences are numbered as they first come."""

    window: LineWindow
    words: Strings  # of the whole window
    firsts: np.ndarray  # the index of each line's label among the words
    stops: np.ndarray  # and of the word after its last
    kinds: np.ndarray  # the letter of each label
    sentences: np.ndarray
    ids: list[str]

    @classmethod
    def of(cls, window: LineWindow) -> Self:
        data = window.data
        starts, ends, offsets = word_spans(data, window.offsets[:-1], window.offsets[1:])
        lines = np.flatnonzero(np.diff(offsets))
        lines = lines[(ends - starts)[offsets[lines]] > 2]
        labels = starts[offsets[lines]]
        ids = Strings(data, labels + 2, ends[offsets[lines]])
        is_label = np.isin(data[labels], list(_KINDS)) & (data[labels + 1] == ord("-"))
        is_label &= ids.numbers() >= 0
        names, sentences = ids.take(is_label).distinct()
        order = np.argsort(sentences, kind="stable")
        lines, kinds = lines[is_label][order], data[labels[is_label][order]]
        words = Strings(data, starts, ends)
        return cls(window, words, offsets[lines], offsets[lines + 1], kinds, sentences[order], list(names))

    def of_kind(self, kind: int) -> np.ndarray:
        return np.flatnonzero(self.kinds == kind)

    def counts(self, kind: int) -> np.ndarray:
        """How many lines of this kind each sentence has."""
        return np.bincount(self.sentences[self.of_kind(kind)], minlength=len(self.ids))

    def texts(self, lines: np.ndarray, skipped: int) -> Strings:
        """What follows the first `skipped` words in each of these lines."""
        firsts, lasts = self.firsts[lines] + skipped, self.stops[lines] - 1
        starts, ends = self.words.starts[np.minimum(firsts, lasts)], self.words.ends[lasts]
        return Strings(self.window.data, np.where(firsts > lasts, ends, starts), ends)

    def sums(self, lines: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """For each of these lines, the sum of the first `counts` numbers after its label, in nats."""
        spelled = self.words.take(ranges(self.firsts[lines] + 1, counts))
        values = spelled.numbers()
        odd = np.flatnonzero(np.isnan(values))
        values[odd[np.array([word == "-inf" for word in spelled.take(odd)], bool)]] = -np.inf
        sums = np.bincount(row_numbers(offsets_of(counts)), values, len(lines))
        is_bad = (counts == 0) | ~(np.abs(np.nan_to_num(sums, nan=np.inf, neginf=0)) < LARGEST_VALUE)
        if is_bad.any():
            raise self.error(lines[is_bad][0], "a score is missing, or is not a number; copy the file again")
        return math.log(2) * sums

    def error(self, line: int, message: str) -> InputError:
        return self.window.error(self.words.starts[self.firsts[line]], message)

    def sentence_error(self, sentence: int, message: str) -> InputError:
        return self.error(int(np.searchsorted(self.sentences, sentence)), message)


def _check(lines: _Lines, seen: set[str]) -> None:
    """Refuse a sentence that an earlier window has `seen`, or whose H, D and P lines differ in number."""
    sizes = lines.counts(_HYPOTHESIS).tolist()
    others = {
        chr(kind): counts for kind in (_DETOKENISED, _PARTS) if any(counts := lines.counts(kind).tolist())
    }
    for at, (name, size) in enumerate(zip(lines.ids, sizes, strict=True)):
        unlike = [
            f" but {counted(counts[at], f'{kind} line')}"
            for kind, counts in others.items()
            if counts[at] != size
        ]
        if name in seen:
            fault = f"sentence {name} has lines far up as well; raise memory=, or leave the file unsorted"
            raise ScatteredLinesError(lines.sentence_error(at, fault))
        if unlike or not size:
            fault = f"sentence {name} has {counted(size, 'H line')}{''.join(unlike[:1])}"
            raise lines.sentence_error(at, f"{fault}; the file is truncated or filtered")
        if size > LONGEST_LIST:
            raise lines.sentence_error(at, lists.too_long(name))


def _lists(lines: _Lines, text_kind: int) -> NBest:
    shown = lines.of_kind(text_kind if text_kind in lines.kinds else _HYPOTHESIS)
    parts, offsets = lines.of_kind(_PARTS), offsets_of(lines.counts(_HYPOTHESIS))
    after_label = lines.stops - lines.firsts - 1
    columns = {SCORE_LABEL: lines.sums(shown, after_label[shown].clip(max=1))}  # an average over subwords
    # Once the lines are sorted, nothing tells which hypothesis a P line is of.
    if len(parts) and np.isin(lines.kinds[parts - 1], (_HYPOTHESIS, _DETOKENISED)).all():
        columns["Sum0"] = lines.sums(parts, after_label[parts])
    for column in columns.values():
        for sentence in np.unique(row_numbers(offsets)[np.isneginf(column)]):
            rows = slice(offsets[sentence], offsets[sentence + 1])
            column[rows] = finite(column[rows].tolist())
    columns[WORD_PENALTY] = 1.0 - after_label[shown]

    references: list[list[str]] = [[] for _ in lines.ids]
    listed = lines.of_kind(_REFERENCE)
    for sentence, text in zip(lines.sentences[listed].tolist(), lines.texts(listed, 1), strict=True):
        references[sentence].append(text)
    names = lists.column_slices(dict.fromkeys(columns, 1))
    features, held = np.column_stack(list(columns.values())), references if len(listed) else None
    return NBest(
        lines.ids, offsets, lines.texts(shown, 2), columns[SCORE_LABEL], features, names, references=held
    )
