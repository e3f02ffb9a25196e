"""The grammar's phrases in an invented language too: without articles, with postpositions, and ambiguous."""

from random import Random

from rescoring.sample.grammar import expansion

_ARTICLES = {"a", "the", "some"}
_PREPOSITIONS = {"to", "for", "at", "on", "by", "from", "near", "in", "with", "of"}
_LETTERS_KEPT = 3  # so that "stamps" and "station" become one word


def sentence_pair(random: Random, symbol: str = "SENTENCE") -> tuple[str, str]:
    """The invented language's sentence, and the English."""
    sources, targets, waiting = [], [], []
    for word in expansion(random, symbol):
        source, target = sentence_pair(random, word) if word.isupper() else (_invented(word), word)
        targets.append(target)
        if word in _PREPOSITIONS:
            waiting.append(source)
        elif word not in _ARTICLES:
            sources += [source, *waiting]
            waiting.clear()
    return " ".join(sources + waiting), " ".join(targets)


def _invented(word: str) -> str:
    return f"{word[:_LETTERS_KEPT][::-1]}u"
