"""The metrics by name."""

from cslm.errors import InputError
from rescoring.metrics.bleu import Bleu
from rescoring.metrics.chrf import Chrf
from rescoring.metrics.error_rates import Cer, MultiReferencePer, MultiReferenceWer, Wer
from rescoring.metrics.metric import Metric
from rescoring.metrics.nist import Nist

_KINDS: tuple[type[Metric], ...] = (Bleu, Nist, Chrf, MultiReferenceWer, MultiReferencePer, Wer, Cer)
METRICS = {kind.name: kind for kind in _KINDS}


def metric_named(
    name: str,
    tokenize: str = "none",
    ignore_case: bool = False,
    ignore_punctuation: bool = False,
    join_subwords: bool = False,
) -> Metric:
    """`tokenize` names one of sacrebleu's tokenisers."""
    if name.lower() not in METRICS:
        raise InputError(f"unknown metric {name!r}; choose one of {', '.join(METRICS)}")
    return METRICS[name.lower()](tokenize, ignore_case, ignore_punctuation, join_subwords)


def all_metrics(
    tokenize: str = "none",
    ignore_case: bool = False,
    ignore_punctuation: bool = False,
    join_subwords: bool = False,
) -> list[Metric]:
    return [kind(tokenize, ignore_case, ignore_punctuation, join_subwords) for kind in _KINDS]
