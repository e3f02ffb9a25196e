"""Print the natural-log probability of each line of a tokenised text, with a column for each model.

Example: cslm score model=model text=test.en
"""

import sys

import cslm
from cslm.jobs.options import ScoreOptions
from cslm.runtime.figures import Figures

OPTIONS = ScoreOptions


def execute(options: ScoreOptions) -> Figures:
    import numpy as np

    result = cslm.score(**vars(options))
    np.savetxt(sys.stdout, result.scores, fmt="%.5f", delimiter="\t")
    return result
