"""Utterances that have a reference but no list. A system that drops hard ones must not gain by it."""

import numpy as np

from cslm.arrays.strings import Strings
from rescoring.metrics.metric import Metric
from rescoring.metrics.references import References


def with_undecoded_statistics(rows: np.ndarray, metric: Metric, references: References) -> np.ndarray:
    """The statistics in `rows`, one for each list, and those of an empty hypothesis for each missing list."""
    if not (count := len(references.undecoded)):
        return rows
    lost = References.of(references.undecoded.values())
    return np.vstack([rows, metric.statistics(Strings.of([""] * count), np.arange(count + 1), lost)])
