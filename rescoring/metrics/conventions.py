"""What counts as the same word: the tokeniser, case, punctuation, and the marks of other tools."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from cslm.errors import InputError, check_choice

_ESCAPED_PUNCTUATION = re.compile("&(?:apos|quot|amp|#91|#93);")  # as Moses's tokeniser writes it


@dataclass(frozen=True)
class Conventions:
    """The keys of these names. `settle` fills in those that are None; until then they count as off."""

    tokenize: str | None = None  # one of sacrebleu's tokenisers
    ignore_case: bool | None = None
    ignore_punctuation: bool | None = None
    join_subwords: bool | None = None
    unescape: bool | None = None
    ignore_noise: bool | None = None
    ignore_spaces: bool | None = None  # in CER
    alternations: bool | None = None  # sclite's, in the references

    # No key sets the rest: they are details of what `settle` decides.
    detokenize: bool = False
    keeps_word_punctuation: bool = False  # so ignoring punctuation leaves "it's" different from "its"
    of_error_rates: "Conventions | None" = None  # where the field counts errors in other words than BLEU's

    @classmethod
    def of_keys(cls, keys: Mapping[str, Any]) -> Self:
        """From a public function's keywords."""
        if others := sorted(keys.keys() - set(COMPARING_KEYS)):
            raise TypeError(f"there is no keyword {others[0]!r}")
        return cls(**keys)

    def signature_fields(self) -> list[str]:
        """What sacrebleu's signatures have no field for."""
        applying = {
            "punct:ignored-around-words" if self.keeps_word_punctuation else "punct:ignored": (
                self.ignore_punctuation
            ),
            "subwords:joined": self.join_subwords,
            "escapes:undone": self.unescape,
            "detok:yes": self.detokenize,
            "noise:ignored": self.ignore_noise,
            "alternations:sclite": self.alternations,
        }
        return [field for field, applies in applying.items() if applies]


EXACT = Conventions()
_DETAILS = ("detokenize", "keeps_word_punctuation", "of_error_rates")
COMPARING_KEYS = tuple(field.name for field in fields(Conventions) if field.name not in _DETAILS)


def tokenizer_named(name: str) -> Callable[[str], str]:
    from sacrebleu.metrics.bleu import BLEU

    check_choice("tokenize", name, BLEU.TOKENIZERS)
    try:
        return BLEU(tokenize=name).tokenizer
    except (ImportError, RuntimeError, OSError) as error:  # it lacks a package, or cannot fetch its model
        reason = " ".join(str(error).split())
        raise InputError(f"the tokeniser {name} cannot be loaded ({reason}); or choose another") from None


def without_punctuation(word: str) -> str:
    """Inside a word too, as jiwer does it: unsegmented Chinese has no other place for it."""
    characters = _ESCAPED_PUNCTUATION.sub("", word)
    return "".join(character for character in characters if unicodedata.category(character)[0] != "P")
