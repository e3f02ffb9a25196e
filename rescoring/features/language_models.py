"""Language-model scores and unknown-word counts as features (Schwenk 2006, sections 3 and 4)."""

from collections.abc import Sequence

from cslm.interfaces import SentenceScorer
from cslm.text import Text
from rescoring.features.names import unused_labels
from rescoring.features.scoring import Scoring
from rescoring.nbest.lists import REPLACED_PREFIX, NBest


def with_language_models(nbest: NBest, models: Sequence[SentenceScorer], scoring: Scoring) -> NBest:
    """Add `CSLM0`, `OOV0` and so on, numbered after any that the list has. Each string is scored once."""
    scoring.check(nbest, len(models))
    if not models:
        return nbest
    strings, places = nbest.texts.distinct()
    text = Text.of(strings)
    if scoring.lowercase:
        text = text.respelled(str.lower)

    score_names, count_names = unused_labels("CSLM", nbest), unused_labels("OOV", nbest)
    if scoring.replace is not None:
        score_names, count_names = iter([scoring.replace]), iter([REPLACED_PREFIX + scoring.replace])
    columns = {}
    for model in models:
        scores = model.score_text(text, scoring.members)
        columns.update({next(score_names): log_probs[places] for log_probs in scores.log_probs})
        columns[next(count_names)] = scores.unknown_words[places]
    return nbest.with_features(columns)
