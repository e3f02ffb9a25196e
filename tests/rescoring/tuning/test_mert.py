from itertools import combinations, pairwise

import numpy as np
import pytest

from rescoring.metrics.catalogue import all_metrics, metric_named
from rescoring.nbest.lists import best_rows
from rescoring.tuning.envelope import Corners, Lines, envelopes
from rescoring.tuning.mert import line_search, local_search
from rescoring.tuning.problem import Problem
from tests.rescoring.tuning.problems import objective_slowly, random_problem


def best_by_brute_force(problem, scores, slopes):
    """Try a step between every two neighbouring crossings of any two lines."""
    crossings = {
        (scores[i] - scores[j]) / (slopes[j] - slopes[i])
        for start, end in pairwise(problem.offsets)
        for i, j in combinations(range(start, end), 2)
        if slopes[i] != slopes[j]
    }
    bounds = sorted(crossings | {min(crossings, default=0) - 1, max(crossings, default=0) + 1})
    return max(
        objective_slowly(problem, scores + (low + high) / 2 * slopes) for low, high in pairwise(bounds)
    )


@pytest.mark.parametrize("metric", [metric.name for metric in all_metrics()])
@pytest.mark.parametrize("kind", ["real", "ties", "parallel", "concurrent", "all on the hull"])
def test_the_line_search_finds_what_brute_force_finds(metric, kind):
    rng = np.random.default_rng(0)
    for _ in range(15):
        problem = random_problem(rng, metric)
        scores, slopes = problem.columns[:2]
        scores, slopes = {
            "real": (scores, slopes),
            "ties": (scores.round(), slopes.round()),
            "parallel": (scores, np.ones_like(slopes)),
            "concurrent": (-2 * slopes, slopes),
            "all on the hull": (-(slopes**2), slopes),
        }[kind]
        objective, step = line_search(problem, scores, slopes)
        assert objective == pytest.approx(best_by_brute_force(problem, scores, slopes))
        assert objective == pytest.approx(objective_slowly(problem, scores + step * slopes))


def test_lines_that_meet_but_for_rounding_open_no_interval():
    problem = random_problem(np.random.default_rng(1), sentences=30)
    slopes = problem.columns[0]
    objective, _ = line_search(problem, 0.3 * slopes, slopes)
    assert objective == pytest.approx(
        max(objective_slowly(problem, slopes), objective_slowly(problem, -slopes))
    )


@pytest.mark.parametrize("metric", ["bleu", "wer"])
def test_no_single_weight_can_better_a_local_search(metric):
    rng = np.random.default_rng(2)
    problem = random_problem(rng, metric)
    objective, weights = local_search(problem, np.ones(4) / 4, rng)
    assert objective == pytest.approx(objective_slowly(problem, weights @ problem.columns))
    for slopes in problem.columns:
        assert best_by_brute_force(problem, weights @ problem.columns, slopes) <= objective + 1e-4


def test_random_directions_leave_a_point_that_no_single_weight_can():
    # The second hypothesis wins only if all three weights are negative.
    columns = np.hstack([np.eye(3)[:, :1], np.zeros((3, 1)), np.eye(3)[:, 1:]])
    edits_and_lengths = np.array([[1.0, 1], [0, 1], [1, 1], [1, 1]])
    problem = Problem(columns, edits_and_lengths, np.array([0, 4]), metric_named("wer"))
    start = np.ones(3) / 3
    assert all(line_search(problem, problem.scores(start), slopes)[0] == -100 for slopes in columns)
    assert max(local_search(problem, start, np.random.default_rng(seed)).objective for seed in range(10)) == 0


def changes_slowly(scores, slopes):
    """The winner at minus infinity and each later one, by trying a step between every two crossings."""
    rises, runs = np.subtract.outer(scores, scores), np.subtract.outer(slopes, slopes)
    crossings = np.unique((-rises[runs != 0] / runs[runs != 0]).round(9))
    steps = np.concatenate([crossings[:1] - 1, (crossings[1:] + crossings[:-1]) / 2, crossings[-1:] + 1])
    return list(dict.fromkeys((scores + np.outer(steps, slopes)).argmax(axis=1).tolist())) or [
        scores.argmax()
    ]


@pytest.mark.parametrize("decimals", [0, 9])
def test_envelopes_of_long_lists_do_not_depend_on_the_corners_left_by_earlier_searches(decimals):
    rng, offsets = np.random.default_rng(3), np.cumsum([0, 1, 12, 13, 64, 65, 150])
    slopes, corners = rng.normal(0, 2, offsets[-1]).round(decimals), Corners.unknown(len(offsets) - 1)
    for _ in range(4):
        scores = rng.normal(0, 2, offsets[-1]).round(decimals)
        firsts, changes = envelopes(Lines(scores, slopes), offsets, corners)
        for first, (start, end) in zip(firsts, pairwise(offsets), strict=True):
            later = changes.winners[(changes.winners >= start) & (changes.winners < end)]
            assert (np.r_[first, later] - start).tolist() == changes_slowly(
                scores[start:end], slopes[start:end]
            )


@pytest.mark.parametrize("features", [1, 4, 11])
def test_scores_are_added_up_feature_by_feature(features):
    rng = np.random.default_rng(4)
    problem, weights = random_problem(rng, sentences=100, features=features), rng.normal(size=features)
    assert np.array_equal(problem.scores(weights), sum(weights[:, None] * problem.columns))


def test_ties_go_to_the_earlier_row_and_nan_is_refused():
    scores, offsets = np.array([1, 2, 2, -np.inf, -np.inf, 0.0, -0.0]), np.array([0, 3, 5, 7])
    assert best_rows(scores, offsets).tolist() == [1, 3, 5]
    with pytest.raises(ValueError, match="NaN"):
        best_rows(np.where(scores == 1, np.nan, scores), offsets)
