"""The metrics by name, and the scores of a system's output."""

from itertools import zip_longest
from typing import Any

import numpy as np

from cslm.errors import InputError
from cslm.strings import Strings
from rescoring.metrics.bleu import Bleu
from rescoring.metrics.metric import Metric
from rescoring.metrics.references import References
from rescoring.metrics.wer import Wer

METRICS: dict[str, type[Metric]] = {"bleu": Bleu, "wer": Wer}


def metric_named(
    name: str, tokenize: str = "none", ignore_case: bool = False, ignore_punctuation: bool = False
) -> Metric:
    """`tokenize` names one of sacrebleu's tokenisers."""
    if name.lower() not in METRICS:
        raise InputError(f"unknown metric {name!r}; choose one of {', '.join(METRICS)}")
    return METRICS[name.lower()](tokenize, ignore_case, ignore_punctuation)


def evaluate(
    hypotheses: Strings, references: References, tokenize: str = "none", lowercase: bool = False
) -> dict[str, Any]:
    """The "bleu" that sacrebleu itself computes, its "signature", and the "wer", for one text a sentence."""
    from sacrebleu.metrics.bleu import BLEU

    # WER comes first since it checks the counts: sacrebleu would silently drop what is left over.
    wer = Wer(tokenize, lowercase)
    errors = wer.statistics(hypotheses, np.arange(len(hypotheses) + 1), references)
    bleu = BLEU(tokenize=tokenize, lowercase=lowercase, force=True)  # force: tokenised text is no mistake
    streams = list(zip_longest(*references.by_sentence()))  # None is an absent reference
    return {
        "bleu": bleu.corpus_score(list(hypotheses), streams).score,
        "signature": str(bleu.get_signature()),
        "wer": wer.score(errors.sum(axis=0)),
    }
