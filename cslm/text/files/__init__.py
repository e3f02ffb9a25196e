"""The one reader for files of sentences: references, training text, sources and hypotheses."""

from cslm.text.files.fields import Role
from cslm.text.files.file import SentenceFile
from cslm.text.files.reading import read_sentences, sentences_in

__all__ = ["Role", "SentenceFile", "read_sentences", "sentences_in"]
