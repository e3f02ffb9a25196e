"""Lists that a program gives as strings and numbers: their way into arrays, and back to ranked items."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from cslm.arrays.ragged import places_in_rows
from cslm.arrays.strings import utf8_of_each
from cslm.errors import InputError
from rescoring.features.earlier import Earlier, as_context
from rescoring.nbest.in_memory import hypothesis_record
from rescoring.nbest.lists import CHARACTER_PENALTY, WORD_PENALTY, NBest, word_counts
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.proposals import Edit
from rescoring.nbest.sentences import SCORE_LABEL, SentenceList, finite
from rescoring.tuning.weights import Weights

# A text, a pair of a text and its first-pass score, or a dictionary as in JSON Lines.
Hypothesis = str | tuple[str, float] | Mapping[str, Any]
# One list's first-pass features: each name's values for all the hypotheses, or a mapping for each hypothesis.
Features = Mapping[str, Any] | Sequence[Mapping[str, Any]]

TOTAL = "the total"  # stands among the features' names for the first pass's own score
_ROUNDING = 2e-5  # of the numbers in a written list


class Ranked(NamedTuple):
    """One hypothesis of a reranked list."""

    text: str
    score: float  # the weighted sum of its features
    place: int | None  # in the list as it was given; None for a hypothesis that was added to it
    features: dict[str, Any]  # each dense feature's number, or its list of several
    edits: tuple[Edit, ...] = ()  # how an added hypothesis was made


class FirstPass(NamedTuple):
    """What a run's lists had from their decoder, and so what a request must bring."""

    widths: dict[str, int]  # each dense feature's number of values
    from_scores: list[str]  # the features that repeat the decoder's score, and `TOTAL` if that does
    from_ranks: list[str]  # those for which the order of the list stands in
    omits_zeros: bool = False  # the decoder leaves out a feature that is 0

    @classmethod
    def of(cls, control: Weights, sample: NBest | None, reading: ReadingSettings) -> Self:
        """From the control's weights, which cover just these features, and any lists as they were read."""
        widths = {name: len(row) for name, row in control.dense.items()}
        columns = {name: sample.features[:, at.start] for name, at in sample.names.items()} if sample else {}
        columns = {name: column for name, column in columns.items() if widths.get(name) == 1}

        def equal_to(values: np.ndarray) -> list[str]:
            return [name for name in columns if np.allclose(columns[name], values, 0, _ROUNDING)]

        widths.pop(CHARACTER_PENALTY, None)  # lengths are counted from the text
        if sample is None or WORD_PENALTY in equal_to(-word_counts(sample.texts)):
            widths.pop(WORD_PENALTY, None)
        if sample is None:
            return cls(widths, [TOTAL, SCORE_LABEL] if SCORE_LABEL in widths else [TOTAL], [])
        columns[TOTAL] = -sample.totals if reading.rank_by == "cost" else sample.totals
        from_ranks = equal_to(_rank_scores(places_in_rows(sample.offsets)))
        if TOTAL not in from_ranks:
            return cls(widths, equal_to(columns[TOTAL]), [], sample.omits_zeros)
        from_scores = [SCORE_LABEL] if SCORE_LABEL in widths and SCORE_LABEL not in from_ranks else []
        return cls(widths, from_scores, from_ranks, sample.omits_zeros)

    def completed(
        self, sentence: SentenceList, features: Features | None, needed: Collection[str]
    ) -> SentenceList:
        """A request's list with all that the run's lists had. What is not `needed` may be left out, as 0."""
        count = len(sentence.texts)
        columns: dict[str, Any] = dict.fromkeys(self.from_ranks, _rank_scores(np.arange(count)))
        if sentence.totals is not None:
            columns |= dict.fromkeys(self.from_scores, finite(list(sentence.totals)))
        dense, sparse = self._dense_and_sparse(_by_hypothesis(features, count))
        columns |= dense
        lacking = [name for name in (TOTAL, *self.widths) if name in needed and name not in columns]
        if set(lacking).intersection(self.from_scores):
            raise InputError("the run weighs the first pass's score; give one for each hypothesis as scores=")
        if lacking and (features is None or not self.omits_zeros):
            raise InputError(f"the run weighs the first pass's {', '.join(lacking)}; give that in features=")
        zeros: dict[str, Any] = {
            name: np.zeros(count if width == 1 else (count, width)) for name, width in self.widths.items()
        }
        totals = columns.pop(TOTAL, np.zeros(count))
        return sentence._replace(
            totals=totals, features=zeros | columns, has_own_features=True, sparse=sparse
        )

    def _dense_and_sparse(self, rows: list[Mapping[str, Any]]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """As in a list's file, a sparse name has "_", which also ends the name of a rare dense feature."""
        names = {name for row in rows for name in row}
        dense = names.intersection([*self.widths, WORD_PENALTY])
        unknown = [name for name in names - dense if "_" not in name]
        if unknown and not self.omits_zeros:
            raise InputError(f"features: the run has no {min(unknown)}; it has {', '.join(self.widths)}")
        absent = 0.0 if self.omits_zeros else None  # which packing refuses
        sparse = {name: name + "_" * (name in unknown) for name in names - dense}
        return (
            {name: [row.get(name, absent) for row in rows] for name in sorted(dense)},
            [{sparse[name]: _plain(row[name]) for name in row if name in sparse} for row in rows],
        )


class Requests(NamedTuple):
    """Lists of strings, and for each list what the first pass gave with it, or else None."""

    lists: list[Sequence[str]]
    scores: list[Any]
    features: list[Any]
    tuples: list[Any]

    @classmethod
    def of(cls, lists: Any, scores: Any, features: Any = None, tuples: Any = None) -> Self:
        """As in a run's lists, a hypothesis may also be a pair or a dictionary that holds its own values."""
        if not _is_sequence(lists):
            raise InputError(
                f"lists: is a {type(lists).__name__}; give a sequence with a list for each request"
            )
        given = {"scores": scores, "features": features, "tuples": tuples}
        columns = {keyword: list(for_each_list(values, keyword, lists)) for keyword, values in given.items()}
        texts = list(lists)
        for number, hypotheses in enumerate(lists):
            if not _is_sequence(hypotheses):
                raise InputError(f"{hypotheses!r:.60}: is no list of hypotheses; give a sequence of strings")
            if not all(isinstance(each, str) for each in hypotheses):
                texts[number], own = _taken_apart(hypotheses)
                for keyword, values in own.items():
                    if columns[keyword][number] is not None:
                        raise InputError(
                            f"{keyword}: the hypotheses hold theirs already; give them only once"
                        )
                    columns[keyword][number] = values
        return cls(texts, **columns)


def _taken_apart(hypotheses: Iterable[Any]) -> tuple[list[str], dict[str, list[Any]]]:
    """The texts, and the other values that the hypotheses hold, by the keywords that would give those."""
    records = [hypothesis_record("the list", each) for each in hypotheses]
    for record in records:
        tables = record.get("features", {}), record.get("sparse", {})
        if not (isinstance(record.get("text"), str) and all(isinstance(each, Mapping) for each in tables)):
            example = "{'text': 'a ticket', 'score': -3.2}"
            raise InputError(f"the list: holds {record!r:.60}, which is no hypothesis; give it as {example}")
        if any(tables):
            record["features"] = {**tables[0], **tables[1]}
    keys = {"scores": "score", "features": "features", "tuples": "tuples"}
    return [record["text"] for record in records], {
        keyword: [record.get(key, {} if key == "features" else None) for record in records]
        for keyword, key in keys.items()
        if any(key in record for record in records)
    }


def as_sentences(lists: Sequence[Sequence[str]], scores: Any, tuples: Any = None) -> list[SentenceList]:
    """The lists of `Requests`, checked and numbered from 0, with any first-pass `scores` and `tuples`."""
    sentences: list[SentenceList] = []
    for texts, totals, derivations in zip(
        lists, for_each_list(scores, "scores", lists), for_each_list(tuples, "tuples", lists), strict=True
    ):
        if totals is not None:
            totals = list(map(_score, _one_each(_plain(totals), "scores", len(texts), "hypotheses")))
        derivations = (
            () if derivations is None else _one_each(derivations, "tuples", len(texts), "hypotheses")
        )
        _check_strings(derivations, "tuples")
        encoded, encoded_tuples = utf8_of_each(texts), utf8_of_each(derivations)
        sentences.append(
            SentenceList("the lists", str(len(sentences)), encoded, totals, tuples=encoded_tuples)
        )
    return sentences


def for_each_list(values: Any, keyword: str, lists: Sized) -> Sequence[Any]:
    """The `values` that were given as `keyword`, one for each of the `lists`; or else None for each."""
    return [None] * len(lists) if values is None else _one_each(values, keyword, len(lists), "lists")


def sources_by_id(sources: Sequence[str] | None, lists: Sized) -> dict[str, str] | None:
    """By the ids that `as_sentences` gives the `lists`."""
    if sources is None:
        return None
    _check_strings(for_each_list(sources, "sources", lists), "source")
    return {str(number): source for number, source in enumerate(sources)}


def earlier_by_id(contexts: Sequence[Sequence[str]] | None, lists: Sized, count: int) -> Earlier | None:
    """The last `count` sentences of each list's context, by the ids that `as_sentences` gives the `lists`."""
    if contexts is None and count:
        raise InputError(
            f"the run was tuned with context={count}; give the earlier sentences as context=, which is [] at "
            "the start of a recording, or load the run with context=0"
        )
    if contexts is None:
        return None
    earlier = {}
    for number, sentences in enumerate(for_each_list(contexts, "contexts", lists)):
        if not (_is_sequence(sentences) and all(isinstance(text, str) for text in sentences)):
            raise InputError(
                f"context: {sentences!r:.60} is no list of sentences; give a sequence of strings"
            )
        if len(sentences) and not count:
            raise InputError(
                "context: this reranker reads no earlier sentences; that takes a run with context=N"
            )
        earlier[str(number)] = as_context(sentences)[-count:]
        utf8_of_each(earlier[str(number)])  # or a model's tokeniser would fail on a lone surrogate
    return earlier


def best_first(nbest: NBest, scores: np.ndarray, given: Iterable[tuple[int, str]]) -> list[list[Ranked]]:
    """Each list in the order of these scores. Ties go to the earlier one.

    `given` has the caller's own place and text for each hypothesis that was not added.
    """
    columns = {name: at.start if at.stop - at.start == 1 else at for name, at in nbest.names.items()}
    features = [{name: row[at] for name, at in columns.items()} for row in nbest.features.tolist()]
    all_edits = [()] * len(nbest) if nbest.edits is None else nbest.edits
    items, listed = [], iter(given)
    for text, score, values, edits in zip(nbest.texts, scores.tolist(), features, all_edits, strict=True):
        place, own_text = (None, text) if edits else next(listed)
        items.append(Ranked(str(own_text), score, place, values, edits))
    lists = (items[start:stop] for start, stop in pairwise(nbest.offsets.tolist()))
    return [sorted(own, key=lambda item: -item.score) for own in lists]


def _by_hypothesis(features: Features | None, count: int) -> list[Mapping[str, Any]]:
    if features is None or isinstance(features, Mapping):
        columns = {name: _plain(values) for name, values in (features or {}).items()}
        for name, values in columns.items():
            _one_each(values, f"features[{name!r}]", count, "hypotheses")
        return [{name: values[row] for name, values in columns.items()} for row in range(count)]
    if not all(isinstance(row, Mapping) for row in _one_each(features, "features", count, "hypotheses")):
        raise InputError("features: must map each name to its values, or hold a mapping for each hypothesis")
    return list(features)


def _one_each(values: Any, keyword: str, count: int, noun: str) -> Sequence[Any]:
    if not (_is_sequence(values) and len(values) == count):
        found = len(values) if _is_sequence(values) else f"a {type(values).__name__}"
        raise InputError(f"{keyword}: has {found} for {count} {noun}; give one for each")
    return values


def _score(given: Any) -> float:
    """A first-pass score. -inf passes, since a decoder may give it to an impossible hypothesis."""
    try:
        score = float(_plain(given))
    except (TypeError, ValueError, OverflowError):
        score = math.nan
    if not score < math.inf:
        raise InputError(f"scores: {given!r:.60} is not a finite number; give one for each hypothesis")
    return score


def _check_strings(values: Iterable[Any], keyword: str) -> None:
    for value in values:
        if not isinstance(value, str):
            raise InputError(
                f"{keyword}: {value!r:.60} is no string; give its words with spaces between them"
            )


def _is_sequence(values: Any) -> bool:
    return type(values) is list or (
        isinstance(values, Sized) and isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    )


def _plain(values: Any) -> Any:
    return values.tolist() if hasattr(values, "tolist") else values


def _rank_scores(places: np.ndarray) -> np.ndarray:
    """What reading puts in the place of the scores of a list that has none."""
    return 0.0 - np.log1p(places)
