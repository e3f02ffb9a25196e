"""Print the natural-log probability of each line of a tokenised text, with a column for each model.

Example: cslm score model=model text=test.en
"""

import sys

import cslm
from cslm.jobs.options import ScoreOptions
from cslm.runtime.figures import Figures

OPTIONS = ScoreOptions
_LINES_AT_ONCE = 10_000


def execute(options: ScoreOptions) -> Figures:
    result = cslm.score(**vars(options))
    line = "\t".join(["%.5f"] * result.scores.shape[1]) + "\n"
    for start in range(0, len(result.scores), _LINES_AT_ONCE):
        rows = result.scores[start : start + _LINES_AT_ONCE]
        sys.stdout.write(line * len(rows) % tuple(rows.ravel().tolist()))
    return result
