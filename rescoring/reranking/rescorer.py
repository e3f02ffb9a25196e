"""What a run adds to the lists of dev and test: first hypotheses, and then features for them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.interfaces import SentenceScorer
from rescoring.features.cascade import Cascade, CostlyModels
from rescoring.features.chosen import SourceSide
from rescoring.features.earlier import Earlier
from rescoring.features.matching import matched
from rescoring.features.scoring import FeatureSettings
from rescoring.features.window_scorer import WindowScorer
from rescoring.hotwords.matching import HotWords
from rescoring.hotwords.untuned import hot_word_counts
from rescoring.nbest.lists import NBest
from rescoring.nbest.proposals import Proposer, proposed


class Fold(NamedTuple):
    """Some of the lists that are tuned on, and models that have not learnt from their references."""

    lists: np.ndarray  # for each list, whether it is one of them
    models: Sequence[SentenceScorer]  # in the places of the run's own


@dataclass(frozen=True)
class Rescorer:
    """A run's models and settings. Each mapping is keyed by a part, "dev" or "test", and may lack one."""

    models: Sequence[SentenceScorer]
    scorings: Mapping[str, FeatureSettings]
    sources: Mapping[str, SourceSide] = field(default_factory=dict)
    corrections: Mapping[str, Proposer] = field(default_factory=dict)
    proposers: Mapping[str, Sequence[Proposer]] = field(default_factory=dict)  # they follow the corrections
    folds: Sequence[Fold] = ()  # of dev, if the models have learnt from it
    earlier: Mapping[str, Earlier] = field(default_factory=dict)
    untuned_hotwords: Mapping[str, Mapping[str, HotWords]] = field(default_factory=dict)  # and then by id
    cascade: Cascade | None = None

    def matched_to(self, lists: Mapping[str, NBest]) -> Self:
        """With the units that the lists call for. Test starts from dev's, as later lists will."""
        dev = matched(self.scorings["dev"], lists["dev"], self.models, self.sources.get("dev"))
        test = matched(dev, lists["test"], self.models, self.sources.get("test"))
        return replace(self, scorings={"dev": dev, "test": test})

    def without_corrections(self) -> Self:
        return replace(self, corrections={})

    def with_prose(self, is_on: bool) -> Self:
        return replace(
            self, scorings={part: replace(own, prose=is_on) for part, own in self.scorings.items()}
        )

    def __call__(self, part: str, nbest: NBest) -> NBest:
        """The lists of this `part`, with the added hypotheses and the new features."""
        return self.scored(part, self.proposed(part, nbest))

    def proposed(self, part: str, nbest: NBest) -> NBest:
        """All the lists of this `part`, with the added hypotheses."""
        corrections = [self.corrections[part]] if self.corrections else []
        return proposed(nbest, [*corrections, *self.proposers.get(part, ())])

    def scorer(self, part: str) -> WindowScorer:
        hotwords = self.untuned_hotwords.get(part)
        return WindowScorer(
            self.models,
            self.scorings[part],
            self.sources.get(part),
            is_settled=True,
            earlier=self.earlier.get(part),
            cascade=self.cascade,
            later_bonus=partial(hot_word_counts, by_id=hotwords) if hotwords else None,
        )

    def scored(
        self, part: str, nbest: NBest, numbers: np.ndarray | None = None, without: CostlyModels | None = None
    ) -> NBest:
        """The lists with the new features.

        Args:
            part: "dev" or "test".
            nbest: The lists, with any added hypotheses.
            numbers: The lists' numbers within the part, if they are only some of its lists.
            without: Models whose features are left out.
        """

        def scored(lists: NBest, models: Sequence[SentenceScorer]) -> NBest:
            scorer = replace(self.scorer(part), models=models)
            return scorer.with_cheap_features(lists, without) if without else scorer(lists)

        if part != "dev" or not self.folds:
            return scored(nbest, self.models)
        columns: dict[str, np.ndarray] = {}
        for fold in self.folds:
            if not (is_own := fold.lists if numbers is None else fold.lists[numbers]).any():
                continue
            own = scored(replace(nbest.of_sentences(np.flatnonzero(is_own)), edited=frozenset()), fold.models)
            for name in filter(own.edited.__contains__, own.names):
                column = columns.setdefault(name, np.empty(len(nbest)))
                column[is_own[row_numbers(nbest.offsets)]] = own.features[:, own.names[name].start]
        return nbest.with_features(columns)
