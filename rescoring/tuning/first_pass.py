"""Recovering the decoder's weights from a list, by least squares on its totals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rescoring.nbest.lists import NBest
from rescoring.tuning.problem import LEAST_VARIATION
from rescoring.tuning.weights import MOSES_PENALTY, HiddenPenalty, Weights, by_name

_EXPLAINED = 0.02  # the share of the totals' spread that may be left, as by rounding
_WORST_MISFIT = 0.2 * MOSES_PENALTY  # gaps that have nothing to do with the penalty miss it by 0.29 of it
_MOST_ROUNDS = 10

Solver = Callable[[np.ndarray], np.ndarray]


class _Fit(NamedTuple):
    weights: np.ndarray
    penalties: np.ndarray  # for each row, how many more than its list's leader has
    residuals: np.ndarray


def first_pass_weights(nbest: NBest) -> Weights:
    """Weights that rank the list as its totals do, up to their rounding.

    Where the features do not explain the totals, the total itself has all the weight. But where a feature
    was replaced, the total holds the old model's score, and the nearest fit without it has to do.
    """
    # Only gaps within a list decide a ranking, and most unknown words are common to a whole list.
    leaders = np.repeat(nbest.best(nbest.totals), np.diff(nbest.offsets))
    features, totals = nbest.features - nbest.features[leaders], nbest.totals - nbest.totals[leaders]
    scales = np.maximum(features.max(axis=0), -features.min(axis=0))
    scales[scales < LEAST_VARIATION] = np.inf  # constant within every list: the weight is 0
    features /= scales

    solve = _least_squares(features)
    fit = _fit_with_penalties(features, totals, solve)
    plain = _fit(features, totals, solve(totals), np.zeros(len(totals)))
    hides_penalty = _is_believable(fit, plain)
    if not hides_penalty:
        fit = plain

    dense = by_name(fit.weights / scales, nbest)
    hidden = HiddenPenalty(first_pass=dense) if hides_penalty else None
    is_explained = _rms(fit.residuals) <= _EXPLAINED * _rms(totals + MOSES_PENALTY * fit.penalties)
    if is_explained or nbest.has_replaced_feature:
        return Weights(dense, hidden_penalty=hidden)
    return Weights(by_name(np.zeros(len(scales)), nbest), total=1.0, hidden_penalty=hidden)


def _least_squares(features: np.ndarray) -> Solver:
    """From targets to weights. Features that repeat each other share their weight."""
    inverse = np.linalg.pinv(features.T @ features, rtol=1e-12, hermitian=True)
    return lambda targets: inverse @ np.einsum("hf,h->f", features, targets)


def _fit(features: np.ndarray, totals: np.ndarray, weights: np.ndarray, penalties: np.ndarray) -> _Fit:
    predicted = np.einsum("hf,f->h", features, weights) - MOSES_PENALTY * penalties
    return _Fit(weights, penalties, totals - predicted)


def _fit_with_penalties(features: np.ndarray, totals: np.ndarray, solve: Solver) -> _Fit:
    """Start from the rows too near their leader to differ by a penalty, then round and refit in turn."""
    is_near = totals > -MOSES_PENALTY / 2
    fit = _fit(features, totals, _least_squares(features[is_near])(totals[is_near]), np.zeros(len(totals)))
    for _ in range(_MOST_ROUNDS):
        penalties = fit.penalties - np.rint(fit.residuals / MOSES_PENALTY)
        fit = _fit(features, totals, solve(totals + MOSES_PENALTY * penalties), penalties)
        if np.abs(fit.residuals).max() <= MOSES_PENALTY / 2:
            break
    return fit


def _is_believable(fit: _Fit, plain: _Fit) -> bool:
    """Whether the gaps taken for penalties are near whole ones, and the features alone do no better."""
    misfits = fit.residuals[fit.penalties != 0]
    if not len(misfits):
        return True
    return _rms(misfits) < _WORST_MISFIT and _rms(fit.residuals) <= 2 * _rms(plain.residuals) + 1e-6


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.square(values).mean()))
