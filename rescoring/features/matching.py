"""Settles the units in which each model, and Model 1, reads a list and its sources."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cslm.interfaces import SentenceScorer
from cslm.runtime.decisions import announce
from cslm.text.matching import SAMPLED_SENTENCES, Say
from cslm.text.prose import is_english
from cslm.text.sentences import Text
from rescoring.features.chosen import SourceSide
from rescoring.features.language_models import (
    TUPLE_STEM,
    stem_of,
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


def _sample(nbest: NBest, source: SourceSide | None) -> Text:
    rows = np.arange(0, len(nbest), len(nbest) // SAMPLED_SENTENCES + 1)
    text = Text.of(nbest.texts.take(rows))
    if source is None:
        return text
    sentences, numbers = np.unique(np.searchsorted(nbest.offsets, rows, "right") - 1, return_inverse=True)
    return text.translating(Text.of(source.sentences[nbest.ids[each]] for each in sentences), numbers)
