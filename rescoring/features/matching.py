"""Settles the units in which each model, and Model 1, reads a list and its sources."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cslm.interfaces import SentenceScorer
from cslm.runtime.decisions import announce
from cslm.text.matching import SAMPLED_SENTENCES, Say
from cslm.text.sentences import Text
from rescoring.features.chosen import SourceSide, with_chosen_features
from rescoring.features.language_models import (
    TUPLE_STEM,
    DistinctLines,
    distinct_lines,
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

    def settle(self, first_window: NBest) -> None:
        self.scoring = matched(self.scoring, first_window, self.models, self.source, self.say)
        self.is_settled = True

    def distinct(self, window: NBest) -> DistinctLines:
        """The host's share of the work on a window, which another thread may do while a GPU scores."""
        return distinct_lines(window, self.models, self.source.sentences if self.source else None)

    def __call__(self, window: NBest, distinct: DistinctLines | None = None) -> NBest:
        if not self.is_settled:
            self.settle(window)
        distinct = distinct or self.distinct(window)
        scored = with_language_models(window, self.models, self.scoring, distinct, self.say)
        return with_chosen_features(scored, self.scoring, self.source)


def _sample(nbest: NBest, source: SourceSide | None) -> Text:
    rows = np.arange(0, len(nbest), len(nbest) // SAMPLED_SENTENCES + 1)
    text = Text.of(nbest.texts.take(rows))
    if source is None:
        return text
    sentences, numbers = np.unique(np.searchsorted(nbest.offsets, rows, "right") - 1, return_inverse=True)
    return text.translating(Text.of(source.sentences[nbest.ids[each]] for each in sentences), numbers)
