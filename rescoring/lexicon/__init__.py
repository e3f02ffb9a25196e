"""Word translation probabilities: bitexts, IBM Model 1, and its tables in both directions."""

from rescoring.lexicon.bitext import Bitext
from rescoring.lexicon.model1 import train_model1
from rescoring.lexicon.store import read_lexicon, write_lexicon
from rescoring.lexicon.table import Lexicon, TranslationTable

__all__ = ["Bitext", "Lexicon", "TranslationTable", "read_lexicon", "train_model1", "write_lexicon"]
