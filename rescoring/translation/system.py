"""A translation system: its models, their weights, and how it prepares text."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from cslm.backoff import BackoffTable
from cslm.errors import InputError
from rescoring.nbest.lists import UNKNOWN_WORDS, WORD_PENALTY
from rescoring.translation.limits import Limits
from rescoring.translation.search.models import SearchModel
from rescoring.translation.tables import PairTable
from rescoring.translation.tokens import Tokenizer
from rescoring.tuning.weights import MOSES_PENALTY, DenseWeights, Weights

# Features have Moses's names, signs and order, so that lists and weights pass between the two.
REORDERING, DISTORTION = "LexicalReordering0", "Distortion0"
PHRASE_PENALTY, POSTERIOR = "PhrasePenalty0", "InputFeature0"
TUPLE_MODEL, LEXICON = "TupleModel0", "Lexicon0"  # a tuple system's model over tuples, and its table
OVER_TUPLES = "Tuple"  # starts the name of every model that reads tuples

_STARTING_WEIGHTS = {REORDERING: 0.3, DISTORTION: 0.3, WORD_PENALTY: -1.0, UNKNOWN_WORDS: -MOSES_PENALTY}
_STARTING_MODEL_WEIGHT, _OTHER_STARTING_WEIGHT = 0.5, 0.2


@dataclass(frozen=True, eq=False)
class System:
    tables: dict[str, PairTable]
    paths: list[list[str]]  # alternatives; each offers the pairs that all its tables have
    reordering: PairTable | None
    models: dict[str, SearchModel]
    weights: DenseWeights = field(default_factory=dict)  # empty before tuning
    limits: Limits = field(default_factory=Limits)
    source: Tokenizer = field(default_factory=Tokenizer)
    target: Tokenizer = field(default_factory=Tokenizer)
    has_posterior: bool = False  # a feature for that of the path through a confusion network
    case_model: BackoffTable | None = None  # of the target's text before it was lower-cased

    @property
    def has_tuples(self) -> bool:
        return TUPLE_MODEL in self.models

    @cached_property
    def names(self) -> dict[str, slice]:
        """Each feature's columns."""
        widths = {REORDERING: self.reordering.width} if self.reordering is not None else {}
        widths |= dict.fromkeys(
            [DISTORTION, *self.models, WORD_PENALTY, *([] if self.has_tuples else [PHRASE_PENALTY])], 1
        )
        widths |= {name: table.width for name, table in self.tables.items()}
        widths |= {model.unknown_feature: 1 for model in self.models.values() if model.unknown_feature}
        widths |= dict.fromkeys([*[POSTERIOR] * self.has_posterior, UNKNOWN_WORDS], 1)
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
        return self.names[name].start

    def weight(self, name: str) -> float:
        return float(self.vector[self.column(name)])

    def with_limits(self, **limits: int | None) -> Self:
        return replace(self, limits=self.limits.overridden(**limits))

    def for_networks(self) -> Self:
        """Until it is tuned, the posterior weighs twice as much as the language models."""
        if self.has_posterior:
            return self
        weight = 2 * sum(abs(self.weight(name)) for name in self.models) or 1.0
        return replace(self, has_posterior=True, weights=self.weights | {POSTERIOR: (weight,)})

    def with_vector(self, vector: np.ndarray) -> Self:
        return replace(self, weights={name: tuple(vector[at].tolist()) for name, at in self.names.items()})

    def with_weights(self, weights: Weights) -> Self:
        """Moses's hidden penalty becomes the weight of the unknown words."""
        dense = {UNKNOWN_WORDS: (0.0,)} | weights.dense
        if weights.hidden_penalty:
            dense[UNKNOWN_WORDS] = (dense[UNKNOWN_WORDS][0] - weights.hidden_penalty.size,)
        if POSTERIOR in dense and not self.has_posterior:
            return self.for_networks().with_weights(weights)
        wanted = {name: columns.stop - columns.start for name, columns in self.names.items()}
        given = {name: len(values) for name, values in dense.items()}
        for name in wanted | given:
            if given.get(name) != wanted.get(name):
                raise InputError(
                    f"{weights.origin}: {name} has {given.get(name, 'no')} weights here, but "
                    f"{wanted.get(name, 'no')} values in the system; use weights made for this system"
                )
        if weights.total or any(weights.sparse.values()):
            raise InputError(
                f"{weights.origin}: weighs sparse features or a first pass's total, which the decoder lacks; "
                "use weights made for this system"
            )
        return replace(self, weights={name: dense[name] for name in wanted})
