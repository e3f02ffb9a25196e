"""Score hypotheses against references with BLEU, through sacrebleu, and word error rate.

Example: cslm evaluate hyp=test.best refs=test.en
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import rescoring
from rescoring.commands.config import Common, Figures, Paths
from rescoring.commands.display import print_table

_METRICS = ("bleu", "wer")


@dataclass
class ComparingKeys:
    tokenize: str
    ignore_case: bool
    ignore_punctuation: bool


@dataclass
class Config(Common, ComparingKeys):
    hyp: Path
    refs: Paths
    baseline: Path | None


def execute(config: Config) -> Figures:
    evaluate = partial(
        rescoring.evaluate, refs=config.refs, tokenize=config.tokenize, ignore_case=config.ignore_case
    )
    figures = evaluate(config.hyp)
    rows = {"hypotheses": figures}
    if config.baseline is not None:
        baseline = evaluate(config.baseline)
        difference = {metric: figures[metric] - baseline[metric] for metric in _METRICS}
        figures |= {"baseline": baseline, "difference": difference}
        rows |= {"baseline": baseline, "difference": difference}
    print_table(
        ("", *map(str.upper, _METRICS)),
        [(name, *map(row.__getitem__, _METRICS)) for name, row in rows.items()],
    )
    print("BLEU signature:", figures["signature"])
    return figures
