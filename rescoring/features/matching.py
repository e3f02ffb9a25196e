"""Settles the units in which each model, and Model 1, reads a list and its sources."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cslm.interfaces import SentenceScorer, SentenceScores
from cslm.runtime.decisions import announce
from cslm.text.matching import SAMPLED_SENTENCES, Say
from cslm.text.prose import is_english
from cslm.text.sentences import Text
from rescoring.features.cascade import PENALTY, Cascade, CheapRanking, CostlyModels
from rescoring.features.chosen import SourceSide, with_chosen_features
from rescoring.features.earlier import Earlier
from rescoring.features.language_models import (
    TUPLE_STEM,
    DistinctLines,
    count_target_models,
    distinct_lines,
    model_columns,
    model_scores,
    stem_of,
    with_language_models,
)
from rescoring.features.scoring import MODEL1, FeatureSettings
from rescoring.nbest.lists import NBest


def matched(
    scoring: FeatureSettings,
    nbest: NBest,
    models: Sequence[SentenceScorer],
    source: SourceSide | None = None,
    say: Say = announce,
) -> FeatureSettings:
    """`scoring`, with the open switches turned on that `nbest` calls for. `say` is told of each."""
    sample, matchings = _sample(nbest, source), dict(scoring.matchings)
    for number, model in enumerate(models):
        matching = scoring.matching(str(number), model.units)
        if stem_of(model) != TUPLE_STEM:  # tuples are the decoder's own, and most are rare
            matching = matching.settled(sample, model.known_words, model.name, say)
        matchings[str(number)] = matching
    if source and source.lexicon:
        matching = scoring.matching(MODEL1)
        matchings[MODEL1] = matching.settled(sample, source.known_words, "Model 1", say)
    if scoring.is_english is None and any(model.reads_prose for model in models):
        scoring = replace(scoring, is_english=is_english(sample))
    return replace(scoring, matchings=matchings)


@dataclass
class WindowScorer:
    """Adds the features to each window of one file, or to one request.

    Unless the units are settled already, the first window settles them for all.
    """

    models: Sequence[SentenceScorer]
    scoring: FeatureSettings
    source: SourceSide | None
    say: Say = announce
    is_settled: bool = False
    earlier: Earlier | None = None
    cascade: Cascade | None = None
    # Gives the bonus that each hypothesis will get after ranking, which a cascade must allow for.
    later_bonus: Callable[[NBest], np.ndarray] | None = None

    def settle(self, first_window: NBest) -> None:
        self.scoring = matched(self.scoring, first_window, self.models, self.source, self.say)
        self.is_settled = True

    def distinct(self, window: NBest) -> DistinctLines:
        """The host's share of the work on a window, which another thread may do while a GPU scores."""
        return self._distinct(window, self.models)

    def __call__(self, window: NBest, distinct: DistinctLines | None = None) -> NBest:
        if not self.is_settled:
            self.settle(window)
        if self.cascade:
            return self._cascaded(window, self.cascade)
        distinct = distinct or self.distinct(window)
        scored = with_language_models(window, self.models, self.scoring, distinct, self.say)
        return with_chosen_features(scored, self.scoring, self.source)

    def scores(self, window: NBest, numbers: Sequence[int]) -> dict[int, SentenceScores]:
        """The scores of the models with these `numbers`, by number."""
        distinct = self._distinct(window, [self.models[number] for number in numbers])
        return {
            number: model_scores(number, self.models[number], self.scoring, distinct, self.say)
            for number in numbers
        }

    def with_cheap_features(self, window: NBest, costly: CostlyModels) -> NBest:
        """The lists with all features but those of the `costly` models, under the labels that they keep."""
        return self._with_cheap(window, self._cheap_scores(window, costly))

    def _cascaded(self, window: NBest, cascade: Cascade) -> NBest:
        scores = self._cheap_scores(window, cascade.costly)
        cheap = self._with_cheap(window, scores)
        ranking = CheapRanking.of(cheap, cascade, self.later_bonus(window) if self.later_bonus else None)
        if contested := window.only(ranking.is_scored):
            scores |= self.scores(contested, list(cascade.costly))
        scores |= {number: ranking.spread(scores[number]) for number in cascade.costly}
        return cheap.with_features(self._columns(window, scores) | {PENALTY: ranking.penalties})

    def _cheap_scores(self, window: NBest, costly: CostlyModels) -> dict[int, SentenceScores]:
        """The `costly` models have scores for no hypothesis, so that they use up their labels."""
        self.scoring.check(window, count_target_models(self.models))
        cheap = self.scores(window, [number for number in range(len(self.models)) if number not in costly])
        none = np.empty(0, np.int64)
        return cheap | {
            number: SentenceScores(np.empty((count, 0)), none) for number, count in costly.items()
        }

    def _with_cheap(self, window: NBest, scores: Mapping[int, SentenceScores]) -> NBest:
        columns = self._columns(window, scores)
        return with_chosen_features(window.with_features(columns), self.scoring, self.source)

    def _columns(self, window: NBest, scores: Mapping[int, SentenceScores]) -> dict[str, np.ndarray]:
        in_order = [scores[number] for number in range(len(self.models))]
        columns = model_columns(self.models, in_order, window.names, self.scoring.replace)
        return {name: values for name, values, _ in columns if len(values)}

    def _distinct(self, window: NBest, models: Sequence[SentenceScorer]) -> DistinctLines:
        return distinct_lines(window, models, self.source.sentences if self.source else None, self.earlier)


def _sample(nbest: NBest, source: SourceSide | None) -> Text:
    rows = np.arange(0, len(nbest), len(nbest) // SAMPLED_SENTENCES + 1)
    text = Text.of(nbest.texts.take(rows))
    if source is None:
        return text
    sentences, numbers = np.unique(np.searchsorted(nbest.offsets, rows, "right") - 1, return_inverse=True)
    return text.translating(Text.of(source.sentences[nbest.ids[each]] for each in sentences), numbers)
