"""From a list's named features to the arrays that a tuner takes, and back."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rescoring.metrics.metric import Metric
from rescoring.nbest.lists import DECODER_LABEL, LENGTH_TERM, REPLACED_PREFIX, NBest
from rescoring.tuning.first_pass import has_decoder_labels
from rescoring.tuning.held_out import FeatureRoles
from rescoring.tuning.problem import Problem
from rescoring.tuning.weights import HiddenPenalty, Weights, by_column, by_name, sparse_scores

# MERT overfits many or rare features, so only a few common sparse ones get a weight of their own.
_MOST_SPARSE = 20
_LEAST_SPARSE_SHARE = 0.1

_DECODERS = re.compile(rf"{DECODER_LABEL.pattern}|WordPenalty\d+|LM\d+|lm")


@dataclass(frozen=True)
class Parameters:
    """What is tuned, in order: dense features, common sparse ones, the rare ones as one, the total."""

    nbest: NBest
    common: list[str]  # the sparse features that get a weight of their own
    rare: dict[str, float]  # the starting weights of the others, which keep their proportions
    uses_total: bool
    hidden_penalty: HiddenPenalty | None

    @classmethod
    def around(
        cls, starts: list[Weights], nbest: NBest, hidden_penalty: HiddenPenalty | None
    ) -> "Parameters":
        common = _common_sparse_features(nbest)
        rare = {name: weight for name, weight in starts[0].sparse.items() if name not in common}
        return cls(nbest, common, rare, any(start.total for start in starts), hidden_penalty)

    def vector(self, weights: Weights) -> np.ndarray:
        """The weights as the search takes them. `weights` turns such a vector back."""
        common = [weights.sparse.get(name, 0.0) for name in self.common]
        return np.array([*by_column(weights.dense, self.nbest), *common, bool(weights.sparse), weights.total])

    def weights(self, vector: np.ndarray) -> Weights:
        *common, rare_scale, total = vector[self.nbest.features.shape[1] :].tolist()
        sparse = dict(zip(self.common, common, strict=True))
        sparse |= {name: rare_scale * weight for name, weight in self.rare.items()}
        return Weights(by_name(vector, self.nbest), sparse, total, self.hidden_penalty)

    def names(self) -> list[str]:
        """The names of the features that have a weight of their own, which come first."""
        dense = [
            name if columns.stop - columns.start == 1 else f"{name}[{column - columns.start}]"
            for name, columns in self.nbest.names.items()
            for column in range(columns.start, columns.stop)
        ]
        return dense + self.common

    def roles(self) -> FeatureRoles:
        """What the labels tell of each parameter."""
        nbest = self.nbest
        labels = [name for name, columns in nbest.names.items() for _ in range(columns.start, columns.stop)]
        others = len(self.common) + 2

        def flags(test: Callable[[str], object], sparse: bool = False) -> np.ndarray:
            return np.array([*(bool(test(label)) for label in labels), *[sparse] * others])

        # Sparse features, or a score that was not printed, leave a decoder's total unexplained.
        is_opaque = self.uses_total and has_decoder_labels(nbest)
        return FeatureRoles(
            is_length=flags(LENGTH_TERM.fullmatch),
            is_replaced=flags(lambda label: REPLACED_PREFIX + label in nbest.names),
            is_in_total=flags(_DECODERS.fullmatch, sparse=True) & is_opaque,
        )

    def problem(self, statistics: np.ndarray, metric: Metric) -> Problem:
        """The arrays to tune on, given the metric's `statistics` for each hypothesis.

        Only each list's least penalised hypotheses take part: the penalty outweighs any tuned score.
        """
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
        return Problem(columns, statistics, nbest.offsets, metric).part(takes_part)


def _common_sparse_features(nbest: NBest) -> list[str]:
    if nbest.sparse is None:
        return []
    counts = np.bincount(nbest.sparse.numbers)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_SPARSE]
    return [nbest.sparse.names[at] for at in commonest if counts[at] >= _LEAST_SPARSE_SHARE * len(nbest)]
