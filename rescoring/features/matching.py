"""Settles the units in which each model, and Model 1, reads a list and its sources."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cslm.interfaces import SentenceScorer
from cslm.runtime.decisions import announce
from cslm.scorers.loading import name_of
from cslm.text.matching import SAMPLED_SENTENCES, Say
from cslm.text.sentences import Text
from rescoring.features.chosen import SourceSide, with_all_features
from rescoring.features.language_models import TUPLE_STEM, stem_of
from rescoring.features.scoring import MODEL1, Scoring
from rescoring.nbest.lists import NBest


def matched(
    scoring: Scoring,
    nbest: NBest,
    models: Sequence[SentenceScorer],
    source: SourceSide | None = None,
    say: Say = announce,
) -> Scoring:
    """The settings, with the open switches that this list calls for."""
    sample, matchings = _sample(nbest, source), dict(scoring.matchings)
    for number, model in enumerate(models):
        if stem_of(model) != TUPLE_STEM:  # tuples are the decoder's own, and most are rare
            matching = scoring.matching(str(number), model.units)
            matchings[str(number)] = matching.settled(sample, model.known_words, name_of(model), say)
    if source and source.lexicon:
        matching = scoring.matching(MODEL1)
        matchings[MODEL1] = matching.settled(sample, source.known_words, "Model 1", say)
    return replace(scoring, matchings=matchings)


class WindowScorer:
    """Adds the features to each window of one file. The first window settles the units for all."""

    def __init__(self, models: Sequence[SentenceScorer], scoring: Scoring, source: SourceSide | None) -> None:
        self._models, self._scoring, self._source = models, scoring, source
        self._is_settled = False

    def settle(self, first_window: NBest) -> None:
        self._scoring = matched(self._scoring, first_window, self._models, self._source)
        self._is_settled = True

    def __call__(self, window: NBest) -> NBest:
        if not self._is_settled:
            self.settle(window)
        return with_all_features(window, self._models, self._scoring, self._source)


def _sample(nbest: NBest, source: SourceSide | None) -> Text:
    rows = np.arange(0, len(nbest), len(nbest) // SAMPLED_SENTENCES + 1)
    text = Text.of(nbest.texts.take(rows))
    if source is None:
        return text
    sentences, numbers = np.unique(np.searchsorted(nbest.offsets, rows, "right") - 1, return_inverse=True)
    return text.translating(Text.of(source.sentences[nbest.ids[each]] for each in sentences), numbers)
