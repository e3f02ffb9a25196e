"""Score hypotheses with BLEU, NIST, chrF and error rates, and test their difference from a baseline.

Example: cslm evaluate hyp=test.best refs=test.en baseline=first-pass.best
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rescoring
from cslm.runtime.figures import Figures
from rescoring.cli.config import Common, Paths, called
from rescoring.cli.display import print_table


@dataclass
class ComparingKeys:
    ignore_case: bool | None
    ignore_punctuation: bool | None


@dataclass
class TranscriptKeys:
    """Of the commands that compare users' own files. `tokenize` means another thing to `build`."""

    tokenize: str | None
    ignore_noise: bool | None
    ignore_spaces: bool | None
    alternations: bool | None


@dataclass
class Config(Common, ComparingKeys, TranscriptKeys):
    hyp: Path
    refs: Paths
    baseline: Path | None
    join_subwords: bool | None
    unescape: bool | None
    ids: bool | None
    ignore_undecoded: bool
    resamples: int


def comparing_keys(config: ComparingKeys) -> dict[str, Any]:
    from rescoring.metrics.conventions import COMPARING_KEYS

    return {key: getattr(config, key) for key in COMPARING_KEYS}


def execute(config: Config) -> Figures:
    from rescoring.metrics.catalogue import METRICS
    from rescoring.metrics.evaluation import SIGNATURES
    from rescoring.metrics.tables import comparison_table, score_table

    figures = called(rescoring.evaluate, config, **comparing_keys(config))
    if config.baseline is None:
        print_table(*score_table(figures, figures["intervals"]))
    else:
        print_table(*comparison_table(figures["significance"]))
    for name, key in SIGNATURES.items():
        print(METRICS[name].label, "signature:", figures[key])
    return figures
