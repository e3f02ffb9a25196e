"""chrF (Popović, 2015), equal to sacrebleu's default. The cost is the characters times the references."""

import numpy as np

from rescoring.metrics.matches import clipped_matches, ngram_totals
from rescoring.metrics.metric import Metric, stand_in_references
from rescoring.metrics.references import References
from rescoring.metrics.words import CountedUnit, Words

_ORDER = 6
_BETA = 2  # recall matters this many times as much as precision


class Chrf(Metric):
    """The columns are the hypothesis's n-grams of each order, then the reference's, then the matches."""

    name, label = "chrf", "chrF"
    higher_is_better = True
    unit = CountedUnit.CHARACTER

    def count(self, hypotheses: Words, references: Words) -> np.ndarray:
        first, *others = references.reference_sets()
        statistics = _against(hypotheses, first)
        for reference_set in others:
            rows = _against(hypotheses, reference_set)
            is_better = self.scores(rows) > self.scores(statistics)
            statistics[is_better] = rows[is_better]
        return statistics

    def scores(self, sums: np.ndarray) -> np.ndarray:
        # The arithmetic is in sacrebleu's order, so that rounding picks the same reference in a tie.
        proposed, wanted, matches = np.split(np.ascontiguousarray(sums.T, np.float64), 3)
        orders = np.maximum(((proposed > 0) & (wanted > 0)).sum(axis=0), 1)
        precision = _ratio(matches, proposed).sum(axis=0) / orders
        recall = _ratio(matches, wanted).sum(axis=0) / orders
        return 100 * _ratio((1 + _BETA**2) * precision * recall, _BETA**2 * precision + recall)

    def _signature_fields(self, references: References) -> list[str]:
        from sacrebleu.metrics.chrf import CHRF

        theirs = CHRF(lowercase=self._own.is_caseless, references=stand_in_references(references))
        return [str(theirs.get_signature())]


def _against(hypotheses: Words, references: Words) -> np.ndarray:
    """The statistics against one reference a sentence. An order too long for it does not count at all."""
    wanted = hypotheses.for_each_text(ngram_totals(references.lengths, _ORDER))
    proposed = ngram_totals(hypotheses.lengths, _ORDER) * (wanted > 0)
    return np.hstack([proposed, wanted, clipped_matches(hypotheses, references, _ORDER)])


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)
