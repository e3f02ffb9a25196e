"""Tuning the weights of a file's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cslm.cores import available_cores
from cslm.errors import InputError
from cslm.files import FilePath
from rescoring import tuning
from rescoring.metrics import Metric, References, metric_named, read_references
from rescoring.nbest.lists import NBest
from rescoring.nbest.moses import read_nbest


@dataclass(frozen=True)
class Tuner:
    metric: Metric
    method: str
    restarts: int
    seed: int
    threads: int | None

    def __post_init__(self) -> None:
        if self.method != "mert":
            raise InputError(f"method={self.method}: no such tuner; choose mert")

    def weights(self, nbest: NBest, references: References, init: tuning.Weights | None) -> tuning.Weights:
        threads = available_cores() if self.threads is None else self.threads
        return tuning.tune(
            nbest, references, self.metric, init=init, restarts=self.restarts, seed=self.seed, threads=threads
        )


def tune(
    nbest: FilePath,
    refs: FilePath | Sequence[FilePath],
    out: FilePath,
    *,
    init: FilePath | None = None,
    metric: str = "bleu",
    method: str = "mert",
    restarts: int = 20,
    tokenize: str = "none",
    ignore_case: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> dict[str, Any]:
    """Write the weights under which the list's best hypotheses score best against the references."""
    tuner = Tuner(metric_named(metric, tokenize, ignore_case), method, restarts, seed, threads)
    start = None if init is None else tuning.read_weights(init)
    lists = read_nbest(nbest)
    references = read_references(refs, lists.ids)
    weights = tuner.weights(lists, references, start)
    weights.save(out)

    def corpus_score(scores: np.ndarray) -> float:
        best = lists.texts.take(lists.best(scores))
        return tuner.metric.score(
            tuner.metric.statistics(best, np.arange(len(best) + 1), references).sum(axis=0)
        )

    return {
        "metric": tuner.metric.name,
        "first_pass": corpus_score(lists.totals),
        "tuned": corpus_score(weights.scores(lists)),
        "weights": weights.dense,
    }
