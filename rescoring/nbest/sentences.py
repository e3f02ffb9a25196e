"""Lists one at a time, as most readers find them, and their packing into arrays."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from cslm.arrays.spans import offsets_of
from cslm.arrays.strings import Strings
from cslm.errors import InputError
from rescoring.nbest import lists
from rescoring.nbest.lists import LARGEST_VALUE, LONGEST_LIST, NBest, OtherKeys, SparseFeatures, is_id

SCORE_LABEL = "Score0"

_IMPOSSIBLE_GAP = 40.0
_BYTES_A_HYPOTHESIS = 200  # as Python objects, beside its text


@dataclass(frozen=True, eq=False)
class FeatureMatrix(Mapping[str, Any]):
    """A list's features, where each is one number. A window of these is packed in one step."""

    names: tuple[str, ...]
    numbers: np.ndarray  # [hypotheses, names]

    def __getitem__(self, name: str) -> np.ndarray:
        return dict(zip(self.names, self.numbers.T, strict=True))[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


class SentenceList(NamedTuple):
    """One sentence's list, as a reader finds it.

    Attributes:
        place: The file, and perhaps the line, for messages.
        id: A name or a number, without spaces.
        texts: The hypotheses as UTF-8, in the file's order.
        totals: Their first-pass scores, as natural logs with higher better. For None, -ln(rank) stands in.
        features: By name, a number or a row of numbers for each hypothesis.
        references: The sentence's references, if the file holds them.
        has_own_features: Whether to leave out Score0, the copy of the totals, even if there are no features.
        sparse: For each hypothesis, its sparse features by name.
        tuples: For each hypothesis, a tuple system's derivation.
        other_keys: The sentence's JSON keys that are not read, to be written again.
        other_hypothesis_keys: The same for each hypothesis.
        toolkit: The format that the list first had, if the file names it.
    """

    place: str
    id: str
    texts: Sequence[bytes]
    totals: Sequence[Any] | None
    features: Mapping[str, Sequence[Any]] | None = None
    references: Sequence[str] = ()
    has_own_features: bool = False
    sparse: Sequence[Mapping[str, Any]] = ()
    tuples: Sequence[bytes] = ()
    other_keys: dict[str, Any] | None = None
    other_hypothesis_keys: Sequence[dict[str, Any]] = ()
    toolkit: str | None = None


def finite(scores: list[float]) -> list[float]:
    """One list's scores, with any -inf, which no tuner can weigh, put well below the rest."""
    if -math.inf not in scores:
        return scores
    lowest = min((score for score in scores if score > -math.inf), default=0.0)
    return [max(score, lowest - _IMPOSSIBLE_GAP) for score in scores]


def packed_windows(
    sentences: Iterable[SentenceList], window_bytes: int, wanted: Callable[[int], bool]
) -> lists.NumberedWindows:
    """Check all the sentences' lists, and pack the wanted windows of them into arrays."""
    window: list[SentenceList] = []
    number = size = 0
    for sentence in _checked(sentences):
        own = sum(map(len, sentence.texts)) + _BYTES_A_HYPOTHESIS * len(sentence.texts)
        if window and size + own > window_bytes:
            if wanted(number):
                yield number, _packed(window)
            window, number, size = [], number + 1, 0
        window.append(sentence)
        size += own
    if window and wanted(number):
        yield number, _packed(window)


def packed(sentences: Iterable[SentenceList]) -> NBest:
    """Check the lists of one or more sentences, and pack them into arrays."""
    return _packed(list(_checked(sentences)))


def checked_totals(sentence: SentenceList) -> np.ndarray:
    """Check one sentence's list, and return just the totals that packing would give it."""
    return _totals(list(_checked([sentence])))


def _checked(sentences: Iterable[SentenceList]) -> Iterator[SentenceList]:
    seen: set[str] = set()
    first = None
    for sentence in sentences:
        shape = set(sentence.features or ()), sentence.has_own_features, sentence.totals is None
        first, fault = first or shape, None
        if not is_id(sentence.id):
            fault = f"{sentence.id[:40]!r} is no sentence id; give a name or a number, without spaces"
        elif sentence.id in seen:
            fault = f"sentence {sentence.id} occurs further up as well; give each list its own id"
        elif not sentence.texts:
            fault = f"sentence {sentence.id} has no hypothesis; give it one, if only an empty one"
        elif len(sentence.texts) > LONGEST_LIST:
            fault = lists.too_long(sentence.id)
        elif shape != first:
            fault = f"sentence {sentence.id} has other scores than the first; every list needs the same ones"
        if fault:
            raise InputError(f"{sentence.place}: {fault}")
        seen.add(sentence.id)
        yield sentence


def _packed(window: list[SentenceList]) -> NBest:
    first, offsets = window[0], offsets_of(np.array([len(sentence.texts) for sentence in window]))
    texts = Strings.of_bytes([text for sentence in window for text in sentence.texts])
    totals, columns = _totals(window), _feature_columns(window)
    if not first.has_own_features:
        columns = columns or {SCORE_LABEL: totals[:, None]}
    widths = {lists.check_dense_name(name, first.place): column.shape[1] for name, column in columns.items()}
    has_tuples = all(sentence.tuples for sentence in window)
    return NBest(
        ids=[sentence.id for sentence in window],
        offsets=offsets,
        texts=texts,
        totals=totals,
        features=np.hstack([np.empty((len(texts), 0)), *columns.values()]),
        names=lists.column_slices(widths),
        sparse=_sparse(window, offsets),
        tuples=Strings.of_bytes([line for each in window for line in each.tuples]) if has_tuples else None,
        references=[each.references for each in window] if any(each.references for each in window) else None,
        other_keys=_other_keys(window),
    ).with_length_term()


def _totals(window: list[SentenceList]) -> np.ndarray:
    if window[0].totals is None:
        return lists.rank_scores(offsets_of(np.array([len(sentence.texts) for sentence in window])))
    return _column(window, "the score", lambda sentence: sentence.totals, may_be_rows=False)[:, 0]


def _other_keys(window: list[SentenceList]) -> OtherKeys | None:
    if not any(each.other_keys or each.other_hypothesis_keys for each in window):
        return None
    return OtherKeys(
        [each.other_keys or {} for each in window],
        [keys for each in window for keys in each.other_hypothesis_keys or [{}] * len(each.texts)],
    )


def _feature_columns(window: list[SentenceList]) -> dict[str, np.ndarray]:
    names = tuple(window[0].features or ())
    matrices = [each.features for each in window if isinstance(each.features, FeatureMatrix)]
    if len(matrices) == len(window) and all(matrix.names == names for matrix in matrices):
        numbers = np.concatenate([matrix.numbers for matrix in matrices])
        if lists.first_unusable(numbers) is None:
            return dict(zip(names, np.hsplit(numbers, len(names)), strict=True))
    return {name: _column(window, name, lambda each, name=name: each.features[name]) for name in names}


def _column(
    window: list[SentenceList], name: str, values_of: Callable[..., Any], may_be_rows: bool = True
) -> np.ndarray:
    """The checked values of one feature, [hypotheses, values]. `values_of` gives those of a sentence."""

    def numbers(sentences: list[SentenceList]) -> np.ndarray | None:
        try:
            rows = list(map(values_of, sentences))
            has_all = list(map(len, rows)) == [len(sentence.texts) for sentence in sentences]
            array = np.array(list(chain(*rows)), float)
        except (TypeError, ValueError, OverflowError):
            return None
        is_sound = array.size and array.ndim <= 1 + may_be_rows and lists.first_unusable(array) is None
        return array.reshape(len(array), -1) if is_sound and has_all else None

    if (column := numbers(window)) is not None:
        return column
    culprit = next(sentence for sentence in window if numbers([window[0], sentence]) is None)
    values = values_of(culprit)
    for value in values if isinstance(values, Sequence | np.ndarray) else ():
        if isinstance(value, float | int) and LARGEST_VALUE <= abs(value) < math.inf:
            raise InputError(
                f"{culprit.place}: in sentence {culprit.id}, {name} is {str(value)[:30]}, too large to be "
                f"weighed (the limit is {LARGEST_VALUE:.0e} either way); if it stands for an impossible "
                "hypothesis, leave that out, or give it a score just well below the rest"
            )
    raise InputError(
        f"{culprit.place}: in sentence {culprit.id}, {name} is not a finite number for each hypothesis, "
        "or as many as in the first sentence; correct the step that wrote it"
    )


def _sparse(window: list[SentenceList], offsets: np.ndarray) -> SparseFeatures | None:
    numbers: dict[str, int] = {}
    entries = []
    for sentence, first_row in zip(window, offsets.tolist(), strict=False):
        for row, features in enumerate(sentence.sparse, first_row):
            for name, value in features.items():
                is_number = isinstance(value, int | float) and abs(value) < LARGEST_VALUE
                if not (is_id(name) and "_" in name and is_number):
                    fault = f"the sparse feature {name!r} needs a number, and '_' in its name"
                    raise InputError(f"{sentence.place}: {fault}")
                entries.append((row, numbers.setdefault(name, len(numbers)), value))
    if not entries:
        return None
    rows, names, values = zip(*entries, strict=True)
    return SparseFeatures(list(numbers), np.array(rows), np.array(names, np.int32), np.array(values, float))
