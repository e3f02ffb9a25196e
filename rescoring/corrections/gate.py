"""Whether a run keeps its corrections: only if they clearly gain on lists that nothing has learnt from."""

from cslm.runtime.decisions import announce
from rescoring.metrics.references import References
from rescoring.nbest.lists import NBest
from rescoring.tuning.held_out import is_clearly_better
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weights import Weights

_STANDARD_ERRORS = 2.0  # so corrections that gain nothing pass once in forty runs


def corrections_gain(
    corrected: NBest, plain: NBest, references: References, tuner: Tuner, init: Weights | None = None
) -> bool:
    """Compare the rescored tuning lists with and without corrections, and say what was found."""
    metric = tuner.metric
    ours, theirs = (tuner.held_out(nbest, references, init) for nbest in (corrected, plain))
    after, before = (f"{metric.score(each.sum(axis=0)):.{metric.decimals}f}" for each in (ours, theirs))
    found = f"on held-out lists, {metric.label} is {after} with learnt corrections and {before} without"
    if gains := is_clearly_better(metric, ours, theirs, _STANDARD_ERRORS):
        announce(f"{found}, so they are applied; corrections=false turns them off")
    else:
        announce(f"{found}, which is no clear gain, so the corrections are left out")
    return gains
