"""A translation system: its models, their weights, and how it prepares text."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from cslm.backoff import BackoffTable
from cslm.errors import InputError
from cslm.runtime.plurals import counted
from rescoring.nbest.lists import UNKNOWN_WORDS, WORD_PENALTY
from rescoring.translation.limits import Limits
from rescoring.translation.search.models import SearchModel
from rescoring.translation.tables import PairTable
from rescoring.translation.tokens import Tokenizer
from rescoring.tuning.weights import MOSES_PENALTY, DenseWeights, Weights

# Features have Moses's names, signs and order, so that lists and weights pass between the two.
REORDERING, DISTORTION = "LexicalReordering0", "Distortion0"
PHRASE_PENALTY, POSTERIOR = "PhrasePenalty0", "InputFeature0"
TUPLE_MODEL, TUPLE_TABLE = "TupleModel0", "Lexicon0"  # only a tuple system has these
TUPLE_PREFIX = "Tuple"  # starts the name of every model that reads tuples

_STARTING_WEIGHTS = {REORDERING: 0.3, DISTORTION: 0.3, WORD_PENALTY: -1.0, UNKNOWN_WORDS: -MOSES_PENALTY}
_STARTING_MODEL_WEIGHT, _OTHER_STARTING_WEIGHT = 0.5, 0.2


@dataclass(frozen=True, eq=False)
class System:
    """A log-linear model of translation. Its features are the columns of the n-best lists that it makes."""

    tables: dict[str, PairTable]
    paths: list[list[str]]  # alternatives; each offers the pairs that all its tables have
    reordering: PairTable | None
    models: dict[str, SearchModel]
    weights: DenseWeights = field(default_factory=dict)  # empty before tuning
    limits: Limits = field(default_factory=Limits)
    source: Tokenizer = field(default_factory=Tokenizer)
    target: Tokenizer = field(default_factory=Tokenizer)
    has_posterior: bool = False  # whether the posterior of a path through a confusion network is a feature
    case_model: BackoffTable | None = None  # of the target's text before it was lower-cased

    @property
    def has_tuples(self) -> bool:
        return TUPLE_MODEL in self.models

    @cached_property
    def names(self) -> dict[str, slice]:
        """Each feature's columns."""
        widths = {REORDERING: self.reordering.width} if self.reordering is not None else {}
        penalties = [WORD_PENALTY] if self.has_tuples else [WORD_PENALTY, PHRASE_PENALTY]
        widths |= dict.fromkeys([DISTORTION, *self.models, *penalties], 1)
        widths |= {name: table.width for name, table in self.tables.items()}
        widths |= {model.unknown_feature: 1 for model in self.models.values() if model.unknown_feature}
        widths |= dict.fromkeys([POSTERIOR, UNKNOWN_WORDS] if self.has_posterior else [UNKNOWN_WORDS], 1)
        ends = np.cumsum(list(widths.values())).tolist()
        return {name: slice(end - widths[name], end) for name, end in zip(widths, ends, strict=True)}

    @cached_property
    def vector(self) -> np.ndarray:
        """A weight for each column. Before tuning they are those that Moses starts from."""
        starting = _STARTING_WEIGHTS | dict.fromkeys(self.models, _STARTING_MODEL_WEIGHT)
        vector = np.empty(self.names[UNKNOWN_WORDS].stop)
        for name, columns in self.names.items():
            vector[columns] = self.weights.get(name, starting.get(name, _OTHER_STARTING_WEIGHT))
        return vector

    def column(self, name: str) -> int:
        """The first column of the feature with this name."""
        return self.names[name].start

    def weight(self, name: str) -> float:
        """The weight of a feature that has one value."""
        return float(self.vector[self.column(name)])

    def with_limits(self, **limits: int | None) -> Self:
        """The system with these limits in place of its own, except for those that are None."""
        given = {name: value for name, value in limits.items() if value is not None}
        return replace(self, limits=replace(self.limits, **given))

    def with_posterior_feature(self) -> Self:
        """A system for confusion networks. Untuned, the posterior weighs twice the language models."""
        if self.has_posterior:
            return self
        weight = 2 * sum(abs(self.weight(name)) for name in self.models) or 1.0
        return replace(self, has_posterior=True, weights=self.weights | {POSTERIOR: (weight,)})

    def with_vector(self, vector: np.ndarray) -> Self:
        """The system with these weights, one for each column."""
        return replace(self, weights={name: tuple(vector[at].tolist()) for name, at in self.names.items()})

    def with_weights(self, weights: Weights) -> Self:
        """The system with these weights, which must fit. Moses's hidden penalty weighs unknown words."""
        dense = {UNKNOWN_WORDS: (0.0,)} | weights.dense
        if weights.hidden_penalty:
            dense[UNKNOWN_WORDS] = (dense[UNKNOWN_WORDS][0] - weights.hidden_penalty.size,)
        if POSTERIOR in dense and not self.has_posterior:
            return self.with_posterior_feature().with_weights(weights)
        wanted = {name: columns.stop - columns.start for name, columns in self.names.items()}
        given = {name: len(values) for name, values in dense.items()}
        for name in wanted | given:
            if given.get(name) != wanted.get(name):
                raise InputError(
                    f"{weights.origin}: {name} has {counted(given.get(name, 0), 'weight')} here, but "
                    f"{counted(wanted.get(name, 0), 'value')} in the system; "
                    "use weights made for this system"
                )
        if weights.total or any(weights.sparse.values()):
            raise InputError(
                f"{weights.origin}: weighs sparse features or a first pass's total, which the decoder lacks; "
                "use weights made for this system"
            )
        return replace(self, weights={name: dense[name] for name in wanted})
