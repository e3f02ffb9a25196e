import numpy as np
import pytest

from cslm.errors import InputError
from rescoring.metrics.catalogue import all_metrics
from rescoring.tuning.options import METHODS
from rescoring.tuning.search import WeightSearch
from tests.rescoring.tuning.problems import objective_slowly, random_problem

pytestmark = pytest.mark.filterwarnings("error")


def telling_problem(rng, metric="bleu", noise=0.3, features=4):
    """Its last feature knows, but for some noise, what each hypothesis would add to the first ones' score."""
    problem = random_problem(rng, metric, sentences=40, features=features)
    firsts = problem.statistics[problem.offsets[:-1]]
    others = firsts.sum(axis=0) - np.repeat(firsts, np.diff(problem.offsets), axis=0)
    objectives = problem.metric.objectives(others + problem.statistics)
    problem.columns[-1] = (objectives - objectives.mean()) / objectives.std() + noise * problem.columns[-1]
    return problem


def test_scores_are_the_weighted_sums_and_equal_hypotheses_tie():
    rng = np.random.default_rng(0)
    problem = random_problem(rng)._replace(columns=np.tile(rng.normal(size=(4, 7)), 701))
    weights = rng.normal(size=4)
    assert problem.scores(weights) == pytest.approx(weights @ problem.columns)
    assert len(set(problem.scores(weights))) == 7


@pytest.mark.parametrize("metric", [metric.name for metric in all_metrics()])
@pytest.mark.parametrize("method", METHODS)
def test_every_tuner_finds_a_telling_feature_for_every_metric(method, metric):
    problem, start = telling_problem(np.random.default_rng(1), metric), np.array([1.0, 0, 0, 0])
    found = WeightSearch(method=method, restarts=2).run(problem, [start])
    before, told = (objective_slowly(problem, problem.columns[feature]) for feature in (0, -1))
    assert found.objective == pytest.approx(objective_slowly(problem, found.weights @ problem.columns))
    assert found.objective - before > 0.75 * (told - before) > 0


@pytest.mark.parametrize("stabilize", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_the_result_is_no_worse_than_any_start(method, stabilize):
    rng = np.random.default_rng(2)
    for _ in range(10):
        problem = random_problem(rng)
        lucky = WeightSearch(restarts=3, stabilize=False).run(problem, [np.ones(4)])
        found = WeightSearch(method=method, restarts=1, stabilize=stabilize).run(
            problem, [np.zeros(4), lucky.weights]
        )
        assert objective_slowly(problem, found.weights @ problem.columns) >= lucky.objective - 1e-9


@pytest.mark.parametrize("method", ["mert", "simplex"])
def test_the_result_depends_on_the_seed_and_not_on_the_threads(method):
    problem = random_problem(np.random.default_rng(3), sentences=40, most=30, features=6)
    one, several, other_seed = (
        WeightSearch(method=method, restarts=8, seed=seed, threads=threads)
        .run(problem, [np.ones(6)])
        .weights.tolist()
        for seed, threads in [(0, 1), (0, 3), (1, 1)]
    )
    assert one == several != other_seed


def test_the_stabilisers_bring_the_seeds_closer_together():
    problem = telling_problem(np.random.default_rng(4), noise=2, features=10)

    def disagreement(stabilize):
        searches = (WeightSearch(restarts=10, seed=seed, stabilize=stabilize) for seed in range(4))
        return np.std([search.run(problem, [np.ones(10)]).weights for search in searches], axis=0).sum()

    assert disagreement(True) < 0.7 * disagreement(False)


@pytest.mark.parametrize("scale", [0, 1e-300, 1e-6, 1e6, 1e200])
@pytest.mark.parametrize("method", METHODS)
def test_constant_duplicate_and_badly_scaled_columns_give_finite_weights(method, scale):
    problem = random_problem(np.random.default_rng(4), sentences=20, features=5)
    columns = problem.columns
    columns[1], columns[2], columns[3] = columns[0], 7.0, scale * columns[3]
    found = WeightSearch(method=method, restarts=3).run(problem, [np.ones(5)])
    assert np.isfinite(found.weights).all()
    assert found.is_frozen.tolist() == [False, False, True, scale < 1e-200, False]
    assert objective_slowly(problem, found.weights @ columns) >= objective_slowly(
        problem, columns.sum(axis=0)
    )


@pytest.mark.parametrize("method", METHODS)
def test_the_scale_of_a_feature_changes_only_its_weight(method):
    problem = random_problem(np.random.default_rng(5), sentences=20)
    scales = np.array([1, 2.0**20, 2.0**-20, 1])
    scaled = problem._replace(columns=problem.columns * scales[:, None])
    search = WeightSearch(method=method, restarts=3)
    expected = search.run(problem, [np.ones(4)]).weights / scales
    assert search.run(scaled, [1 / scales]).weights == pytest.approx(expected)


@pytest.mark.parametrize("method", METHODS)
def test_lists_of_one_hypothesis_keep_the_start(method):
    problem = random_problem(np.random.default_rng(6), most=1)
    assert WeightSearch(method=method).run(problem, [np.arange(4.0)]).weights.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("method", METHODS)
def test_one_feature_and_hypotheses_that_are_all_as_good_are_no_obstacle(method):
    problem = random_problem(np.random.default_rng(7), features=1)
    for statistics in (problem.statistics, np.ones_like(problem.statistics), 0 * problem.statistics):
        found = WeightSearch(method=method, restarts=1).run(
            problem._replace(statistics=statistics), [np.zeros(1)]
        )
        assert np.isfinite(found.weights).all()


@pytest.mark.parametrize(
    ("key", "value"), [("method", "pro"), ("restarts", -1), ("seed", -1), ("threads", 0)]
)
def test_bad_settings_are_named(key, value):
    with pytest.raises(InputError, match=f"{key}={value}"):
        WeightSearch(**{key: value})


def test_the_simplex_refuses_more_features_than_it_can_search():
    problem = random_problem(np.random.default_rng(8), features=257)
    with pytest.raises(InputError, match=r"at most 256 weights.*method=mert"):
        WeightSearch(method="simplex").run(problem, [np.ones(257)])
