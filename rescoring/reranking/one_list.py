"""Ranking one list of strings by its models' scores, without the cost of packing it into an `NBest`."""

import math
from collections.abc import Mapping, Sequence
from operator import attrgetter, mul

import numpy as np

from cslm.errors import InputError
from cslm.interfaces import Lines, SentenceScorer
from cslm.text.matching import Matching, Say
from cslm.text.sentences import Text, as_text
from cslm.text.units import Units
from rescoring.features.language_models import TUPLE_STEM, model_columns, stem_of
from rescoring.nbest.lists import CHARACTER_PENALTY, WORD_PENALTY, NBest, checked_column
from rescoring.nbest.sentences import SCORE_LABEL, checked_totals, packed
from rescoring.reranking.requests import Ranked, as_sentences
from rescoring.tuning.weights import Weights


class OneList:
    """The features of `hypotheses`: at first their length, and the first pass's `scores` or else ranks."""

    def __init__(self, hypotheses: Sequence[str], scores: Sequence[float] | None) -> None:
        (sentence,) = as_sentences([hypotheses], None if scores is None else [scores])
        self._texts, self._sentence = list(map(str, hypotheses)), sentence
        totals, self._text = checked_totals(sentence), Text.of(self._texts)
        lengths = [0.0 - len(text.split()) for text in sentence.texts]
        self._columns: dict[str, list[float]] = {SCORE_LABEL: totals.tolist(), WORD_PENALTY: lengths}
        self._usual_weights = {SCORE_LABEL: float(scores is not None)}

    @property
    def most_words(self) -> int:
        return -int(min(self._columns[WORD_PENALTY]))

    def add_models(self, models: Sequence[SentenceScorer], keys: Units, source: str | None, say: Say) -> None:
        """Add each model's features, under the switches `keys` and those that the list calls for.

        `source` is the sentence that the list translates, and `say` is told of each switch that is guessed.
        """
        lines = with_source = Lines(self._text, self._texts)
        if source is not None:
            text = self._text.translating(as_text([source]), np.zeros(len(self._texts), np.int64))
            with_source = Lines(text, self._texts, [source])
        scores = []
        for model in models:
            if stem_of(model) == TUPLE_STEM:
                raise InputError("the model reads tuples, and the list has none; give a tuple system's list")
            own = with_source if model.reads_source else lines
            matching = Matching.of_keys(keys | model.units).settled(
                own.text, model.known_words, model.name, say
            )
            scores.append(model.score_lines(own, matching, say=say))
        for name, column, is_score in model_columns(models, scores, set(self._columns)):
            self._columns[name] = checked_column(name, column, lambda _: self._sentence.id).tolist()
            self._usual_weights[name] = float(is_score)

    def packed(self, weights: Mapping[str, float] | None) -> tuple[NBest, Weights]:
        """The list with its features as arrays, and the `weights` that `best_first` would apply to it."""
        nbest = packed([self._sentence]).with_features(
            {name: np.array(column) for name, column in self._columns.items() if name != SCORE_LABEL}
        )
        named = dict.fromkeys(nbest.names, 0.0) | dict(self._usual_weights if weights is None else weights)
        return nbest, Weights({name: (weight,) for name, weight in named.items()})

    def best_first(self, weights: Mapping[str, float] | None) -> list[Ranked]:
        """The hypotheses by their weighted sums; by default, those of the scores. Ties keep their order."""
        weights = self._usual_weights if weights is None else weights
        names, columns = list(self._columns), list(self._columns.values())
        try:
            vector = [float(weights.get(name, 0)) for name in (*names, CHARACTER_PENALTY)]
        except (TypeError, ValueError):
            raise InputError("weights: must map features to numbers, as tune_strings gives them") from None
        if unknown := [name for name in weights if name not in names and name != CHARACTER_PENALTY]:
            raise InputError(
                f"there are weights for {', '.join(unknown)}, which the list lacks; it has {', '.join(names)}"
            )
        if CHARACTER_PENALTY in weights:  # tuning adds it for a script without spaces
            columns.append([0.0 - len("".join(text.split())) for text in self._texts])
        if not any(vector):
            raise InputError("all weights are 0, so they cannot rank; give some feature a weight")
        items = [
            Ranked(text, sum(map(mul, vector, row)), place, dict(zip(names, row, strict=False)))
            for place, (text, *row) in enumerate(zip(self._texts, *columns, strict=True))
        ]
        score_of = attrgetter("score")
        if not all(map(math.isfinite, map(score_of, items))):
            raise InputError("the scores overflow; scale the weights or the features down")
        return sorted(items, key=score_of, reverse=True)  # which is stable in reverse too
