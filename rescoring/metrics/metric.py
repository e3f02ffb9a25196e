"""What tuning, oracles and evaluation need of a metric."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any, ClassVar

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.arrays.strings import Strings
from cslm.errors import InputError
from cslm.runtime.plurals import counted
from rescoring.metrics.alternations import Resolved, resolved
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.references import References
from rescoring.metrics.words import CountedUnit, PackedWords, Splitter, Words, in_blocks


class Metric(ABC):
    """A corpus score that depends only on the sum of one row of statistics for each sentence.

    A new metric supplies `count` and `scores`.
    """

    name: ClassVar[str]  # in options and reports
    label: ClassVar[str]  # as papers print it
    decimals: ClassVar[int] = 2
    higher_is_better: ClassVar[bool]
    unit: ClassVar[CountedUnit] = CountedUnit.ASCII_SPACED_WORD

    def __init__(self, conventions: Conventions) -> None:
        self.conventions = conventions  # of every metric in the job
        self._own = self._own_conventions(conventions)
        self._splitter = Splitter(self._own, self.unit)

    @abstractmethod
    def count(self, hypotheses: Words, references: Words) -> np.ndarray:
        """The statistics of each hypothesis, as a float64 row."""

    @abstractmethod
    def scores(self, sums: np.ndarray) -> np.ndarray:
        """The score of each row of summed statistics: in percent, except for NIST."""

    def statistics(self, texts: Strings, offsets: np.ndarray, references: References) -> np.ndarray:
        """A row of statistics for each text.

        Args:
            texts: The hypotheses.
            offsets: Sentence i has the texts from `offsets[i]` to `offsets[i + 1]`.
            references: Those of each sentence.
        """
        if (np.diff(offsets) == 1).all():
            return np.concatenate(list(self.statistics_in_blocks(texts, offsets, references)))
        # A list may have one text many times.
        sentences = row_numbers(offsets).astype(np.int64)
        _, numbers = texts.distinct()
        _, rows, places = np.unique(sentences * len(texts) + numbers, return_index=True, return_inverse=True)
        groups = np.searchsorted(sentences[rows], np.arange(len(offsets)))
        blocks = self.statistics_in_blocks(texts.take(rows), groups, references)
        return np.concatenate(list(blocks)).take(places, axis=0)

    def statistics_in_blocks(
        self, texts: Strings, offsets: np.ndarray, references: References
    ) -> Iterator[np.ndarray]:
        """The rows of `statistics`, for a few thousand texts at a time."""
        if len(references) != len(offsets) - 1:
            raise InputError(
                f"there are references for {counted(len(references), 'sentence')}, but hypotheses for "
                f"{len(offsets) - 1}; give references for each sentence"
            )
        groups, references, omitted = self._resolved(texts, offsets, references)
        ids: dict[str, int] = {}
        reference_words = self._splitter.packed(references.texts, references.offsets, ids)
        for rows in self._counted(self._splitter.packed(texts, groups, ids), reference_words):
            yield self._with_omitted(rows, omitted[: len(rows)])
            omitted = omitted[len(rows) :]

    def units(self, texts: Iterable[str]) -> list[list[str]]:
        """Each text as the words, or the characters, that this metric compares."""
        return self._splitter.units(texts)

    def signature(self, references: References) -> str:
        """All that is needed to get the same score again, in the manner of sacrebleu."""
        return "|".join([*self._signature_fields(references), *self._own.signature_fields()])

    def score(self, summed: np.ndarray) -> float:
        """The corpus score of one row of summed statistics."""
        return float(self.scores(np.atleast_2d(summed))[0])

    def objectives(self, sums: np.ndarray) -> np.ndarray:
        """The scores, signed so that higher is better."""
        return self.scores(sums) if self.higher_is_better else -self.scores(sums)

    def gains(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """What each sentence's change of statistics alone does to the corpus score; higher is better."""
        summed = before.sum(axis=0, keepdims=True)
        return self.objectives(summed + (after - before)) - self.objectives(summed)

    def _counted(self, hypotheses: PackedWords, references: PackedWords) -> Iterator[np.ndarray]:
        """The statistics of each block of sentences."""
        return (self.count(*block) for block in in_blocks(hypotheses, references))

    def _own_conventions(self, conventions: Conventions) -> Conventions:
        return conventions

    def _resolved(self, texts: Strings, groups: np.ndarray, references: References) -> Resolved:
        """The references without sclite's markup, as each hypothesis is scored against them."""
        if not self._own.alternations:
            return Resolved(groups, references, np.zeros(len(texts)))
        return resolved(texts, groups, references, Splitter(self._own, CountedUnit.ASCII_SPACED_WORD))

    def _with_omitted(self, statistics: np.ndarray, omitted: np.ndarray) -> np.ndarray:
        """The statistics, corrected for how many optional words of its reference each hypothesis omits."""
        return statistics

    def _signature_fields(self, references: References) -> list[str]:
        counts = np.unique(np.diff(references.offsets))
        return [
            f"nrefs:{counts[0] if len(counts) == 1 else 'var'}",
            f"case:{'lc' if self._own.is_caseless else 'mixed'}",
            f"tok:{self._own.tokenize or 'none'}",
        ]


def stand_in_references(references: References) -> list[tuple[Any, ...]]:
    """Dummy references for sacrebleu, which learns their number only by reading some. None is absent."""
    return list(zip_longest(*(["a"] * count for count in np.unique(np.diff(references.offsets)))))


def with_undecoded_statistics(rows: np.ndarray, metric: Metric, references: References) -> np.ndarray:
    """The statistics in `rows`, one for each list, and those of an empty hypothesis for each missing list.

    A system that drops hard utterances must not gain by it.
    """
    if not (count := len(references.undecoded)):
        return rows
    lost = References.of(references.undecoded.values())
    return np.vstack([rows, metric.statistics(Strings.of([""] * count), np.arange(count + 1), lost)])
