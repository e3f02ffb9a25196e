"""Recovering the decoder's weights from a list, by least squares on its totals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import lean_kernel
from cslm.errors import InputError
from rescoring.nbest.lists import DECODER_LABEL, WORD_PENALTY, NBest
from rescoring.tuning.variation import varies
from rescoring.tuning.weights import MOSES_PENALTY, HiddenPenalty, Weights, by_name

_EXPLAINED = 0.02  # the share of the totals' spread that may be left, as by rounding
_WORST_MISFIT = 0.2 * MOSES_PENALTY  # gaps that have nothing to do with the penalty miss it by 0.29 of it
_CLEAR_MISFIT = 0.05 * MOSES_PENALTY
_REPEAT_MISFIT = 1e-8  # the share of its variance by which a copy of a feature may differ, as by rounding
_MOST_ROUNDS = 10
_MOST_FEATURES = 1024  # values; the cost of the fit, and of the searches, grows faster than their number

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
    if (width := nbest.features.shape[1]) > _MOST_FEATURES:
        raise InputError(
            f"the list has {width:,} dense feature values, and at most {_MOST_FEATURES:,} can be tuned; "
            "combine or drop some, or give the rare ones sparse names, such as word_red"
        )
    nbest = nbest.as_decoded()  # an added hypothesis has another's total
    # Only gaps within a list decide a ranking, and most unknown words are common to a whole list.
    leaders = np.repeat(nbest.best(nbest.totals), np.diff(nbest.offsets))
    features, scales = np.empty(nbest.features.shape), np.zeros(width)
    _subtract_leaders(np.ascontiguousarray(nbest.features), leaders, features, scales)
    totals = nbest.totals - nbest.totals[leaders]
    scales[[not varies(column, nbest.offsets) for column in nbest.features.T]] = np.inf  # the weight is 0
    if nbest.has_added_length and WORD_PENALTY in nbest.names:
        scales[nbest.names[WORD_PENALTY]] = np.inf
    features /= scales

    solve = _least_squares(features)
    fit = _fit_with_penalties(features, totals, solve)
    plain = _fit(features, totals, solve(totals), np.zeros(len(totals)))
    hides_penalty = _is_believable(fit, plain) and _is_from_moses(nbest, fit, totals)
    if not hides_penalty:
        fit = plain

    dense = by_name(fit.weights / scales, nbest)
    hidden = HiddenPenalty(first_pass=dense) if hides_penalty else None
    if (_is_explained(fit, totals) and fit.weights.any()) or nbest.has_replaced_feature:
        return Weights(dense, hidden_penalty=hidden)
    return Weights(by_name(np.zeros(len(scales)), nbest), total=1.0, hidden_penalty=hidden)


def has_decoder_labels(nbest: NBest) -> bool:
    """Whether the list has a feature that only Moses's decoder and ours print."""
    return any(map(DECODER_LABEL.fullmatch, nbest.names))


@lean_kernel
def _subtract_leaders(
    features: np.ndarray, leaders: np.ndarray, gaps: np.ndarray, widest: np.ndarray
) -> None:
    """Fill in each row's `gaps` to its leader's features, and the `widest` gap of each feature."""
    for row in range(len(features)):
        for column in range(len(widest)):
            gap = features[row, column] - features[leaders[row], column]
            gaps[row, column], widest[column] = gap, max(widest[column], abs(gap))


def _least_squares(features: np.ndarray) -> Solver:
    """A function from targets to weights. A feature that is a multiple of an earlier one gets none.

    The decoder's own model may be added again, and with a share of the weight it would not count as new.
    """
    products = features.T @ features
    squares = products.diagonal()
    are_parallel = np.square(products) > (1 - _REPEAT_MISFIT) * np.outer(squares, squares)
    is_first = ~np.triu(are_parallel, k=1).any(axis=0)
    inverse = np.linalg.pinv(products * np.outer(is_first, is_first), rtol=1e-12, hermitian=True)
    return lambda targets: inverse @ np.einsum("hf,h->f", features, targets)


def _fit(features: np.ndarray, totals: np.ndarray, weights: np.ndarray, penalties: np.ndarray) -> _Fit:
    predicted = np.einsum("hf,f->h", features, weights) - MOSES_PENALTY * penalties
    return _Fit(weights, penalties, totals - predicted)


def _fit_with_penalties(features: np.ndarray, totals: np.ndarray, solve: Solver) -> _Fit:
    """Start from the rows too near their leader to differ by a penalty, then round and refit in turn."""
    is_near = totals > -MOSES_PENALTY / 2
    weights = solve(totals) if is_near.all() else _least_squares(features[is_near])(totals[is_near])
    fit = _fit(features, totals, weights, np.zeros(len(totals)))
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


def _is_from_moses(nbest: NBest, fit: _Fit, totals: np.ndarray) -> bool:
    """Any list can be written in Moses's format, and a recogniser's scores can differ by 100.

    So it takes the decoder's own labels, or else totals that leave no doubt.
    """
    if has_decoder_labels(nbest):
        return True
    if nbest.format != "moses" or nbest.is_speech:
        return False
    return _is_explained(fit, totals) or (bool(fit.penalties.any()) and _rms(fit.residuals) < _CLEAR_MISFIT)


def _is_explained(fit: _Fit, totals: np.ndarray) -> bool:
    return _rms(fit.residuals) <= _EXPLAINED * _rms(totals + MOSES_PENALTY * fit.penalties)


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.square(values).mean()))
