"""Adds the models' scores and all other features to some lists, through a cascade if there is one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cslm.interfaces import SentenceScorer, SentenceScores
from cslm.runtime.decisions import announce
from cslm.text.matching import Say
from rescoring.features.cascade import PENALTY, Cascade, CheapRanking, CostlyModels
from rescoring.features.chosen import SourceSide, with_chosen_features
from rescoring.features.earlier import Earlier
from rescoring.features.language_models import (
    DistinctLines,
    count_target_models,
    distinct_lines,
    model_columns,
    model_scores,
    with_language_models,
)
from rescoring.features.matching import matched
from rescoring.features.scoring import FeatureSettings
from rescoring.nbest.lists import NBest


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
