"""Find the feature weights under which a list's best hypotheses score best against the references.

Example: cslm tune nbest=dev.rescored refs=dev.en out=weights.json
"""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import rescoring
from cslm.runtime.figures import Figures
from rescoring.cli.commands.evaluate import ComparingKeys, TranscriptKeys, comparing_keys
from rescoring.cli.config import Common, Paths, ReadingKeys, ReferenceKeys, called
from rescoring.cli.display import beside, print_table


@dataclass
class TuningKeys(ComparingKeys):
    metric: str | None
    method: str
    restarts: int
    stabilize: bool

    def tuning(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(TuningKeys)}


@dataclass
class Config(Common, TuningKeys, TranscriptKeys, ReadingKeys, ReferenceKeys):
    nbest: Paths
    refs: Paths
    out: Path
    init: Path | None
    manifest: Path | None
    join_subwords: bool | None
    unescape: bool | None


def execute(config: Config) -> Figures:
    from rescoring.metrics.catalogue import metric_named

    figures = called(rescoring.tune, config, **comparing_keys(config))
    metric = metric_named(figures["metric"])
    scores = {"first pass": figures["first_pass"], "tuned": figures["tuned"]}
    with beside([config.out]):
        print_table(
            ("", metric.label), [(name, f"{score:.{metric.decimals}f}") for name, score in scores.items()]
        )
    return figures
