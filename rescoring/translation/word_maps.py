"""How a language model spells a system's words (Bertoldi et al. 2007, section 3.3)."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, UNKNOWN, Vocabulary
from rescoring.translation.tokens import Tokenizer


@dataclass(frozen=True)
class WordMap:
    """How one language model spells the system's words. It is false if it changes none."""

    lowercase: bool = False
    spellings: dict[str, str] = field(default_factory=dict)  # other words stay as they are

    @classmethod
    def read(cls, path: FilePath) -> Self:
        """Read a file whose lines are a system's word, and then the model's spelling of it."""
        spellings: dict[str, str] = {}
        for number, line in enumerate(Tokenizer().text(Strings.read(path)), 1):
            word, *spelled = line.split(" ")
            if line and len(spelled) != 1:
                raise InputError(f"{path}:{number}: is not two words; write a word, then the model's for it")
            if line and spellings.setdefault(word, spelled[0]) != spelled[0]:
                raise InputError(f"{path}:{number}: maps '{word}' a second time; keep one line for each word")
        return cls(spellings=spellings)

    def __bool__(self) -> bool:
        return self.lowercase or bool(self.spellings)

    def applied(self, text: Text) -> Text:
        """The text in the model's spellings, word for word. A word that would become a marker is unknown."""
        if not self:
            return text
        words = text.vocabulary.words
        words = [word.lower() if self.lowercase else self.spellings.get(word, word) for word in words]
        vocabulary = Vocabulary(words)
        ids = vocabulary.ids(words)
        return Text(vocabulary, np.where(ids > END, ids, UNKNOWN)[text.tokens], text.offsets)
