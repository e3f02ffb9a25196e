"""What counts as the same word: the tokeniser, case and punctuation."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from cslm.errors import InputError, check_choice

_ESCAPED_PUNCTUATION = re.compile("&(?:apos|quot|amp|#91|#93);")  # as Moses's tokeniser writes it


@dataclass(frozen=True)
class Conventions:
    tokenize: str = "none"  # one of sacrebleu's tokenisers
    ignore_case: bool = False
    ignore_punctuation: bool = False
    join_subwords: bool = False


EXACT = Conventions()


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
