"""The oracle of Schwenk 2006, section 4.1: a back-off model of the references themselves."""

from dataclasses import replace

from cslm.backoff.estimation import estimate_backoff
from cslm.mixture.model import LanguageModel
from cslm.text.scripts import is_unsegmented
from cslm.text.sentences import Text
from rescoring.features.language_models import distinct_lines, with_language_models
from rescoring.features.matching import matched
from rescoring.features.scoring import FeatureSettings
from rescoring.metrics.references import References
from rescoring.nbest.lists import NBest

_ORDER = 4


def with_cheating_model(nbest: NBest, references: References, scoring: FeatureSettings) -> NBest:
    """The list with the features of a model of its `references`, in the units that `scoring` gives.

    How that model is matched to the list is of no concern to users, so it is not announced.
    """
    text, units = Text.of(references.texts), replace(scoring.units, allow_unknown=True)
    if units.characters is None and is_unsegmented(text):
        units = replace(units, characters=True)
    models = [LanguageModel.of(estimate_backoff(units.applied(text), _ORDER, quiet=True))]
    own = matched(FeatureSettings(replace=scoring.replace, units=units), nbest, models, say=_say_nothing)
    return with_language_models(nbest, models, own, distinct_lines(nbest, models), _say_nothing)


def _say_nothing(decision: str) -> None:
    pass
