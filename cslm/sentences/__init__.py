"""The one reader for files of sentences: references, training text, sources and hypotheses."""

from cslm.sentences.fields import Role
from cslm.sentences.file import SentenceFile
from cslm.sentences.reading import read_sentences, sentences_in

__all__ = ["Role", "SentenceFile", "read_sentences", "sentences_in"]
