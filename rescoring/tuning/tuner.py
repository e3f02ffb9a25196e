"""Tuning a list's weights: where to start, and whether the result holds once it is saved."""

import logging
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

from rescoring.metrics import Metric, References
from rescoring.nbest.lists import NBest
from rescoring.tuning.first_pass import first_pass_weights
from rescoring.tuning.problem import Problem
from rescoring.tuning.search import Search
from rescoring.tuning.space import Space
from rescoring.tuning.weight_files import parse_weights
from rescoring.tuning.weights import Weights, by_column, by_name

_ROUNDING = 1e-6  # in points of the metric

_log = logging.getLogger(__name__)


class Tuner(NamedTuple):
    metric: Metric
    search: Search

    def weights(self, nbest: NBest, references: References, init: Weights | None = None) -> Weights:
        """Those under which the list scores at least as well as in the first pass, and as under `init`.

        Where a feature was replaced, the first pass is out of reach: only its hidden penalty is kept.
        """
        first_pass = first_pass_weights(nbest)
        starts = [_completed(init, nbest), first_pass] if init else [first_pass]
        statistics = self.metric.statistics(nbest.texts, nbest.offsets, references)

        space = Space.around(starts, nbest, first_pass.hidden_penalty)
        found = self.search.run(
            space.problem(statistics, self.metric), [space.vector(start) for start in starts]
        )
        if frozen := tuple(compress(space.names(), found.is_frozen)):
            _log.info("%s: constant within every list, so left out of the tuning", ", ".join(frozen))

        # Rounded totals can rank better by luck, so the weights as they will be applied have the last word.
        candidates = [space.weights(found.weights), *starts]
        if not nbest.has_replaced_feature:
            candidates.append(_completed(Weights({}, total=1.0), nbest))
        whole_list = Problem(nbest.features.T, statistics, nbest.offsets, self.metric)
        merits = [whole_list.merit(_as_saved(weights).scores(nbest)) for weights in candidates]
        if merits[0] < found.merit - _ROUNDING:
            _log.warning(
                "the search reached %.2f, but its weights rerank to %.2f; look for extreme feature values",
                abs(found.merit),
                abs(merits[0]),
            )
        return replace(candidates[merits.index(max(merits))], frozen=frozen)


def _as_saved(weights: Weights) -> Weights:
    return parse_weights(weights.as_json(), "the tuned weights")


def _completed(init: Weights, nbest: NBest) -> Weights:
    """The list's new features start at 0, and a total that holds a replaced model's score is left out."""
    init.check_fit(nbest, may_lack=True)
    total = 0.0 if nbest.has_replaced_feature else init.total
    return replace(init, dense=by_name(by_column(init.dense, nbest), nbest), total=total, origin="")
