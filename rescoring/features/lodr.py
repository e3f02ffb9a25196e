"""A bigram model of a recogniser's training transcripts, which stands for the one that it has learnt itself.

With a negative weight it takes that out again: the low-order density ratio, or LODR (Zheng et al., 2022).
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from cslm.backoff import BackoffTable, KenlmBinary
from cslm.backoff.estimation import estimate_backoff
from cslm.mixture.model import LanguageModel
from cslm.mixture.unknown_words import unknown_log_share
from cslm.runtime.decisions import unannounced
from cslm.text.sentences import Text
from cslm.text.training_units import training_units
from cslm.text.units import Units

LODR = "LODR"
_ORDER = 2


class TranscriptModel(LanguageModel):
    own_name = "the model of lodr="
    feature_name = LODR

    @classmethod
    def of_table(cls, table: BackoffTable | KenlmBinary) -> Self:
        return replace(cls.of(table), unknown_log_share=unknown_log_share(table))


def transcript_table(texts: Sequence[Text], keys: Units) -> BackoffTable:
    """The bigram model of the `texts`, under the user's switches."""
    with unannounced():  # scoring says which switches fit the lists to it
        units = training_units(keys, texts)
    return estimate_backoff(units.applied(Text.join(texts)), _ORDER, quiet=True)
