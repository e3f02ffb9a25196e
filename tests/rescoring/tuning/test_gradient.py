from itertools import pairwise

import numpy as np
import pytest

from rescoring.metrics.catalogue import all_metrics
from rescoring.tuning.gradient import expected_objective, smooth_optimum
from rescoring.tuning.problem import Problem
from tests.rescoring.tuning.problems import random_problem


def expected_objective_slowly(problem, weights):
    sums = 0
    for start, end in pairwise(problem.offsets):
        odds = np.exp(weights @ problem.columns[:, start:end])
        sums += odds / odds.sum() @ problem.statistics[start:end]
    return problem.metric.objectives(sums[None])[0]


@pytest.mark.parametrize("metric", [metric.name for metric in all_metrics()])
def test_the_gradient_is_the_slope_of_the_expected_objective(metric):
    rng = np.random.default_rng(0)
    problem, weights = random_problem(rng, metric, sentences=12), rng.normal(size=4)
    objective, gradient = expected_objective(problem, weights)
    rises = [
        expected_objective_slowly(problem, weights + nudge)
        - expected_objective_slowly(problem, weights - nudge)
        for nudge in 1e-5 * np.eye(4)
    ]
    assert objective == pytest.approx(expected_objective_slowly(problem, weights))
    assert gradient == pytest.approx(np.array(rises) / 2e-5, abs=1e-5)


def test_more_evidence_moves_the_weights_further_from_the_start():
    problem, start = random_problem(np.random.default_rng(1), sentences=10), np.array([1.0, 0, 0, 0])

    def distance(copies):
        offsets = np.cumsum([0, *np.tile(np.diff(problem.offsets), copies)])
        columns, statistics = np.tile(problem.columns, copies), np.tile(problem.statistics, (copies, 1))
        weights = smooth_optimum(Problem(columns, statistics, offsets, problem.metric), start)
        return np.linalg.norm(weights - start)

    assert 0 < distance(1) < distance(3) < distance(30)
