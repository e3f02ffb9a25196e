from itertools import combinations, pairwise

import numpy as np
import pytest

from cslm.strings import Strings
from rescoring.metrics import References, metric_named
from rescoring.tuning.mert import Problem, line_search, mert


def random_problem(rng, metric="bleu", sentences=5, most=12, features=4):
    offsets = np.cumsum([0, *rng.integers(1, most + 1, sentences)])

    def texts(count):
        return [" ".join(rng.choice(list("abc"), rng.integers(3, 9))) for _ in range(count)]

    metric = metric_named(metric)
    statistics = metric.statistics(
        Strings.of(texts(offsets[-1])), offsets, References.of(zip(texts(sentences)))
    )
    return Problem(rng.normal(size=(features, offsets[-1])), statistics, offsets, metric)


def merit_slowly(problem, scores):
    rows = [start + scores[start:end].argmax() for start, end in pairwise(problem.offsets)]
    score = problem.metric.score(problem.statistics[rows].sum(axis=0))
    return score if problem.metric.higher_is_better else -score


def best_by_brute_force(problem, scores, slopes):
    """Try a step between every two neighbouring crossings of any two lines."""
    crossings = {
        (scores[i] - scores[j]) / (slopes[j] - slopes[i])
        for start, end in pairwise(problem.offsets)
        for i, j in combinations(range(start, end), 2)
        if slopes[i] != slopes[j]
    }
    bounds = sorted(crossings | {min(crossings, default=0) - 1, max(crossings, default=0) + 1})
    return max(merit_slowly(problem, scores + (low + high) / 2 * slopes) for low, high in pairwise(bounds))


@pytest.mark.parametrize("metric", ["bleu", "wer"])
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
        merit, step = line_search(problem, scores, slopes)
        assert merit == pytest.approx(best_by_brute_force(problem, scores, slopes))
        assert merit == pytest.approx(merit_slowly(problem, scores + step * slopes))


def test_lines_that_meet_but_for_rounding_open_no_interval():
    problem = random_problem(np.random.default_rng(1), sentences=30)
    slopes = problem.columns[0]
    merit, _ = line_search(problem, 0.3 * slopes, slopes)
    assert merit == pytest.approx(max(merit_slowly(problem, slopes), merit_slowly(problem, -slopes)))


@pytest.mark.parametrize("metric", ["bleu", "wer"])
def test_no_single_weight_can_better_the_result(metric):
    problem = random_problem(np.random.default_rng(2), metric)
    scores = mert(problem, [np.ones(4)], restarts=2) @ problem.columns
    for slopes in problem.columns:
        assert best_by_brute_force(problem, scores, slopes) <= merit_slowly(problem, scores) + 1e-4


def test_the_result_depends_on_the_seed_and_not_on_the_threads():
    problem = random_problem(np.random.default_rng(3), sentences=40, most=30, features=6)
    one, several, other_seed = (
        mert(problem, [np.ones(6)], restarts=8, seed=seed, threads=threads).tolist()
        for seed, threads in [(0, 1), (0, 3), (1, 1)]
    )
    assert one == several != other_seed


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [0, 1e-300, 1e-6, 1e6, 1e200])
def test_constant_duplicate_and_badly_scaled_columns_give_finite_weights(scale):
    problem = random_problem(np.random.default_rng(4), sentences=20, features=5)
    columns = problem.columns
    columns[1], columns[2], columns[3] = columns[0], 7.0, scale * columns[3]
    weights = mert(problem, [np.ones(5)], restarts=3)
    assert np.isfinite(weights).all()
    assert merit_slowly(problem, weights @ columns) > merit_slowly(problem, columns.sum(axis=0))


def test_the_scale_of_a_feature_changes_only_its_weight():
    problem = random_problem(np.random.default_rng(5), sentences=20)
    scales = np.array([1, 2.0**20, 2.0**-20, 1])
    scaled = problem._replace(columns=problem.columns * scales[:, None])
    expected = mert(problem, [np.ones(4)], restarts=3) / scales
    assert mert(scaled, [1 / scales], restarts=3) == pytest.approx(expected)


def test_lists_of_one_hypothesis_keep_the_start():
    problem = random_problem(np.random.default_rng(6), most=1)
    assert mert(problem, [np.arange(4.0)]).tolist() == [0, 1, 2, 3]
