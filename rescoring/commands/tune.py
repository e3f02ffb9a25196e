"""Find the feature weights under which a list's best hypotheses score best against the references.

Example: cslm tune nbest=dev.rescored refs=dev.en out=weights.json
"""

from dataclasses import dataclass
from pathlib import Path

import rescoring
from rescoring.commands.config import Common, Figures, Paths
from rescoring.commands.display import print_table
from rescoring.commands.evaluate import ComparingKeys


@dataclass
class TuningKeys(ComparingKeys):
    metric: str
    method: str
    restarts: int


@dataclass
class Config(Common, TuningKeys):
    nbest: Path
    refs: Paths
    out: Path
    init: Path | None


def execute(config: Config) -> Figures:
    figures = rescoring.tune(
        config.nbest,
        config.refs,
        config.out,
        init=config.init,
        metric=config.metric,
        method=config.method,
        restarts=config.restarts,
        tokenize=config.tokenize,
        ignore_case=config.ignore_case,
        seed=config.seed,
        threads=config.threads,
    )
    print_table(
        ("", figures["metric"].upper()), [("first pass", figures["first_pass"]), ("tuned", figures["tuned"])]
    )
    return figures
