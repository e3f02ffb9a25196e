"""Tuning the weights of a file's features."""

import numpy as np

from cslm.disk.files import paths_of
from cslm.jobs.job import job
from cslm.runtime.figures import Result
from rescoring.jobs.options.lists import TuneOptions
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.metric import with_undecoded_statistics
from rescoring.metrics.references import needed_references
from rescoring.metrics.targets import tuning_metric
from rescoring.nbest.options import ReadingSettings
from rescoring.tuning.pooling import read_pool
from rescoring.tuning.search import WeightSearch
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weight_files import read_weights


class TuneResult(Result):
    metric: str
    signature: str
    first_pass: float  # the metric's score before tuning
    tuned: float  # and after it
    weights: dict[str, tuple[float, ...]]  # by feature
    undecoded: int  # how many references have no list
    frozen: list[str]  # the features that are constant within every list


@job(TuneOptions)
def tune(options: TuneOptions) -> TuneResult:
    """Write the weights under which the list's best hypotheses score best against the references.

    Several lists, from decoder runs over the same sentences, are pooled.
    """
    conventions = Conventions.from_options(options)
    metric_named(options.metric, conventions)  # so that a wrong name does not wait for the lists to be read
    start = None if options.init is None else read_weights(options.init)
    lists = read_pool(paths_of(options.nbest), ReadingSettings.from_options(options))
    references = needed_references(lists, options.refs, "refs", options)
    target = tuning_metric(options.metric, conventions, lists, references)
    weights = Tuner(target, WeightSearch.from_options(options)).weights(lists, references, start)
    weights.save(options.out)

    def corpus_score(scores: np.ndarray) -> float:
        best = lists.texts.take(lists.best(scores))
        rows = target.statistics(best, np.arange(len(best) + 1), references)
        return target.score(with_undecoded_statistics(rows, target, references).sum(axis=0))

    figures = {
        "metric": target.name,
        "signature": target.signature(references),
        "first_pass": corpus_score(lists.totals),
        "tuned": corpus_score(weights.scores(lists)),
        "weights": weights.dense,
        "undecoded": len(references.undecoded),
        "frozen": list(weights.frozen),
    }
    return TuneResult(figures)
