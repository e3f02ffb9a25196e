"""Restoring case, by Viterbi over each word's cased forms (Bertoldi et al. 2007, section 2.4)."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from cslm.errors import InputError
from cslm.mixture.model import LanguageModel
from cslm.text.spelling import unescaped
from cslm.text.vocabulary import END
from rescoring.speech import column_search
from rescoring.speech.confusion_networks import Column, ConfusionNetwork
from rescoring.speech.options import STRONG_MARKS


class Recaser:
    """Chooses each word's case with a language model of cased text."""

    def __init__(self, model: LanguageModel) -> None:
        self._model, forms = model, defaultdict(list)
        for word in model.mixture.vocabulary.words[END + 1 :]:
            forms[word.lower()].append(word)
        if model.units.lowercase or all(own == [word] for word, own in forms.items()):
            raise InputError("the model has no word with a capital; train it on text that keeps its case")
        self._forms = {word: dict.fromkeys(own, 1.0) for word, own in forms.items()}
        # The model knows nothing of a form that it lacks, but it shows where its text has capitals.
        beginnings = ["", *(f"<unk> {mark}" for mark in STRONG_MARKS)] if model.mixture.order > 1 else []
        self._capital_after = {before[-1:] for before in beginnings if self._wants_capital(before)}

    def __call__(self, sentences: Iterable[str]) -> list[str]:
        """Recase tokenised sentences. A word that the model lacks keeps its case."""
        networks = [ConfusionNetwork("", self._columns(sentence)) for sentence in sentences]
        paths = column_search.best_paths(networks, self._model)
        return [" ".join(self._with_capitals(words)) for words in paths]

    def in_pieces(self, sentences: Sequence[str], respell: Callable[[str], list[str]]) -> list[str]:
        """Recase sentences whose words the model knows only as the pieces that `respell` gives for them."""
        pieces = (
            " ".join(piece for word in line.split(" ") for piece in respell(word)) for line in sentences
        )
        return list(map(_with_case_of, self(pieces), sentences))

    def _columns(self, sentence: str) -> list[Column]:
        return [self._forms.get(word.lower(), {word: 1.0}) for word in sentence.split(" ") if word]

    def _with_capitals(self, words: list[str]) -> Iterator[str]:
        for before, word in zip(["", *words], words, strict=False):
            is_unseen = capitalised(word) not in self._model.mixture.vocabulary
            yield capitalised(word) if before in self._capital_after and is_unseen else word

    def _wants_capital(self, beginning: str) -> bool:
        """Whether the word after `beginning` more probably starts with a capital than with a small letter."""
        following = self._model.next_words(beginning).items()
        signs = ((math.exp(log_prob), word[0].isupper() - word[0].islower()) for word, log_prob in following)
        return sum(prob * sign for prob, sign in signs) > 0


def is_in_capitals(sentences: Iterable[str]) -> bool:
    """Whether the text has no small letter, apart from those of escapes and <unk>."""
    return re.sub(r"&#?\w+;|<unk>", "", " ".join(sentences)).isupper()


def _with_case_of(pieces: str, line: str) -> str:
    """The line's own words, in the case that their `pieces` have been given."""
    if pieces.lower() == line.lower():
        return pieces
    done, rest = "", line
    for piece in pieces.split(" "):
        # The line may lack the piece's escapes.
        pattern = f"(.*?)(?:({re.escape(piece)})|{re.escape(unescaped(piece))})"
        if match := re.match(pattern, rest, re.IGNORECASE):
            done, rest = done + match[1] + (piece if match[2] else unescaped(piece)), rest[match.end() :]
    return done + rest


def capitalised(word: str) -> str:
    """The word with a capital at its start, unless it has a capital already, as iPhone does."""
    return word[:1].title() + word[1:] if word.islower() else word
