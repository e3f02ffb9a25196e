"""What tuning, oracles and evaluation need of a metric."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from cslm.arrays.strings import Strings
from cslm.errors import InputError
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.references import References
from rescoring.metrics.words import Splitter, Unit, Words


class Metric(ABC):
    """A corpus score that depends only on the sum of one row of statistics for each sentence.

    A new metric supplies `count` and `scores`.
    """

    name: ClassVar[str]  # in options and reports
    label: ClassVar[str]  # as papers print it
    decimals: ClassVar[int] = 2
    higher_is_better: ClassVar[bool]
    unit: ClassVar[Unit] = Unit.ASCII_SPACED_WORD

    def __init__(self, conventions: Conventions) -> None:
        self._splitter = Splitter(conventions, self.unit)

    @abstractmethod
    def count(self, hypotheses: Words, references: Words) -> np.ndarray:
        """The statistics of each hypothesis, as a float64 row."""

    @abstractmethod
    def scores(self, sums: np.ndarray) -> np.ndarray:
        """The score of each row of summed statistics: in percent, except for NIST."""

    def statistics(self, texts: Strings, offsets: np.ndarray, references: References) -> np.ndarray:
        """A row for each text. Sentence i has the texts from `offsets[i]` to `offsets[i + 1]`."""
        if len(references) != len(offsets) - 1:
            raise InputError(
                f"there are references for {len(references)} sentences, but hypotheses for "
                f"{len(offsets) - 1}; give references for each sentence"
            )
        sentences = np.repeat(np.arange(len(references)), np.diff(offsets))
        _, numbers = texts.distinct()
        _, rows, places = np.unique(sentences * len(texts) + numbers, return_index=True, return_inverse=True)
        groups = np.searchsorted(sentences[rows], np.arange(len(offsets)))
        ids: dict[str, int] = {}
        reference_words = self._splitter.split(references.texts, references.offsets, ids)
        return self.count(self._splitter.split(texts.take(rows), groups, ids), reference_words)[places]

    def score(self, summed: np.ndarray) -> float:
        """The corpus score."""
        return float(self.scores(np.atleast_2d(summed))[0])

    def merits(self, sums: np.ndarray) -> np.ndarray:
        """The scores, signed so that higher is better."""
        return self.scores(sums) if self.higher_is_better else -self.scores(sums)
