"""Whether a model that a run is given has learnt the references of the training lists that it is tuned on.

Its text is unknown, but such a model finds those lists far likelier than test's. A back-off model of the
other folds shows how much of that difference is natural. Test's references play no part.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cslm.backoff.estimation import estimate_backoff
from cslm.errors import InputError
from cslm.interfaces import Lines, SentenceScorer
from cslm.mixture.model import LanguageModel
from cslm.mixture.unknown_words import unknown_log_share
from cslm.text.matching import Matching
from cslm.text.sentences import Text
from cslm.text.units import Units
from rescoring.features.language_models import WORD_STEM, stem_of
from rescoring.nbest.lists import NBest
from rescoring.reranking.training_lists import FOLDS, TrainingLists

_BARE = Units(lowercase=True, characters=True, strip_punctuation=True)
_ORDER = 4
_FEWEST_LISTS, _MOST_LISTS = 10, 1000  # that are scored, of each part
# In log probability a word. Models that had learnt the references had a surplus from 0.6 to 4.6, and others
# one of 0.2 at most. Where test is of another domain, a model of train's may widen the natural gap too.
_MOST_SURPLUS, _SHARE_OF_NATURAL_GAP, _STANDARD_ERRORS = 0.3, 1 / 3, 4.0


def check_models_are_new_to(
    training: TrainingLists, test: NBest, models: Sequence[SentenceScorer], keys: Units
) -> None:
    """Refuse any of the `models` that has learnt the `training` references. `keys` are the user's switches.

    A user's own function is not checked, since its scores may have any scale.
    """
    models = [model for model in models if model.origin and stem_of(model) == WORD_STEM]
    if not models or training.folds is None or len(test.ids) < _FEWEST_LISTS:
        return
    own, others = _first_choices(training.nbest), _first_choices(test)
    texts, is_training = own + others, np.repeat([True, False], [len(own), len(others)])
    folds = np.append(training.folds[_sampled(training.nbest)], np.arange(len(others)) % FOLDS)
    lengths = _BARE.applied(Text.of(texts)).lengths + 1
    control = _held_out_log_probs(training, texts, folds) / lengths
    natural_gap, _ = _gap(control, is_training)
    allowed = _MOST_SURPLUS + _SHARE_OF_NATURAL_GAP * max(natural_gap, 0.0)
    for model in models:
        surplus, error = _gap(_log_probs(model, texts, keys) / lengths - control, is_training)
        if surplus > max(allowed, _STANDARD_ERRORS * error):
            raise InputError(
                f"{model.name}: seems to have learnt the references of train.nbest, since it finds those "
                "lists far likelier than test's, and weights that are tuned on them would trust it too much; "
                "give its text as train.text= instead, or other lists as dev.nbest= "
                "(keep_references=true skips this check)"
            )


def _sampled(nbest: NBest) -> slice:
    return slice(None, None, len(nbest.ids) // _MOST_LISTS + 1)


def _first_choices(nbest: NBest) -> list[str]:
    return list(nbest.texts.take(nbest.best(nbest.totals)[_sampled(nbest)]))


def _held_out_log_probs(training: TrainingLists, texts: Sequence[str], folds: np.ndarray) -> np.ndarray:
    """Each text's, under a back-off model of the references that are not in its fold."""
    bare, log_probs = _BARE.applied(Text.of(texts)), np.empty(len(texts))
    for fold in range(FOLDS):
        references = _BARE.applied(training.text(np.asarray(training.folds) != fold))
        table = estimate_backoff(references, _ORDER, quiet=True)
        model = replace(LanguageModel.of(table), unknown_log_share=unknown_log_share(table))
        log_probs[folds == fold] = model.score_text(bare).log_probs[0, folds == fold]
    return log_probs


def _log_probs(model: SentenceScorer, texts: Sequence[str], keys: Units) -> np.ndarray:
    """In silence: the run says which switches it guesses when it scores the lists themselves."""

    def say(_: str) -> None: ...

    text, matching = Text.of(texts), Matching.of_keys(replace(keys | model.units, allow_unknown=True))
    matching = matching.settled(text, model.known_words, model.name, say)
    return model.score_lines(Lines(text, texts), matching, say=say).log_probs[0]


def _gap(values: np.ndarray, is_training: np.ndarray) -> tuple[float, float]:
    """How far the training lists' mean is above test's, and the standard error of that."""
    own, others = values[is_training], values[~is_training]
    return own.mean() - others.mean(), np.sqrt(own.var() / len(own) + others.var() / len(others))
