"""The downhill simplex (Nelder and Mead, 1965), which tuned the weights in Schwenk 2006. It is SciPy's.

It needs nothing but the objective at a point. That costs a pass over all features, and a restart takes
hundreds of them.
"""

import numpy as np

from rescoring.tuning.problem import Point, Problem, normalised

MOST_FEATURES = 256  # a step costs the square of their number
_FIRST_EDGE, _LAST_EDGE = 0.1, 0.01  # the weights' magnitudes sum to 1


def local_search(problem: Problem, weights: np.ndarray, rng: np.random.Generator) -> Point:
    """Move and shrink a simplex until it is small. It starts at `weights`, turned at random by `rng`."""
    from scipy.optimize import minimize  # late: no other tuner needs it

    edges, _ = np.linalg.qr(rng.normal(size=(len(weights), len(weights))))
    # Only the size ends the search: across a step of the metric, the corners' objectives never agree.
    options = {
        "initial_simplex": np.vstack([weights, weights + _FIRST_EDGE * edges]),
        "xatol": _LAST_EDGE,
        "fatol": np.inf,
    }
    found = minimize(lambda x: -problem.evaluate(x).objective, weights, method="Nelder-Mead", options=options)
    return problem.evaluate(normalised(found.x))
