"""Cross-validation: held-out sentences decide how far the weights may leave their start.

Each fold is tuned by the smooth optimum, on shortened lists, so all of this costs a few smooth optima.

The start has usually been tuned on these very sentences, the held-out ones too, and sits on a narrow peak
of their metric. Against that, even a useful feature seems to lose. So a new feature is judged by the expected
metric, which has no such peaks. Without one, nothing but a clear gain in the metric itself moves the weights.

The old features keep their proportions, or shift under ten times the new ones' regularisation, or are as free
as those. The first of these within one standard error of the best is taken. So a gain that only one or two
sentences show is seldom enough to leave the start, however large it is.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cslm.runtime.threads import in_order
from rescoring.metrics.metric import Metric
from rescoring.tuning import gradient
from rescoring.tuning.problem import Problem

_FOLDS = 5
_ERRORS_TO_LEAVE = 2.0  # the standard errors by which old features alone must gain
_MOST_SURPLUS = 3.0  # the standard errors by which one fold's gain may differ from the average fold's
_MOST_SHARE = 2 / 3  # of the sentences' squared gains, that one fold may hold
_NO_WEIGHT = 1e-4  # as a share of all weights; recovering them from rounded totals leaves a trace
_SHORT_LIST = 100  # hypotheses kept for the folds: the best under the start, and as many under tuned weights

# Strengths of the L2 regulariser, in `gradient`'s unit.
_WEAK = 0.3  # on the new features, the length, and the scale of the start as a whole
_OLD_STRENGTHS = (np.inf, 3.0, _WEAK)  # on each old feature: from fixed proportions to no more than a new one


class FeatureRoles(NamedTuple):
    """What the list's labels tell of each feature. Otherwise it is new if the start gives it no weight."""

    is_length: np.ndarray  # it must move with the new features, since models prefer short sentences
    is_replaced: np.ndarray  # new, though it has inherited a weight
    is_in_total: np.ndarray  # old, though the start weighs it only through the first pass's total


class WeightSpace(NamedTuple):
    """The weights that a search may try: the weighted sums of some directions."""

    directions: np.ndarray | None  # (directions, features), with the start first; None is anywhere
    centre: np.ndarray  # the smooth optimum, as weights of the directions, or else of the features


class HeldOut(NamedTuple):
    """Each sentence's statistics, under weights that were tuned without it."""

    chosen: np.ndarray
    expected: np.ndarray


def choose_search_space(
    problem: Problem, start: np.ndarray, roles: FeatureRoles, threads: int | None
) -> WeightSpace | None:
    """Choose, by cross-validation, how strongly the old features are held to their starting weights.

    Args:
        problem: The tuning list, standardised.
        start: The weights to start from, normalised.
        roles: What is known of each feature.
        threads: For the folds.

    Returns:
        The space to search, or None if the start is to be kept.
    """
    is_new, is_free, strengths = _regularisers(start, roles)
    start = _with_unit_spread(start, problem)
    middle = len(strengths) // 2
    moderate = _smooth_optimum(problem, start, strengths[middle])
    short = _shortened(problem, [start, moderate])
    kept = short.chosen(short.scores(start))
    folds = _folds(_sentence_leads(problem.metric, short.chosen(short.scores(moderate)), kept))
    trials = [_cross_validated(short, folds, start, each, threads) for each in strengths]

    def new_features_help() -> bool:
        without = _cross_validated(short, folds, start, np.where(is_new, np.inf, strengths[middle]), threads)
        return is_clearly_better(problem.metric, trials[middle].expected, without.expected)

    if is_new.any() and new_features_help():
        choice = _first_near_best(problem.metric, [trial.expected for trial in trials])
    else:
        choice = _first_near_best(problem.metric, [trial.chosen for trial in trials])
        if not is_clearly_better(problem.metric, trials[choice].chosen, kept, _ERRORS_TO_LEAVE):
            return None
    centre = moderate if choice == middle else _smooth_optimum(problem, start, strengths[choice])
    return WeightSpace(None, centre) if choice == len(strengths) - 1 else _around(centre, start, is_free)


def held_out_choices(
    problem: Problem, start: np.ndarray, roles: FeatureRoles, threads: int | None
) -> np.ndarray:
    """The statistics of each sentence's choice, under weights that were tuned without it.

    The arguments are those of `choose_search_space`.
    """
    *_, strengths = _regularisers(start, roles)
    start, moderate = _with_unit_spread(start, problem), strengths[len(strengths) // 2]
    short = _shortened(problem, [start, _smooth_optimum(problem, start, moderate)])
    return _cross_validated(
        short, np.arange(len(short.offsets) - 1) % _FOLDS, start, moderate, threads
    ).chosen


def are_added(start: np.ndarray, roles: FeatureRoles) -> np.ndarray:
    """For each feature, whether a control would lack it: it is new, and no length or replacement."""
    return _regularisers(start, roles)[0] & ~roles.is_length & ~roles.is_replaced


def _regularisers(start: np.ndarray, roles: FeatureRoles) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Which features are new, which are free to move, and the strengths to try, from the most cautious on."""
    is_new = (np.abs(start) < _NO_WEIGHT) & ~roles.is_in_total | roles.is_replaced
    is_free = is_new | roles.is_length
    # A single old feature has no proportions to keep.
    old_strengths = _OLD_STRENGTHS if np.count_nonzero(~is_free) > 1 else (_WEAK,)
    return is_new, is_free, [np.where(is_free, _WEAK, strength) for strength in old_strengths]


def _with_unit_spread(weights: np.ndarray, problem: Problem) -> np.ndarray:
    return weights / (np.sqrt(np.square(problem.scores(weights)).mean()) or 1.0)


def _around(centre: np.ndarray, start: np.ndarray, is_free: np.ndarray) -> WeightSpace:
    """The search may weigh the free features, and go further or less far along the old ones' shift."""
    old = np.where(is_free, 0.0, start)
    scale = centre @ old / (old @ old or 1.0)
    rest = centre - scale * start
    directions, weights = [start, *np.eye(len(start))[is_free]], [scale, *rest[is_free]]
    shift = np.where(is_free, 0.0, rest)
    if np.abs(shift).sum() > 1e-9 * np.abs(centre).sum():
        directions, weights = [*directions, shift], [*weights, 1.0]
    return WeightSpace(np.array(directions), np.array(weights))


def _smooth_optimum(problem: Problem, start: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """The start's own score is one more feature, so that scaling it costs the old features nothing."""
    moves = np.isfinite(strengths)
    columns = np.vstack([problem.scores(start), problem.columns[moves]])
    extended, only_start = problem._replace(columns=columns), np.eye(1, len(columns))[0]
    found = gradient.regularised_optimum(extended, only_start, np.r_[_WEAK, strengths[moves]])
    weights = found[0] * start
    weights[moves] += found[1:]
    return weights


def _folds(gains: np.ndarray) -> np.ndarray:
    """Each sentence's fold, given what each gains from tuning on the whole list.

    Dealing the sentences in turn spreads every document and speaker evenly. But what recurs in every fifth or
    tenth sentence lands in one fold, and the other folds cannot teach it. So if the folds are lopsided, the
    sentences are dealt in order of how much they change.
    """
    folds = np.arange(len(gains)) % _FOLDS
    # The surplus shows many small gains in one fold, and the squares show a few large ones.
    surpluses, squares = np.bincount(folds, gains - gains.mean()), np.bincount(folds, np.square(gains))
    error = gains.std() * np.sqrt(len(gains) * (_FOLDS - 1)) / _FOLDS  # of a random fold's sum
    if np.abs(surpluses).max() > _MOST_SURPLUS * error or squares.max() > _MOST_SHARE * squares.sum():
        ranks = np.abs(gains).argsort(kind="stable").argsort()
        return ranks % _FOLDS
    return folds


def _cross_validated(
    problem: Problem, folds: np.ndarray, start: np.ndarray, strengths: np.ndarray, threads: int | None
) -> HeldOut:
    fold_of_row = np.repeat(folds, np.diff(problem.offsets))

    def held_out_scores(fold: int) -> np.ndarray:
        others = problem.part(fold_of_row != fold)
        return problem.scores(_smooth_optimum(others, start, strengths))

    scores = np.choose(fold_of_row, list(in_order(held_out_scores, range(_FOLDS), threads)))
    return HeldOut(problem.chosen(scores), gradient.expected_statistics(problem, scores))


def _shortened(problem: Problem, weights: Sequence[np.ndarray]) -> Problem:
    """The hypotheses that are near the top of their lists under any of these weights."""
    sizes = np.diff(problem.offsets)
    is_kept = np.repeat(sizes <= _SHORT_LIST, sizes)
    for scores in problem.scores_under_each(np.array(weights)):
        for sentence in np.flatnonzero(sizes > _SHORT_LIST):
            rows = slice(*problem.offsets[sentence : sentence + 2])
            is_kept[rows] |= scores[rows] >= np.partition(scores[rows], -_SHORT_LIST)[-_SHORT_LIST]
    return problem.part(is_kept)


def _first_near_best(metric: Metric, outcomes: list[np.ndarray]) -> int:
    """The one-standard-error rule (Breiman et al., 1984), over outcomes from the most cautious on."""
    best = outcomes[int(metric.objectives(np.array([each.sum(axis=0) for each in outcomes])).argmax())]
    return next(at for at, outcome in enumerate(outcomes) if not is_clearly_better(metric, best, outcome))


def is_clearly_better(metric: Metric, ours: np.ndarray, theirs: np.ndarray, errors: float = 1.0) -> bool:
    """Whether our sentences' statistics lead theirs by so many standard errors, from the jackknife."""
    our_objective, their_objective = metric.objectives(np.array([ours.sum(axis=0), theirs.sum(axis=0)]))
    leads = _sentence_leads(metric, ours, theirs)
    return bool(our_objective - their_objective > errors * leads.std() * np.sqrt(len(leads) - 1))


def _sentence_leads(metric: Metric, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """For each sentence, how much of our lead in the objective would be lost without it."""
    our_sums, their_sums = ours.sum(axis=0), theirs.sum(axis=0)
    our_objective, their_objective = metric.objectives(np.array([our_sums, their_sums]))
    without_each = metric.objectives(our_sums - ours) - metric.objectives(their_sums - theirs)
    return our_objective - their_objective - without_each
