"""What a run adds to the lists of dev and test: first hypotheses, and then features for them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.interfaces import SentenceScorer
from rescoring.features.chosen import SourceSide
from rescoring.features.matching import WindowScorer, matched
from rescoring.features.scoring import FeatureSettings
from rescoring.nbest.lists import NBest
from rescoring.nbest.proposals import Proposer, proposed


class Fold(NamedTuple):
    """Some of the lists that are tuned on, and models that have not learnt from their references."""

    lists: np.ndarray  # for each list, whether it is one of them
    models: Sequence[SentenceScorer]  # in the places of the run's own


@dataclass(frozen=True)
class Rescorer:
    """Each mapping is by part, and may lack a part."""

    models: Sequence[SentenceScorer]
    scorings: Mapping[str, FeatureSettings]
    sources: Mapping[str, SourceSide] = field(default_factory=dict)
    corrections: Mapping[str, Proposer] = field(default_factory=dict)
    proposers: Mapping[str, Sequence[Proposer]] = field(default_factory=dict)  # they follow the corrections
    folds: Sequence[Fold] = ()  # of dev, if the models have learnt from it

    def matched_to(self, lists: Mapping[str, NBest]) -> Self:
        """With the units that the lists call for. Test starts from dev's, as later lists will."""
        dev = matched(self.scorings["dev"], lists["dev"], self.models, self.sources.get("dev"))
        test = matched(dev, lists["test"], self.models, self.sources.get("test"))
        return replace(self, scorings={"dev": dev, "test": test})

    def without_corrections(self) -> Self:
        return replace(self, corrections={})

    def __call__(self, part: str, nbest: NBest) -> NBest:
        """The lists of this `part`, with the added hypotheses and the new features."""
        corrections = [self.corrections[part]] if self.corrections else []
        nbest = proposed(nbest, [*corrections, *self.proposers.get(part, ())])

        def scored(lists: NBest, models: Sequence[SentenceScorer]) -> NBest:
            return WindowScorer(models, self.scorings[part], self.sources.get(part), is_settled=True)(lists)

        if part != "dev" or not self.folds:
            return scored(nbest, self.models)
        columns: dict[str, np.ndarray] = {}
        for fold in self.folds:
            own = scored(
                replace(nbest.of_sentences(np.flatnonzero(fold.lists)), edited=frozenset()), fold.models
            )
            for name in filter(own.edited.__contains__, own.names):
                column = columns.setdefault(name, np.empty(len(nbest)))
                column[fold.lists[row_numbers(nbest.offsets)]] = own.features[:, own.names[name].start]
        return nbest.with_features(columns)
