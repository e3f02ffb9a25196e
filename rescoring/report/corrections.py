"""The corrections that a system used: the edits behind its choices that were in no list."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from rescoring.metrics.metric import Metric
from rescoring.nbest.lists import NBest
from rescoring.nbest.proposals import Edit


class Uses(NamedTuple):
    """Sentences, by how an added hypothesis compares with the system's best among the decoder's own."""

    sentences: int
    better: int
    worse: int


class UsedCorrections(NamedTuple):
    total: Uses  # of all the sentences whose choice was added
    by_edit: dict[Edit, Uses]  # the commonest first; a sentence with several edits counts for each

    def figures(self) -> dict[str, object]:
        edits = [edit._asdict() | uses._asdict() for edit, uses in self.by_edit.items()]
        return {**self.total._asdict(), "edits": edits}


def used_corrections(
    nbest: NBest, scores: np.ndarray, metric: Metric, statistics: np.ndarray
) -> UsedCorrections | None:
    """What the system with these `scores` took of the added hypotheses, or None if the lists have none.

    `statistics` has the row of `metric` for each hypothesis.
    """
    if nbest.edits is None or not nbest.is_proposed.any():
        return None
    chosen, listed = nbest.best(scores), nbest.best(np.where(nbest.is_proposed, -np.inf, scores))
    signs = np.sign(metric.gains(statistics[listed], statistics[chosen])).tolist()
    total, by_edit = Counter[float](), dict[Edit, Counter[float]]()
    for edits, sign in zip(nbest.edits[chosen], signs, strict=True):
        total[sign] += bool(edits)
        for edit in dict.fromkeys(edits):
            by_edit.setdefault(edit, Counter())[sign] += 1
    ranked = sorted(by_edit, key=lambda edit: (-by_edit[edit].total(), edit))
    return UsedCorrections(_uses(total), {edit: _uses(by_edit[edit]) for edit in ranked})


def _uses(signs: Counter[float]) -> Uses:
    return Uses(signs.total(), signs[1], signs[-1])
