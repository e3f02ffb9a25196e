"""The best choice from each list, given the references."""

import numpy as np

from rescoring.metrics.error_rates import ERRORS, REFERENCE_LENGTH, ErrorRate
from rescoring.metrics.metric import Metric
from rescoring.nbest.lists import best_rows

_LEAST_GAIN = 1e-9  # above rounding error, so that the search ends
_WINDOW = 2048  # hypotheses


def oracle(metric: Metric, statistics: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Choose a hypothesis from each list, so that no other choice for one sentence betters the corpus score.

    That is the optimum for an error rate whose divisor is fixed, and for the other metrics a local one.
    Each pass over the lists is linear in the hypotheses.

    Args:
        metric: The metric to make best.
        statistics: Its row for each hypothesis.
        offsets: Where each list starts, and where the last one ends.

    Returns:
        The chosen row of each list.
    """
    rows = offsets[:-1].copy()
    if isinstance(metric, ErrorRate):
        lengths = statistics[:, REFERENCE_LENGTH]
        if (lengths == np.repeat(lengths[rows], np.diff(offsets))).all():
            return best_rows(-statistics[:, ERRORS], offsets)
    while not np.array_equal(rows, better := _after_pass(metric, statistics, offsets, rows)):
        rows = better
    return rows


def _after_pass(metric: Metric, statistics: np.ndarray, offsets: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The choices once each sentence in turn has taken what is best, given all the others' choices.

    A window of sentences chooses at once, each with a guess at what those before it will take. Up to the
    first wrong guess, that is the same as choosing in turn. The later choices are the next guesses.
    """
    chosen, summed, done = rows.copy(), statistics[rows].sum(axis=0), 0
    while done < len(rows):
        end = max(done + 1, int(np.searchsorted(offsets, offsets[done] + _WINDOW, side="right")) - 1)
        bounds, old, guesses = offsets[done : end + 1], rows[done:end], chosen[done:end]
        changes = np.vstack([summed, statistics[guesses[:-1]] - statistics[old[:-1]]])
        others = changes.cumsum(axis=0) - statistics[old]
        sums = np.repeat(others, np.diff(bounds), axis=0) + statistics[bounds[0] : bounds[-1]]
        objectives = metric.objectives(sums)
        best = best_rows(objectives, bounds - bounds[0])
        new = np.where(objectives[best] > objectives[old - bounds[0]] + _LEAST_GAIN, bounds[0] + best, old)
        last_sure = min(np.flatnonzero(new != guesses)[:1], default=len(new) - 1)
        chosen[done:end], summed = new, sums[new[last_sure] - bounds[0]]
        done += last_sure + 1
    return chosen
