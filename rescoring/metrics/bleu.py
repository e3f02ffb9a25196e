"""BLEU (Papineni et al., 2002), equal to sacrebleu's corpus score. The cost is linear in the words."""

import numpy as np

from rescoring.metrics.matches import clipped_matches, ngram_totals
from rescoring.metrics.metric import Metric, stand_in_references
from rescoring.metrics.references import References
from rescoring.metrics.words import CountedUnit, Words

BLEU_ORDER = 4
# The columns, as sacrebleu has them: two lengths, then the matches and the n-grams of each order.
_LENGTH, _REFERENCE_LENGTH, _MATCHES, _NGRAMS = 0, 1, 2, 2 + BLEU_ORDER


class Bleu(Metric):
    """The geometric mean of the n-gram precisions, times a penalty for brevity."""

    name, label = "bleu", "BLEU"
    higher_is_better = True
    unit = CountedUnit.WORD

    def count(self, hypotheses: Words, references: Words) -> np.ndarray:
        lengths, closest = hypotheses.lengths, _closest_lengths(hypotheses, references)
        matches = clipped_matches(hypotheses, references, BLEU_ORDER)
        return np.column_stack([lengths, closest, matches, ngram_totals(lengths, BLEU_ORDER)])

    def scores(self, sums: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(sums.T, np.float64)
        matches, ngrams = columns[_MATCHES:_NGRAMS], columns[_NGRAMS:]
        is_defined = (matches[0] > 0) & (ngrams[-1] > 0)
        if not matches.all():  # "exp" smoothing: orders without a match count 1/2, 1/4, ... of one
            matches = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=0))
        precision = (matches.prod(axis=0) / np.maximum(ngrams.prod(axis=0), 1)) ** (1 / BLEU_ORDER)
        brevity = np.exp(np.minimum(0, 1 - columns[_REFERENCE_LENGTH] / np.maximum(columns[_LENGTH], 1)))
        return 100 * brevity * precision * is_defined

    def _signature_fields(self, references: References) -> list[str]:
        from sacrebleu.metrics.bleu import BLEU

        tokenize, lowercase = self._own.tokenize or "none", self._own.is_caseless
        theirs = BLEU(tokenize=tokenize, lowercase=lowercase, references=stand_in_references(references))
        return [str(theirs.get_signature())]


def _closest_lengths(hypotheses: Words, references: Words) -> np.ndarray:
    """Ties go to the shorter reference."""
    lengths = np.column_stack([reference_set.lengths for reference_set in references.reference_sets()])
    choices = hypotheses.for_each_text(np.sort(lengths))  # hypotheses x references
    closest = np.abs(choices - hypotheses.lengths[:, None]).argmin(axis=1)
    return choices[np.arange(len(choices)), closest]
