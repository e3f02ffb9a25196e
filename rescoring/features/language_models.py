"""Language-model scores and unknown-word counts as features (Schwenk 2006, sections 3 and 4)."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain, islice

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from cslm.mixture.model import LanguageModel
from cslm.runtime.decisions import announce
from cslm.scorers.loading import name_of
from cslm.text.matching import Say
from cslm.text.sentences import Text
from cslm.text.vocabulary import END
from rescoring.features.names import unused_labels
from rescoring.features.scoring import Scoring
from rescoring.nbest.lists import REPLACED_PREFIX, TUPLE_MIDDLE, NBest

# The stem of a model's score tells what it reads: the words, those and the source, or the tuples.
WORD_STEM, SOURCE_STEM, TUPLE_STEM = "CSLM", "CSTM", "TupleCSLM"
UNKNOWN_STEMS = {WORD_STEM: "OOV", SOURCE_STEM: "CSTMOOV", TUPLE_STEM: "TupleOOV"}


def with_language_models(
    nbest: NBest,
    models: Sequence[SentenceScorer],
    scoring: Scoring,
    sources: Mapping[str, str] | None = None,
    say: Say = announce,
) -> NBest:
    """Add `CSLM0`, `OOV0` and so on, numbered after any that the list has. `sources` are by sentence id."""
    scoring.check(nbest, count_target_models(models))
    if not models:
        return nbest
    labels = {stem: unused_labels(stem, nbest) for pair in UNKNOWN_STEMS.items() for stem in pair}
    if scoring.replace is not None:
        stem = stem_of(models[0])
        for key, label in (
            (stem, scoring.replace),
            (UNKNOWN_STEMS[stem], REPLACED_PREFIX + scoring.replace),
        ):
            labels[key] = chain([label], labels[key])
    distinct = cache(lambda stem: _distinct(nbest, stem, sources))
    columns: dict[str, np.ndarray] = {}
    for number, model in enumerate(models):
        text, places = distinct(stem := stem_of(model))
        matching = scoring.matching(str(number), model.units)
        if stem == TUPLE_STEM:  # tuples are the decoder's own, and never misspelt
            matching = matching._replace(cures_strays=False)
        text = matching.applied(text, model.known_words, name_of(model), say)
        scores, first_label = model.without_units.score_text(text, scoring.members), next(labels[stem])
        own_labels = [first_label, *islice(labels[stem], len(scores.log_probs) - 1)]
        columns.update(zip(own_labels, scores.log_probs[:, places], strict=True))
        columns[next(labels[UNKNOWN_STEMS[stem]])] = scores.unknown_words[places]
    return nbest.with_features(columns)


def count_target_models(models: Sequence[SentenceScorer]) -> int:
    """How many could claim a replaced feature's place: the first, and any other that reads no source."""
    return len(models[:1]) + sum(not model.reads_source for model in models[1:])


def stem_of(model: SentenceScorer) -> str:
    words = model.mixture.vocabulary.words[END + 1 :] if isinstance(model, LanguageModel) else []
    reads_tuples = bool(words) and all(TUPLE_MIDDLE in word for word in words)
    return SOURCE_STEM if model.reads_source else TUPLE_STEM if reads_tuples else WORD_STEM


def _distinct(nbest: NBest, stem: str, sources: Mapping[str, str] | None) -> tuple[Text, np.ndarray]:
    """Each thing to score once, and which of them each hypothesis is."""
    lines = nbest.tuples if stem == TUPLE_STEM else nbest.texts
    if lines is None:
        raise InputError("the model reads tuples, and the list has none; give a tuple system's list")
    strings, places = lines.distinct()
    if stem == SOURCE_STEM and sources is not None:
        sentences = row_numbers(nbest.offsets).astype(np.int64)
        _, rows, places = np.unique(sentences * len(strings) + places, return_index=True, return_inverse=True)
        text = Text.of(lines.take(rows)).translating(
            Text.of(map(sources.__getitem__, nbest.ids)), sentences[rows]
        )
    else:
        text = Text.of(strings)
    return text, places
