"""Random tuning problems, and the slow, obvious way to judge a ranking."""

from itertools import pairwise

import numpy as np

from cslm.arrays.strings import Strings
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.references import References
from rescoring.tuning.problem import Problem


def random_problem(rng, metric="bleu", sentences=5, most=12, features=4):
    offsets = np.cumsum([0, *rng.integers(1, most + 1, sentences)])

    def texts(count):
        return [" ".join(rng.choice(list("abc"), rng.integers(3, 9))) for _ in range(count)]

    metric = metric_named(metric)
    statistics = metric.statistics(
        Strings.of(texts(offsets[-1])), offsets, References.of(zip(texts(sentences)))
    )
    return Problem(rng.normal(size=(features, offsets[-1])), statistics, offsets, metric)


def objective_slowly(problem, scores):
    rows = [start + scores[start:end].argmax() for start, end in pairwise(problem.offsets)]
    score = problem.metric.score(problem.statistics[rows].sum(axis=0))
    return score if problem.metric.higher_is_better else -score
