"""A back-off model alone, from files to an ARPA file."""

from typing import Any

from cslm.backoff import kneser_ney
from cslm.backoff.arpa import write_arpa
from cslm.disk.files import FilePath, Files
from cslm.disk.guard import guarded
from cslm.errors import check_range
from cslm.mixture.model import LanguageModel
from cslm.text.bitexts import read_texts
from cslm.text.sentences import Text
from cslm.text.training_units import training_units
from cslm.text.units import Units
from cslm.training.recipe import LONGEST_ORDER


@guarded
def estimate(
    text: Files, out: FilePath, *, order: int = 4, ids: bool | None = None, **units: Any
) -> LanguageModel:
    """Estimate a modified Kneser-Ney model of tokenised text, and save it as the ARPA file `out`.

    `units` are switches such as `lowercase`, which prepare the text.
    """
    check_range("order", order, 1, LONGEST_ORDER)
    texts = read_texts(text, has_ids=ids)
    keys = training_units(Units(**units), texts)
    table = kneser_ney.estimate(keys.applied(Text.join(texts)), order)
    write_arpa(table, out)
    return LanguageModel.of(table, Units.of(keys.switches_on))
