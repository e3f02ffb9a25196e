"""Score hypotheses with BLEU, NIST, chrF and error rates, and test their difference from a baseline.

Example: cslm evaluate hyp=test.best refs=test.en baseline=first-pass.best
"""

from dataclasses import dataclass
from pathlib import Path

import rescoring
from rescoring.commands.config import Common, Figures, Paths
from rescoring.commands.display import print_table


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

    figures = rescoring.evaluate(
        config.hyp,
        config.refs,
        baseline=config.baseline,
        tokenize=config.tokenize,
        ignore_case=config.ignore_case,
        ignore_punctuation=config.ignore_punctuation,
        join_subwords=config.join_subwords,
        ids=config.ids,
        resamples=config.resamples,
        seed=config.seed,
    )
    if config.baseline is None:
        print_table(*score_table(figures, figures["intervals"]))
    else:
        print_table(*comparison_table(figures["significance"]))
    print("BLEU signature:", figures["signature"])
    return figures
