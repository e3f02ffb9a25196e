"""Whether a run keeps its corrections: only if they clearly gain on lists that nothing has learnt from."""

from cslm.runtime.decisions import announce
from rescoring.metrics.references import References
from rescoring.nbest.lists import NBest
from rescoring.tuning.held_out import is_clearly_better
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weights import Weights

# A slight gain must be all but certain. Where much is at stake, losing it by chance is the greater harm.
_LARGE_GAIN = 0.04  # as a share of the score
_ERRORS_IF_SLIGHT, _ERRORS_IF_LARGE = 2.5, 1.5  # standard errors


def corrections_gain(
    corrected: NBest, plain: NBest, references: References, tuner: Tuner, init: Weights | None = None
) -> bool:
    """Compare the rescored tuning lists with and without corrections, and say what was found."""
    metric = tuner.metric
    ours, theirs = (tuner.held_out(nbest, references, init) for nbest in (corrected, plain))
    scores = [metric.score(each.sum(axis=0)) for each in (ours, theirs)]
    after, before = (f"{score:.{metric.decimals}f}" for score in scores)
    is_large = abs(scores[0] - scores[1]) >= _LARGE_GAIN * scores[1]
    found = f"on held-out lists, {metric.label} is {after} with learnt corrections and {before} without"
    if gains := is_clearly_better(metric, ours, theirs, _ERRORS_IF_LARGE if is_large else _ERRORS_IF_SLIGHT):
        announce(f"{found}, so they are applied; corrections=false turns them off")
    else:
        announce(f"{found}, which is no clear gain, so the corrections are left out")
    return gains
