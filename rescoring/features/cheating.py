"""The oracle of Schwenk 2006, section 4.1: a back-off model of the references themselves."""

from cslm.arrays.strings import Strings
from cslm.backoff.kneser_ney import estimate
from cslm.model import LanguageModel
from cslm.text import Text
from cslm.units import Units

_ORDER = 4


def cheating_model(references: Strings, units: Units) -> LanguageModel:
    return LanguageModel.of(estimate(units.applied(Text.of(references)), _ORDER, quiet=True))
