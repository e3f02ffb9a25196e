"""Score hypotheses with BLEU, NIST, chrF and error rates, and test their difference from a baseline.

Example: cslm evaluate hyp=test.best refs=test.en baseline=first-pass.best
"""

from dataclasses import dataclass
from pathlib import Path

import rescoring
from rescoring.commands.config import Common, Paths, called
from rescoring.commands.display import print_table
from rescoring.figures import Figures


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
    join_subwords: bool
    ids: bool | None
    resamples: int


def execute(config: Config) -> Figures:
    from rescoring.metrics import comparison_table, score_table

    figures = called(rescoring.evaluate, config)
    if config.baseline is None:
        print_table(*score_table(figures, figures["intervals"]))
    else:
        print_table(*comparison_table(figures["significance"]))
    print("BLEU signature:", figures["signature"])
    return figures
