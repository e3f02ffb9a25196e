"""WER, CER, mWER and mPER: the errors against the reference that gives the fewest, over a length."""

from typing import ClassVar

import numpy as np

from cslm.arrays.strings import Strings
from rescoring.metrics.alignments import Alignment, ErrorCounts
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.edits import edit_distances
from rescoring.metrics.matches import clipped_matches
from rescoring.metrics.metric import Metric
from rescoring.metrics.references import References
from rescoring.metrics.words import CountedUnit, PackedWords, Words, in_blocks

ERRORS, REFERENCE_LENGTH = range(2)


class ErrorRate(Metric):
    """Errors in percent of the reference length. They are edits, unless a subclass overrides `errors`."""

    higher_is_better = False
    # The mean is the same for every system, so none can gain by being close to a long reference.
    divides_by_mean_length: ClassVar[bool] = False

    def errors(self, hypotheses: Words, references: Words) -> np.ndarray:
        """Each hypothesis's errors, given one reference a sentence."""
        return edit_distances(hypotheses, references)

    def count(self, hypotheses: Words, references: Words) -> np.ndarray:
        statistics = np.full((len(hypotheses.lengths), 2), np.inf)
        for each in references.reference_sets():
            rows = np.column_stack([self.errors(hypotheses, each), hypotheses.for_each_text(each.lengths)])
            statistics = np.where(rows[:, [ERRORS]] < statistics[:, [ERRORS]], rows, statistics)
        if self.divides_by_mean_length:
            statistics[:, REFERENCE_LENGTH] = hypotheses.for_each_text(references.mean_lengths())
        return statistics

    def scores(self, sums: np.ndarray) -> np.ndarray:
        return 100 * sums[:, ERRORS] / np.maximum(sums[:, REFERENCE_LENGTH], 1)

    def expected_errors(self, texts: Strings, offsets: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Each text's mean errors, if every text of its sentence is the reference with its probability.

        Sentence i has the texts from `offsets[i]` to the next. The cost is quadratic in their number.
        """
        expected, done = np.zeros(len(texts)), 0
        for (words,) in in_blocks(self._splitter.packed(texts, offsets, {})):
            rows, sizes = slice(done, done + words.groups[-1]), np.diff(words.groups)
            for rank in range(sizes.max()):
                references = done + words.groups[:-1] + np.minimum(rank, sizes - 1)
                shares = np.where(rank < sizes, probabilities[references], 0)
                expected[rows] += words.for_each_text(shares) * self.errors(words, words.of_rank(rank))
            done = rows.stop
        return expected

    def align(self, texts: Strings, references: References) -> Alignment:
        """Align one text a sentence with the reference that needs the fewest edits."""
        vocabulary, said, written, omitted = self._sides(texts, references)
        return _aligned(vocabulary, said.unpacked(), written.unpacked(), omitted)

    def error_counts(self, texts: Strings, references: References) -> ErrorCounts:
        """The counts of `align`, from a block of sentences at a time."""
        _, said, written, omitted = self._sides(texts, references)
        blocks = [_aligned([], wanted, own).counts() for wanted, own in in_blocks(said, written)]
        return ErrorCounts(
            substitutions=sum(each["substitutions"] for each in blocks),
            deletions=sum(each["deletions"] for each in blocks),
            insertions=sum(each["insertions"] for each in blocks),
            length=sum(each["length"] for each in blocks) + omitted,
            wrong_sentences=sum(each["wrong_sentences"] for each in blocks),
        )

    def _sides(
        self, texts: Strings, references: References
    ) -> tuple[list[str], PackedWords, PackedWords, int]:
        """The unit of each id, the references, the texts, and how many optional words those leave out."""
        groups, references, omitted = self._resolved(texts, np.arange(len(texts) + 1), references)
        ids: dict[str, int] = {}
        said = self._splitter.packed(references.texts, references.offsets, ids)
        written = self._splitter.packed(texts, groups, ids)
        return (
            list(ids),
            said,
            written,
            int(omitted.sum()) if self.unit is CountedUnit.ASCII_SPACED_WORD else 0,
        )

    def _own_conventions(self, conventions: Conventions) -> Conventions:
        return conventions.of_error_rates or conventions

    def _signature_fields(self, references: References) -> list[str]:
        split = ["chars:split"] if self._own.characters else []
        return [*super()._signature_fields(references), *split]

    def _with_omitted(self, statistics: np.ndarray, omitted: np.ndarray) -> np.ndarray:
        if self.unit is CountedUnit.ASCII_SPACED_WORD:
            statistics[:, REFERENCE_LENGTH] += omitted
        return statistics


def _aligned(vocabulary: list[str], said: Words, written: Words, omitted: int = 0) -> Alignment:
    if len(choices := said.reference_sets()) > 1:
        said = said.of_rank(np.argmin([edit_distances(written, each) for each in choices], axis=0))
    return Alignment.of(vocabulary, said, written, omitted)


class Wer(ErrorRate):
    """The word error rate, over the length of the reference that gives the fewest errors."""

    name, label = "wer", "WER"


class Cer(ErrorRate):
    """The character error rate. A space counts as a character, unless `ignore_spaces` is set."""

    name, label = "cer", "CER"
    unit = CountedUnit.CHARACTER_OR_SPACE

    def _signature_fields(self, references: References) -> list[str]:
        count, case, *_ = super()._signature_fields(references)  # no tokeniser is used
        return [count, case, f"space:{'no' if self._own.ignore_spaces else 'yes'}"]


class MultiReferenceWer(ErrorRate):
    """The word error rate, over the mean length of each sentence's references."""

    name, label = "mwer", "mWER"
    divides_by_mean_length = True


class MultiReferencePer(ErrorRate):
    """The position-independent error rate: words may be put in any order for free."""

    name, label = "mper", "mPER"
    divides_by_mean_length = True

    def errors(self, hypotheses: Words, references: Words) -> np.ndarray:
        longer = np.maximum(hypotheses.lengths, hypotheses.for_each_text(references.lengths))
        return longer - clipped_matches(hypotheses, references, 1)[:, 0]
