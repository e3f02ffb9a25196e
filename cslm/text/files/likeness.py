"""How alike two sentences are, whatever their case, spaces, subwords and punctuation."""

import re
from collections.abc import Sequence

from cslm.text.vocabulary import composed

_IDEOGRAPH = re.compile("[\u3400-\u9fff]")
_NO_LETTERS = re.compile(r"&#?\w+;|[\W_]")
_PARAPHRASE = 0.22  # the mean likeness above which sentences say the same


def letter_runs(text: str) -> set[str]:
    """The text's trigrams of letters, and its ideographs, each of which says about as much."""
    letters = _NO_LETTERS.sub("", composed(text).casefold())
    runs = {letters[start : start + 3] for start in range(len(letters) - 2)}
    return runs.union(_IDEOGRAPH.findall(letters))


def likeness(first: set[str], second: set[str]) -> float:
    """Dice's coefficient of two sets of `letter_runs`, from 0 to 1."""
    return 2 * len(first & second) / max(len(first) + len(second), 1)


def are_paraphrases(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two columns hold wordings of the same sentences, in one language."""
    pairs = [pair for pair in zip(first, second, strict=True) if all(pair)]
    total = sum(likeness(letter_runs(one), letter_runs(other)) for one, other in pairs)
    return total > _PARAPHRASE * len(pairs)
