"""Tuning the weights of a file's features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cslm.cores import available_cores
from cslm.files import FilePath, Files, paths_of
from rescoring import tuning
from rescoring.metrics import Metric, References, metric_named
from rescoring.metrics.references import needed_references
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import Reading


@dataclass(frozen=True)
class Tuner:
    metric: Metric
    method: str
    restarts: int
    seed: int
    threads: int | None
    stabilise: bool = True

    def __post_init__(self) -> None:
        self._search()  # bad settings are refused before any list is read

    def weights(self, nbest: NBest, references: References, init: tuning.Weights | None) -> tuning.Weights:
        return tuning.tune(nbest, references, self.metric, self._search(), init)

    def _search(self) -> tuning.Search:
        threads = available_cores() if self.threads is None else self.threads
        return tuning.Search(self.method, self.restarts, self.seed, threads, self.stabilise)


def tune(
    nbest: Files,
    refs: Files | None,
    out: FilePath,
    *,
    init: FilePath | None = None,
    metric: str = "bleu",
    method: str = "mert",
    restarts: int = 20,
    stabilise: bool = True,
    tokenize: str = "none",
    ignore_case: bool = False,
    ignore_punctuation: bool = False,
    join_subwords: bool = False,
    format: str | None = None,
    manifest: FilePath | None = None,
    beam_size: int | None = None,
    acoustic_scale: float | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> dict[str, Any]:
    """Write the weights under which the list's best hypotheses score best against the references.

    Several lists, from decoder runs over the same sentences, are pooled. `refs=None` takes the list's own.
    """
    target = metric_named(metric, tokenize, ignore_case, ignore_punctuation, join_subwords)
    tuner = Tuner(target, method, restarts, seed, threads, stabilise)
    start = None if init is None else tuning.read_weights(init)
    lists = tuning.read_pool(paths_of(nbest), Reading(format, manifest, beam_size, acoustic_scale))
    references = needed_references(lists, refs, "refs")
    weights = tuner.weights(lists, references, start)
    weights.save(out)

    def corpus_score(scores: np.ndarray) -> float:
        best = lists.texts.take(lists.best(scores))
        return target.score(target.statistics(best, np.arange(len(best) + 1), references).sum(axis=0))

    return {
        "metric": target.name,
        "first_pass": corpus_score(lists.totals),
        "tuned": corpus_score(weights.scores(lists)),
        "weights": weights.dense,
        "frozen": list(weights.frozen),
    }
