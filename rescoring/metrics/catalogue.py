"""The metrics by name."""

from cslm.errors import check_choice
from rescoring.metrics.bleu import Bleu
from rescoring.metrics.chrf import Chrf
from rescoring.metrics.conventions import EXACT, Conventions
from rescoring.metrics.error_rates import Cer, MultiReferencePer, MultiReferenceWer, Wer
from rescoring.metrics.metric import Metric
from rescoring.metrics.nist import Nist

_KINDS: tuple[type[Metric], ...] = (Bleu, Nist, Chrf, MultiReferenceWer, MultiReferencePer, Wer, Cer)
METRICS = {kind.name: kind for kind in _KINDS}


def metric_named(name: str | None, conventions: Conventions = EXACT) -> Metric:
    """The metric of that name in any case, or BLEU for None. Given a list, `tuning_metric` chooses better."""
    name = Bleu.name if name is None else name
    check_choice("metric", name.lower(), METRICS)
    return METRICS[name.lower()](conventions)


def all_metrics(conventions: Conventions = EXACT) -> list[Metric]:
    """Every metric, in the order of the tables."""
    return [kind(conventions) for kind in _KINDS]
