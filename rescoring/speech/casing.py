"""Restoring case, by Viterbi over each word's cased forms (Bertoldi et al. 2007, section 2.4)."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from cslm.errors import InputError
from cslm.mixture.model import LanguageModel
from cslm.text.spelling import unescaped
from cslm.text.vocabulary import END
from rescoring.speech import hidden
from rescoring.speech.networks import ConfusionNetwork
from rescoring.speech.punctuation import STRONG


class Recaser:
    def __init__(self, model: LanguageModel) -> None:
        self._model, forms = model, defaultdict(list)
        for word in model.mixture.vocabulary.words[END + 1 :]:
            forms[word.lower()].append(word)
        if model.units.lowercase or all(own == [word] for word, own in forms.items()):
            raise InputError("the model has no word with a capital; train it on text that keeps its case")
        self._forms = {word: dict.fromkeys(own, 1.0) for word, own in forms.items()}
        # The model knows nothing of a form that it lacks, but it shows where its text has capitals.
        beginnings = ["", *(f"<unk> {mark}" for mark in STRONG)] if model.mixture.order > 1 else []
        self._capital_after = {before[-1:] for before in beginnings if self._wants_capital(before)}

    def __call__(self, sentences: Iterable[str]) -> list[str]:
        """Tokenised, with single spaces. A word that the model lacks keeps its own case."""
        networks = [
            ConfusionNetwork(
                "", [self._forms.get(word.lower(), {word: 1.0}) for word in sentence.split(" ") if word]
            )
            for sentence in sentences
        ]
        return [" ".join(self._with_capitals(words)) for words in hidden.best_paths(networks, self._model)]

    def _with_capitals(self, words: list[str]) -> Iterator[str]:
        for before, word in zip(["", *words], words, strict=False):
            is_unseen = capitalised(word) not in self._model.mixture.vocabulary
            yield capitalised(word) if before in self._capital_after and is_unseen else word

    def _wants_capital(self, beginning: str) -> bool:
        following = self._model.next_words(beginning).items()
        return (
            sum(math.exp(log_prob) * (word[0].isupper() - word[0].islower()) for word, log_prob in following)
            > 0
        )


def with_case_of(pieces: str, line: str) -> str:
    """The line's own words, in the case that their `pieces` have been given."""
    if pieces.lower() == line.lower():
        return pieces
    done, rest = "", line
    for piece in pieces.split(" "):
        pattern = (
            f"(.*?)(?:({re.escape(piece)})|{re.escape(unescaped(piece))})"  # the line may lack its escapes
        )
        if match := re.match(pattern, rest, re.IGNORECASE):
            done, rest = done + match[1] + (piece if match[2] else unescaped(piece)), rest[match.end() :]
    return done + rest


def capitalised(word: str) -> str:
    """Unless it has a capital already, as iPhone does."""
    return word[:1].title() + word[1:] if word.islower() else word
