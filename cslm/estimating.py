"""A back-off model alone, from files to an ARPA file."""

from cslm.backoff import kneser_ney
from cslm.backoff.arpa import write_arpa
from cslm.bitexts import read_texts
from cslm.disk.files import FilePath, Files
from cslm.disk.guard import guarded
from cslm.errors import check_range
from cslm.model import LanguageModel
from cslm.recipe import LONGEST_ORDER
from cslm.text import Text


@guarded
def estimate(text: Files, out: FilePath, *, order: int = 4) -> LanguageModel:
    """Estimate a modified Kneser-Ney model of tokenised text, and save it as the ARPA file `out`."""
    check_range("order", order, 1, LONGEST_ORDER)
    table = kneser_ney.estimate(Text.join(read_texts(text)), order)
    write_arpa(table, out)
    return LanguageModel.of(table)
