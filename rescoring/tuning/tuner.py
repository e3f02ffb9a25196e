"""Tuning a list's weights: from named features to the arrays that MERT takes, and back."""

from dataclasses import dataclass, replace

import numpy as np

from cslm.errors import InputError
from cslm.spans import offsets_of
from rescoring.metrics import Metric, References
from rescoring.nbest.lists import NBest
from rescoring.tuning.first_pass import first_pass_weights
from rescoring.tuning.mert import Problem, mert
from rescoring.tuning.weights import HiddenPenalty, Weights, by_column, by_name, sparse_scores

# MERT overfits many or rare features, so only a few common sparse ones get a weight of their own.
_MOST_SPARSE = 20
_LEAST_SPARSE_SHARE = 0.1


def tune(
    nbest: NBest,
    references: References,
    metric: Metric,
    *,
    init: Weights | None = None,
    restarts: int = 20,
    seed: int = 0,
    threads: int = 1,
) -> Weights:
    """Weights under which the list scores at least as well as in the first pass.

    Where a feature was replaced, the first pass is out of reach: only its hidden penalty is kept.
    """
    for name, value, least in (("restarts", restarts, 0), ("seed", seed, 0), ("threads", threads, 1)):
        if value < least:
            raise InputError(f"{name}={value} is out of range; give {least} or more")
    first_pass = first_pass_weights(nbest)
    starts = [_completed(init, nbest), first_pass] if init else [first_pass]
    statistics = metric.statistics(nbest.texts, nbest.offsets, references)

    space = _Space.around(starts, nbest, first_pass.hidden_penalty)
    vectors = [space.vector(start) for start in starts]
    found = mert(space.problem(statistics, metric), vectors, restarts=restarts, seed=seed, threads=threads)

    # Rounded totals can rank better by luck, so the last word goes to the weights as they will be applied.
    candidates = [space.weights(found), *starts]
    if not nbest.has_replaced_feature:
        candidates.append(_completed(Weights({}, total=1.0), nbest))
    whole_list = Problem(nbest.features.T, statistics, nbest.offsets, metric)
    return max(candidates, key=lambda weights: whole_list.merit(weights.scores(nbest)))


def _completed(init: Weights, nbest: NBest) -> Weights:
    """The list's new features start at 0, and a total that holds a replaced model's score is left out."""
    init.check_fit(nbest, may_lack=True)
    total = 0.0 if nbest.has_replaced_feature else init.total
    return replace(init, dense=by_name(by_column(init.dense, nbest), nbest), total=total, origin="")


@dataclass(frozen=True)
class _Space:
    """What is tuned, in order: dense features, common sparse ones, the rare ones as one, the total."""

    nbest: NBest
    common: list[str]
    rare: dict[str, float]  # their starting weights, which keep their proportions
    uses_total: bool
    hidden_penalty: HiddenPenalty | None

    @classmethod
    def around(cls, starts: list[Weights], nbest: NBest, hidden_penalty: HiddenPenalty | None) -> "_Space":
        common = _common_sparse_features(nbest)
        rare = {name: weight for name, weight in starts[0].sparse.items() if name not in common}
        return cls(nbest, common, rare, any(start.total for start in starts), hidden_penalty)

    def vector(self, weights: Weights) -> np.ndarray:
        common = [weights.sparse.get(name, 0.0) for name in self.common]
        return np.array([*by_column(weights.dense, self.nbest), *common, bool(weights.sparse), weights.total])

    def weights(self, vector: np.ndarray) -> Weights:
        *common, rare_scale, total = vector[self.nbest.features.shape[1] :].tolist()
        sparse = dict(zip(self.common, common, strict=True))
        sparse |= {name: rare_scale * weight for name, weight in self.rare.items()}
        return Weights(by_name(vector, self.nbest), sparse, total, self.hidden_penalty)

    def problem(self, statistics: np.ndarray, metric: Metric) -> Problem:
        """Only each list's least penalised hypotheses take part: the penalty outweighs any tuned score."""
        nbest = self.nbest
        hidden = self.hidden_penalty.scores(nbest) if self.hidden_penalty else np.zeros(len(nbest))
        takes_part = hidden == np.repeat(hidden[nbest.best(hidden)], np.diff(nbest.offsets))
        columns = np.vstack(
            [
                nbest.features.T,
                *(sparse_scores({name: 1.0}, nbest) for name in self.common),
                sparse_scores(self.rare, nbest),
                (nbest.totals - hidden) * self.uses_total,
            ]
        )
        offsets = offsets_of(takes_part)[nbest.offsets]
        return Problem(columns.compress(takes_part, axis=1), statistics[takes_part], offsets, metric)


def _common_sparse_features(nbest: NBest) -> list[str]:
    if nbest.sparse is None:
        return []
    counts = np.bincount(nbest.sparse.numbers)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_SPARSE]
    return [nbest.sparse.names[at] for at in commonest if counts[at] >= _LEAST_SPARSE_SHARE * len(nbest)]
