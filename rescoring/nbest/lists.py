"""N-best lists as flat arrays, with one row for each hypothesis."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, compress
from typing import Any, NamedTuple, Self

import numpy as np

from cslm.arrays.jit import lean_kernel
from cslm.arrays.ragged import best_of_each_group, places_in_rows, ranges, row_numbers
from cslm.arrays.spans import offsets_of, word_spans
from cslm.arrays.strings import Strings
from cslm.errors import InputError
from rescoring.nbest.formats.catalogue import format_named
from rescoring.nbest.options import ReadingSettings

# A feature named so says that another one was replaced, so the total still holds the old model's score.
REPLACED_PREFIX = "OOVReplaced"

# The decoder's count of the words that it passed through. Moses hides their penalty in the total.
UNKNOWN_WORDS = "UnknownWords0"

WORD_PENALTY = "WordPenalty0"  # minus the number of words
CHARACTER_PENALTY = "CharacterPenalty0"  # minus the number of characters, for text without spaces
TUPLE_MIDDLE = "||"  # between a tuple's source and its target

# Added features are rounded as they will be written, so that a list in memory ranks like its file.
DECIMALS = 5
LARGEST_VALUE = 1e13  # with its decimals, this still fits 64 bits

LONGEST_LIST = 1_000_000  # hypotheses

_UNKNOWN_IN_REFERENCE = "<<unk>>"
_LONGEST_ID = 1000
# The features that a phrase-based decoder writes.
DECODER_LABEL = re.compile(
    rf"(Distortion|LexicalReordering|PhrasePenalty|TranslationModel|PhraseDictionary\D*)\d+|{UNKNOWN_WORDS}|d|tm|w"
)
LENGTH_TERM = re.compile(r"(WordPenalty|WordCount|Words|CharacterPenalty)\d*|w")  # w is old Moses's
_DENSE_NAME = re.compile(r"[^\s_|]+")


@dataclass(frozen=True, eq=False)
class SparseFeatures:
    """Entry i says that hypothesis `rows[i]` has `values[i]` of the feature `names[numbers[i]]`."""

    names: list[str]
    rows: np.ndarray  # int64, ascending
    numbers: np.ndarray  # int32
    values: np.ndarray  # float64

    def take(self, rows: np.ndarray, count: int) -> Self:
        """The entries of these `rows`, renumbered in their order. The list has `count` rows in all."""
        places = np.full(count, -1)
        places[rows] = np.arange(len(rows))
        new_rows = places[self.rows]
        entries = np.argsort(new_rows, kind="stable")[np.count_nonzero(new_rows < 0) :]
        return type(self)(self.names, new_rows[entries], self.numbers[entries], self.values[entries])

    def by_row(self) -> dict[int, dict[str, float]]:
        """The values by row and name. A row without any is left out."""
        found: dict[int, dict[str, float]] = {}
        entries = zip(self.rows.tolist(), self.numbers.tolist(), self.values.tolist(), strict=True)
        for row, number, value in entries:
            found.setdefault(row, {})[self.names[number]] = value
        return found


@dataclass(frozen=True, eq=False)
class SourceLines:
    """The lines that a list was read from, kept so that writing changes nothing but the features."""

    lines: Strings
    feature_fields: Strings  # trimmed, in the same buffer
    width: int  # columns from here on were added since
    label_mark: str  # "=", or ":" in old lists


class Annotations(NamedTuple):
    """The parts of a line with bars that are not read. They are kept to be written again."""

    texts: Strings  # with their factors and segmentation markers
    tails: Strings  # all that follows the total


class OtherKeys(NamedTuple):
    """The keys of a JSON list that are not read, kept to be written again."""

    of_sentences: list[dict[str, Any]]
    of_hypotheses: list[dict[str, Any]]


@dataclass(frozen=True, eq=False)
class NBest:
    """The lists of many sentences, with a row for each hypothesis.

    Sentence `ids[i]` has the rows from `offsets[i]` to `offsets[i + 1]`, and always at least one.
    """

    ids: list[str]
    offsets: np.ndarray  # int64
    texts: Strings
    totals: np.ndarray  # float64, the first pass's score
    features: np.ndarray  # float64, (hypotheses, columns)
    names: dict[str, slice]  # each label's columns, in the order of the columns
    sparse: SparseFeatures | None = None
    source: SourceLines | None = None
    edited: frozenset[str] = frozenset()  # the features that `with_features` has set
    tuples: Strings | None = None  # a tuple system's derivations, with a word for each tuple
    references: Sequence[Sequence[str]] | None = None  # each sentence's, where the file holds them
    omits_zeros: bool = False  # its decoder omits zeros, so another of its files may have other features
    reading: ReadingSettings | None = None  # how it was read; None for a list that was made in memory
    toolkit: str | None = None  # the format that its decoder wrote, which a rescored file still names
    has_added_length: bool = False  # the file lacked WordPenalty0, so the total owes nothing to it
    annotations: Annotations | None = None
    other_keys: OtherKeys | None = None
    # For each row, the tuple of `Edit`s that made it. It is empty for a hypothesis that the decoder listed.
    edits: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.totals)

    @property
    def format(self) -> str | None:
        """The name of the format that it was read as."""
        return self.reading.format if self.reading else None

    @property
    def is_speech(self) -> bool:
        """Whether a recogniser made it."""
        return self.toolkit is not None and format_named(self.toolkit).is_speech

    @property
    def is_proposed(self) -> np.ndarray:
        """For each row, whether it was added to the decoder's list, as in `rescoring.nbest.proposals`."""
        return np.zeros(len(self), bool) if self.edits is None else self.edits.astype(bool)

    @property
    def remembered_toolkit(self) -> str | None:
        """The toolkit that a written copy must name, if there is one."""
        return self.toolkit if self.toolkit and format_named(self.toolkit).is_remembered else None

    @property
    def labels(self) -> list[str]:
        """Each dense feature with its number of values, as in TM0(4)."""
        return [f"{name}({columns.stop - columns.start})" for name, columns in self.names.items()]

    @property
    def has_replaced_feature(self) -> bool:
        """Whether `replace=` has put a new model's score in the place of one that the totals still hold."""
        return any(name.startswith(REPLACED_PREFIX) for name in self.names)

    def own_references(self, key: str = "refs") -> Sequence[Sequence[str]] | None:
        """Each sentence's references, if the file holds any.

        References that have lost words are refused, with the advice to give others as `key`.
        """
        for sentence, texts in zip(self.ids, self.references or (), strict=False):
            if any(_UNKNOWN_IN_REFERENCE in text for text in texts):
                raise InputError(
                    f"the list's reference for sentence {sentence} holds {_UNKNOWN_IN_REFERENCE}, which "
                    f"fairseq's T lines have in place of rare words; give the true references as {key}="
                )
        return self.references

    def best(self, scores: np.ndarray) -> np.ndarray:
        """Each sentence's row with the highest score; ties go to the earlier one."""
        return best_rows(scores, self.offsets)

    def with_features(self, columns: Mapping[str, np.ndarray]) -> Self:
        """A list with these one-valued features appended, or replaced in place where the name exists."""
        names, width = dict(self.names), self.features.shape[1]
        for name in columns:
            if name not in names:
                names[check_dense_name(name)] = slice(width, width + 1)
                width += 1
            elif (count := names[name].stop - names[name].start) != 1:
                raise InputError(f"{name} has {count} values; only a feature with one can be replaced")
        features = np.empty((len(self), width))
        features[:, : self.features.shape[1]] = self.features
        for name, column in columns.items():
            features[:, names[name].start] = self._rounded(name, column)
        return replace(self, features=features, names=names, edited=self.edited.union(columns))

    def with_length_term(self) -> Self:
        """The list with a word count, so that tuning can offset a model's preference for short texts."""
        return self if any(map(LENGTH_TERM.fullmatch, self.names)) else self._with_word_penalty()

    def without_features(self, labels: Collection[str]) -> Self:
        """The list without the dense features of these names."""
        kept = {name: range(at.start, at.stop) for name, at in self.names.items() if name not in labels}
        names = column_slices({name: len(columns) for name, columns in kept.items()})
        return replace(self, features=self.features[:, list(chain(*kept.values()))], names=names, source=None)

    def gathered(self, rows: np.ndarray, ids: list[str], offsets: np.ndarray) -> Self:
        """A list of these `rows` in their order, which `offsets` divide among the sentences `ids`."""
        source = self.source and replace(
            self.source,
            lines=self.source.lines.take(rows),
            feature_fields=self.source.feature_fields.take(rows),
        )
        others = self.other_keys
        if others:
            by_id = dict(zip(self.ids, others.of_sentences, strict=True))
            others = OtherKeys([by_id[name] for name in ids], [others.of_hypotheses[row] for row in rows])
        return replace(
            self,
            ids=ids,
            offsets=offsets,
            texts=self.texts.take(rows),
            totals=self.totals[rows],
            features=self.features[rows],
            sparse=self.sparse and self.sparse.take(rows, len(self)),
            source=source,
            tuples=self.tuples and self.tuples.take(rows),
            annotations=self.annotations and Annotations(*(part.take(rows) for part in self.annotations)),
            other_keys=others,
            edits=None if self.edits is None else self.edits[rows],
        )

    def of_sentences(self, numbers: np.ndarray) -> Self:
        """The lists of the sentences with these `numbers`, in that order."""
        sizes = np.diff(self.offsets)[numbers]
        ids = [self.ids[number] for number in numbers]
        references = self.references and [self.references[number] for number in numbers]
        chosen = self.gathered(ranges(self.offsets[numbers], sizes), ids, offsets_of(sizes))
        return replace(chosen, references=references)

    def as_decoded(self) -> Self:
        """The lists without the hypotheses that were added to them."""
        return self if self.edits is None else self.only(~self.is_proposed)

    def only(self, is_kept: np.ndarray) -> Self:
        """The lists with just these rows. A list that keeps none is left out."""
        if is_kept.all():
            return self
        sizes = np.diff(offsets_of(is_kept)[self.offsets])
        kept = self.gathered(
            np.flatnonzero(is_kept), list(compress(self.ids, sizes)), offsets_of(sizes[sizes > 0])
        )
        return replace(kept, references=self.references and list(compress(self.references, sizes)))

    def is_among_best(self, depth: int) -> np.ndarray:
        """For each row, whether it is one of the first pass's best `depth` in its list."""
        is_kept = np.zeros(len(self), bool)
        is_kept[best_of_each_group(row_numbers(self.offsets), self.totals, depth)] = True
        return is_kept

    def cut(self, depth: int | None) -> Self:
        """The first pass's best `depth` hypotheses of each list, in their order. None keeps all."""
        return self if depth is None else self.only(self.is_among_best(depth))

    def with_omitted(self, names: Iterable[str]) -> Self:
        """The list with those of the features `names` that it lacks but can supply.

        These are its length, a feature that its format omits when zero, and one that was read as sparse.
        """
        lacking = [name for name in names if name not in self.names]
        if WORD_PENALTY in lacking:  # reading gave it to another list, which had no other word count
            return self._with_word_penalty().with_omitted(lacking)
        if CHARACTER_PENALTY in lacking:
            counted = self.with_features({CHARACTER_PENALTY: 0.0 - character_counts(self.texts)})
            return replace(counted, edited=self.edited).with_omitted(lacking)
        missing = {name: np.zeros(len(self)) for name in lacking if self.omits_zeros}
        for number, label in enumerate(self.sparse.names if self.sparse else ()):
            if self.sparse and (name := label.removesuffix("_")) in missing:
                entries = self.sparse.numbers == number
                missing[name][self.sparse.rows[entries]] = self.sparse.values[entries]
        return replace(self.with_features(missing), edited=self.edited) if missing else self

    def _with_word_penalty(self) -> Self:
        counted = self.with_features({WORD_PENALTY: 0.0 - word_counts(self.texts)})
        return replace(counted, edited=self.edited, has_added_length=True)

    def _rounded(self, name: str, column: np.ndarray) -> np.ndarray:
        values = np.asarray(column, np.float64)
        if values.shape != (len(self),):
            raise ValueError(f"{name} has the shape {values.shape}, for {len(self)} hypotheses")
        return checked_column(name, values, lambda row: self.ids[self.offsets.searchsorted(row, "right") - 1])


NumberedWindows = Iterator[tuple[int, NBest]]  # parts of a file's list, each of whole sentences


def column_slices(widths: Mapping[str, int]) -> dict[str, slice]:
    """The `names` of a list whose features have so many values each, in this order."""
    ends = accumulate(widths.values())
    return {name: slice(end - widths[name], end) for name, end in zip(widths, ends, strict=True)}


def checked_column(name: str, values: np.ndarray, sentence_of: Callable[[int], str]) -> np.ndarray:
    """A new feature's `values`, rounded as they will be written. `sentence_of` gives the id of a bad row."""
    if values.dtype.kind == "i":  # counts are exact
        return values.astype(float)
    if (row := first_unusable(values)) is not None:
        raise InputError(
            f"{name} is {values[row]} in sentence {sentence_of(row)}; check the model that gave it"
        )
    return values.round(DECIMALS)


def first_unusable(values: np.ndarray) -> int | None:
    """The flat index of the first value that is NaN or too large for a list, if there is one."""
    is_usable = np.abs(values) < LARGEST_VALUE
    return None if np.count_nonzero(is_usable) == values.size else int(is_usable.argmin())


def rank_scores(offsets: np.ndarray) -> np.ndarray:
    """-ln(rank) for each row, which stands in where a list has no scores that can be trusted."""
    return 0.0 - np.log1p(places_in_rows(offsets))


def word_counts(texts: Strings) -> np.ndarray:
    """How many words each text has, split on ASCII white space."""
    return np.diff(word_spans(texts.data, texts.starts, texts.ends)[2])


def character_counts(texts: Strings) -> np.ndarray:
    """How many characters each text has, without its white space."""
    return np.array([len("".join(text.split())) for text in texts])


def too_long(sentence: str) -> str:
    """The message that refuses a sentence with more than LONGEST_LIST hypotheses."""
    return (
        f"sentence {sentence} has more than {LONGEST_LIST:,} hypotheses, the most for a list; check the ids"
    )


def is_id(name: str) -> bool:
    """Whether `name` can be a sentence's id in every format."""
    return 0 < len(name) <= _LONGEST_ID and " " not in name and "|||" not in name and name.isprintable()


def check_dense_name(name: str, place: str | None = None) -> str:
    """Return `name`, unless Moses's format cannot hold it as a dense label. `place` starts the refusal."""
    if not (_DENSE_NAME.fullmatch(name) and name.isprintable()):
        fault = f"{name!r} cannot name a dense feature; leave out spaces, '_' and '|'"
        raise InputError(f"{place}: {fault}" if place else fault)
    return name


def best_rows(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The first row with the highest score between each two offsets."""
    rows = np.empty(len(offsets) - 1, np.int64)
    if not _find_best(np.ascontiguousarray(scores, np.float64), np.asarray(offsets, np.int64), rows):
        raise ValueError("scores that are NaN cannot be ranked")
    return rows


@lean_kernel
def _find_best(scores: np.ndarray, offsets: np.ndarray, rows: np.ndarray) -> bool:
    """Fill in the `rows`, and say whether all the scores are numbers."""
    are_numbers = True
    for sentence in range(len(rows)):
        own = scores[offsets[sentence] : offsets[sentence + 1]]
        best, highest = 0, -np.inf
        for place in range(len(own)):
            are_numbers &= not np.isnan(own[place])
            if own[place] > highest:
                best, highest = place, own[place]
        rows[sentence] = offsets[sentence] + best
    return are_numbers
