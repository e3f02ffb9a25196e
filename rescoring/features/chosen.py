"""Adds the features that `features=` chooses (Bertoldi et al. 2007, section 2.3)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.interfaces import SentenceScorer
from cslm.text.matching import KnownWords
from cslm.text.sentences import Text
from rescoring.features import consensus, model1
from rescoring.features.candidates import Candidates, candidate_batches
from rescoring.features.language_models import with_language_models
from rescoring.features.names import LABELS, NEED_LEXICON, unused_labels
from rescoring.features.posteriors import posteriors
from rescoring.features.scoring import MODEL1, Scoring
from rescoring.lexicon import Lexicon
from rescoring.nbest.lists import NBest


class SourceSide(NamedTuple):
    """What source-aware models and Model 1's features need beside the list."""

    sentences: Mapping[str, str]  # by id
    lexicon: Lexicon | None

    @property
    def known_words(self) -> KnownWords:
        """Model 1's."""
        assert self.lexicon
        return KnownWords(self.lexicon.target_words, self.lexicon.source_words)


def with_all_features(
    nbest: NBest, models: Sequence[SentenceScorer], scoring: Scoring, source: SourceSide | None = None
) -> NBest:
    """The models' columns, then the chosen ones."""
    scored = with_language_models(nbest, models, scoring, source.sentences if source else None)
    return with_chosen_features(scored, scoring, source)


def with_chosen_features(nbest: NBest, scoring: Scoring, source: SourceSide | None = None) -> NBest:
    """A hypothesis's values depend on its own list alone, so they are the same in any window."""
    if not scoring.features:
        return nbest
    columns = {name: np.empty(len(nbest)) for name in scoring.features}
    if "rank" in columns:
        columns["rank"] = -np.log(_ranks(nbest))
    row_posteriors = posteriors(nbest.totals, nbest.offsets, scoring.posterior_scale)
    monolingual = columns.keys() - {"rank", *NEED_LEXICON}
    for candidates in candidate_batches(nbest, scoring.units) if monolingual else ():
        masses = candidates.summed(row_posteriors)
        for name in monolingual:
            columns[name][candidates.rows] = _values(name, candidates, masses)[candidates.places]
    if scoring.needs_lexicon:
        _fill_model1(columns, nbest, scoring, source)
    return nbest.with_features({next(unused_labels(LABELS[name], nbest)): columns[name] for name in columns})


def _fill_model1(
    columns: dict[str, np.ndarray], nbest: NBest, scoring: Scoring, source: SourceSide | None
) -> None:
    assert source and source.lexicon
    matching, known = scoring.matching(MODEL1), source.known_words
    for candidates in candidate_batches(nbest, matching.target, known.target):
        sentences = Text.of(source.sentences[sentence] for sentence in nbest.ids[candidates.sentences])
        sentences = matching.source.applied(sentences, known.source)
        for name, scores in ("model1", model1.direct_scores), ("inverse_model1", model1.inverse_scores):
            if name in columns:
                values = scores(candidates, sentences, source.lexicon)
                columns[name][candidates.rows] = values[candidates.places]


def _values(name: str, candidates: Candidates, masses: np.ndarray) -> np.ndarray:
    match name:
        case "ngram_frequency":
            return consensus.ngram_frequency(candidates)
        case "duplicates":
            return np.log(candidates.duplicates)
        case "ngram_posterior":
            return consensus.ngram_posterior(candidates, masses)
        case "length_posterior":
            return consensus.length_posterior(candidates, masses)
        case "word_count":
            return candidates.text.lengths
    raise ValueError(f"there is no feature {name}")


def _ranks(nbest: NBest) -> np.ndarray:
    """From 1, by the total: a list need not be sorted."""
    lists, ranks = row_numbers(nbest.offsets), np.empty(len(nbest))
    ranks[np.lexsort((-nbest.totals, lists))] = np.arange(1, len(nbest) + 1) - nbest.offsets[lists]
    return ranks
