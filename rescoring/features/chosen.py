"""Adding the features that `features=` chooses (Bertoldi et al. 2007, section 2.3)."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cslm.text.matching import KnownWords
from cslm.text.sentences import Text
from rescoring.features.candidates import Candidates, candidate_batches
from rescoring.features.catalogue import LIST_FEATURES
from rescoring.features.posteriors import posteriors
from rescoring.features.scoring import MODEL1, FeatureSettings, unused_labels
from rescoring.lexicon import Lexicon
from rescoring.nbest.lists import NBest


class SourceSide(NamedTuple):
    """What source-aware models and Model 1's features need beside the list."""

    sentences: Mapping[str, str]  # by id
    lexicon: Lexicon | None

    @property
    def known_words(self) -> KnownWords:
        """The words that Model 1 knows, on both sides."""
        assert self.lexicon
        return KnownWords(self.lexicon.target_words, self.lexicon.source_words)


def with_chosen_features(nbest: NBest, scoring: FeatureSettings, source: SourceSide | None = None) -> NBest:
    """The list with a column for each of `scoring.features`. Model 1's features need the `source`.

    A hypothesis's values depend on its own list alone, so they are the same in any window.
    """
    features = [LIST_FEATURES[name] for name in scoring.features]
    columns = {
        each: each.computed(nbest) if each.needs == "list" else np.empty(len(nbest)) for each in features
    }

    def fill(needs: str, candidates: Candidates, *inputs: object) -> None:
        for feature, column in columns.items():
            if feature.needs == needs:
                column[candidates.rows] = feature.computed(candidates, *inputs)[candidates.places]

    if any(feature.needs == "candidates" for feature in features):
        row_posteriors = posteriors(nbest.totals, nbest.offsets, scoring.posterior_scale)
        for candidates in candidate_batches(nbest, scoring.units):
            fill("candidates", candidates, candidates.summed(row_posteriors))
    if scoring.needs_lexicon:
        assert source and source.lexicon
        matching, known = scoring.matching(MODEL1), source.known_words
        for candidates in candidate_batches(nbest, matching.target, known.target):
            sentences = Text.of(source.sentences[sentence] for sentence in nbest.ids[candidates.sentences])
            fill("lexicon", candidates, matching.source.applied(sentences, known.source), source.lexicon)
    labelled = {
        next(unused_labels(feature.label, nbest.names)): column for feature, column in columns.items()
    }
    return nbest.with_features(labelled) if labelled else nbest
