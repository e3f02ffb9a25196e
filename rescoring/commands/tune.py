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
    stabilise: bool


@dataclass
class Config(Common, TuningKeys):
    nbest: Paths
    refs: Paths
    out: Path
    init: Path | None


def execute(config: Config) -> Figures:
    from rescoring.metrics import metric_named

    figures = rescoring.tune(
        config.nbest,
        config.refs,
        config.out,
        init=config.init,
        metric=config.metric,
        method=config.method,
        restarts=config.restarts,
        stabilise=config.stabilise,
        tokenize=config.tokenize,
        ignore_case=config.ignore_case,
        ignore_punctuation=config.ignore_punctuation,
        seed=config.seed,
        threads=config.threads,
    )
    metric = metric_named(config.metric)
    scores = {"first pass": figures["first_pass"], "tuned": figures["tuned"]}
    print_table(
        ("", metric.label), [(name, f"{score:.{metric.decimals}f}") for name, score in scores.items()]
    )
    return figures
