"""Word error rate, against the reference that needs the fewest edits. A pair costs its lengths' product."""

import numpy as np

from cslm.jit import kernel
from rescoring.metrics.metric import Metric
from rescoring.metrics.words import Words

EDITS, REFERENCE_LENGTH, WIDTH = range(3)


class Wer(Metric):
    name = "wer"
    higher_is_better = False

    def count(self, hypotheses: Words, references: Words) -> np.ndarray:
        statistics = np.full((len(hypotheses.offsets) - 1, WIDTH), np.inf)
        scratch = np.empty(np.diff(references.offsets).max() + 1, np.int64)
        _count(hypotheses, references, scratch, statistics)
        return statistics

    def scores(self, sums: np.ndarray) -> np.ndarray:
        return 100 * sums[:, EDITS] / np.maximum(sums[:, REFERENCE_LENGTH], 1)


@kernel
def _edit_distance(words: np.ndarray, reference: np.ndarray, costs: np.ndarray) -> int:
    """Levenshtein's, one row at a time: `costs[j]` turns the words so far into `reference[:j]`."""
    for column in range(len(reference) + 1):
        costs[column] = column
    for word in words:
        diagonal = costs[0]
        costs[0] += 1
        for column in range(len(reference)):
            substitution = diagonal + (word != reference[column])
            diagonal = costs[column + 1]
            costs[column + 1] = min(substitution, diagonal + 1, costs[column] + 1)
    return costs[len(reference)]


@kernel
def _count(hypotheses: Words, references: Words, scratch: np.ndarray, statistics: np.ndarray) -> None:
    for sentence in range(len(references.groups) - 1):
        for number in range(references.groups[sentence], references.groups[sentence + 1]):
            reference = references.ids[references.offsets[number] : references.offsets[number + 1]]
            for text in range(hypotheses.groups[sentence], hypotheses.groups[sentence + 1]):
                words = hypotheses.ids[hypotheses.offsets[text] : hypotheses.offsets[text + 1]]
                edits = _edit_distance(words, reference, scratch)
                if edits < statistics[text, EDITS]:
                    statistics[text, EDITS], statistics[text, REFERENCE_LENGTH] = edits, len(reference)
