"""Tuning the weights of a file's features."""

from typing import Any

import numpy as np

from cslm.disk.files import FilePath, Files, paths_of
from cslm.disk.guard import guarded
from cslm.runtime.figures import Figures
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.references import needed_references
from rescoring.metrics.targets import tuning_metric
from rescoring.metrics.undecoded import with_undecoded
from rescoring.nbest.options import Reading
from rescoring.tuning.pooling import read_pool
from rescoring.tuning.search import Search
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weight_files import read_weights


@guarded
def tune(
    nbest: Files,
    refs: Files | None,
    out: FilePath,
    *,
    init: FilePath | None = None,
    metric: str | None = None,
    method: str = "mert",
    restarts: int = 20,
    stabilize: bool = True,
    format: str | None = None,
    manifest: FilePath | None = None,
    beam_size: int | None = None,
    acoustic_scale: float | None = None,
    rank_by: str | None = None,
    ids: bool | None = None,
    check_references: bool = True,
    ignore_undecoded: bool = False,
    seed: int = 0,
    threads: int | None = None,
    **comparing: Any,
) -> Figures:
    """Write the weights under which the list's best hypotheses score best against the references.

    Several lists, from decoder runs over the same sentences, are pooled. `refs=None` takes the list's own.
    `comparing` are the metrics' keys, such as `tokenize` and `ignore_case`.
    They and `metric` are told from the data unless they are given.
    """
    keys = Conventions.of_keys(comparing)
    metric_named(metric, keys)  # so that a wrong name does not wait for the lists to be read
    search = Search(method, restarts, seed, threads, stabilize)
    start = None if init is None else read_weights(init)
    lists = read_pool(paths_of(nbest), Reading(format, manifest, beam_size, acoustic_scale, rank_by))
    references = needed_references(
        lists, refs, "refs", check_references=check_references, ignore_undecoded=ignore_undecoded, has_ids=ids
    )
    target = tuning_metric(metric, keys, lists, references)
    weights = Tuner(target, search).weights(lists, references, start)
    weights.save(out)

    def corpus_score(scores: np.ndarray) -> float:
        best = lists.texts.take(lists.best(scores))
        rows = target.statistics(best, np.arange(len(best) + 1), references)
        return target.score(with_undecoded(rows, target, references).sum(axis=0))

    return {
        "metric": target.name,
        "signature": target.signature(references),
        "first_pass": corpus_score(lists.totals),
        "tuned": corpus_score(weights.scores(lists)),
        "weights": weights.dense,
        "undecoded": len(references.undecoded),
        "frozen": list(weights.frozen),
    }
