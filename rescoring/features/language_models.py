"""Language-model scores and unknown-word counts as features (Schwenk 2006, sections 3 and 4)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from cslm.text import Text
from rescoring.nbest.lists import REPLACED_PREFIX, NBest


@dataclass(frozen=True)
class Scoring:
    """How models become features."""

    replace: str | None = None  # the feature whose place the score takes
    members: bool = False  # a feature for each member of a mixture
    lowercase: bool = False  # fold case for scoring; the hypotheses stay as they are

    def check(self, nbest: NBest, models: int) -> None:
        if self.replace is None:
            return
        if self.members or models > 1:
            raise InputError(f"replace={self.replace}: takes one score; give one model, and no members=true")
        single = [name for name, columns in nbest.names.items() if columns.stop - columns.start == 1]
        if self.replace not in single:
            raise InputError(
                f"replace={self.replace}: the list has no one-valued feature of that name; "
                f"it has {', '.join(single) or 'none'}"
            )


def with_language_models(nbest: NBest, models: Sequence[SentenceScorer], scoring: Scoring) -> NBest:
    """Add `CSLM0`, `OOV0` and so on, numbered after any that the list has. Each string is scored once."""
    scoring.check(nbest, len(models))
    strings, places = nbest.texts.distinct()
    text = Text.of(strings)
    if scoring.lowercase:
        text = text.respelled(str.lower)

    score_names, count_names = _unused_names("CSLM", nbest), _unused_names("OOV", nbest)
    if scoring.replace is not None:
        score_names, count_names = iter([scoring.replace]), iter([REPLACED_PREFIX + scoring.replace])
    columns = {}
    for model in models:
        scores = model.score_text(text, scoring.members)
        columns.update({next(score_names): log_probs[places] for log_probs in scores.log_probs})
        columns[next(count_names)] = scores.unknown_words[places]
    return nbest.with_features(columns)


def _unused_names(stem: str, nbest: NBest) -> Iterator[str]:
    return (name for number in count() if (name := f"{stem}{number}") not in nbest.names)
