"""The oracle of Schwenk 2006, section 4.1: a back-off model of the references themselves."""

from cslm.backoff.kneser_ney import estimate
from cslm.model import LanguageModel
from cslm.strings import Strings
from cslm.text import Text

_ORDER = 4


def cheating_model(references: Strings, lowercase: bool) -> LanguageModel:
    text = Text.of(references)
    table = estimate(text.respelled(str.lower) if lowercase else text, _ORDER, quiet=True)
    return LanguageModel.of(table)
