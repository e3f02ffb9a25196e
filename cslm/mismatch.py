"""Tells why a text's words are not a model's: the commonest reason for a model that makes things worse."""

import logging
import string
from collections.abc import Iterator
from itertools import product
from weakref import WeakSet

import numpy as np

from cslm.arrays.ragged import sentences_of
from cslm.interfaces import SentenceScorer
from cslm.spelling import ESCAPE
from cslm.text import Text
from cslm.units import Units, has_subwords
from cslm.vocabulary import END, UNKNOWN, Vocabulary

_HIGH_SHARE = 0.15  # of the running words
_LEAST_GAIN, _LEAST_CURED = 0.01, 0.25  # by a key that is worth naming: of all words, and of the unknown
_EXAMPLES, _SENTENCES = 5, 5000
_REMEDIES = [Units(*switches) for switches in product((False, True), repeat=4) if not all(switches[:2])]

_log = logging.getLogger(__name__)
_warned_of: WeakSet[SentenceScorer] = WeakSet()


def warn_of_mismatch(model: SentenceScorer, text: Text, name: str) -> None:
    """Once for a model, however many windows it scores."""
    if model not in _warned_of and (cause := model.mismatch(_sample(text))):
        _warned_of.add(model)
        _log.warning("warning: %s: %s", name, cause)


def vocabulary_mismatch(text: Text, vocabulary: Vocabulary) -> str | None:
    counts, share = _unknown_counts(text, vocabulary), _share(text, vocabulary)
    if share < _LEAST_GAIN:
        return None
    outcomes = [(_share(units.applied(text), vocabulary), units.keys) for units in _REMEDIES]
    left, keys = min(outcomes, key=lambda outcome: outcome[0] + _LEAST_GAIN * len(outcome[1]))
    keys = keys if left <= (1 - _LEAST_CURED) * share else []
    if share < _HIGH_SHARE and not keys:
        return None
    commonest = [text.vocabulary.words[word] for word in np.argsort(-counts)[:_EXAMPLES] if counts[word]]
    cause = (
        f"it spells words another way: {' '.join(keys)} would leave {left:.0%}"
        if keys
        else next(_other_causes(text, counts, vocabulary))
    )
    return f"{share:.0%} of the words are unknown to the model, such as {' '.join(commonest)!r}; {cause}"


def prose_mismatch(text: Text) -> str | None:
    """For a model of ordinary prose, which spells out any word and so has no unknown ones."""
    words, counts = text.vocabulary.words, text.counts()
    for fault, units, is_faulty, least in (
        ("in upper case", Units(lowercase=True), str.isupper, 0.5),
        ("subwords", Units(join_subwords=True), lambda word: has_subwords([word]), _LEAST_GAIN),
        ("escaped", Units(unescape=True), ESCAPE.search, _LEAST_GAIN),
    ):
        faulty = counts * np.array([bool(is_faulty(word)) for word in words])
        if faulty.sum() > least * counts.sum():
            examples = " ".join(words[word] for word in np.argsort(-faulty)[:_EXAMPLES] if faulty[word])
            return (
                f"{faulty.sum() / counts.sum():.0%} of the words are {fault}, such as {examples!r}, "
                f"unlike the prose that the model learned from; give {units.keys[0]}"
            )
    return None


def _sample(text: Text) -> Text:
    return sentences_of(text, np.arange(0, len(text), len(text) // _SENTENCES + 1)).compacted()


def _unknown_counts(text: Text, vocabulary: Vocabulary) -> np.ndarray:
    return text.counts() * (vocabulary.ids(text.vocabulary.words) == UNKNOWN)


def _share(text: Text, vocabulary: Vocabulary) -> float:
    return _unknown_counts(text, vocabulary).sum() / max(len(text.tokens), 1)


def _other_causes(text: Text, counts: np.ndarray, vocabulary: Vocabulary) -> Iterator[str]:
    known = vocabulary.words[END + 1 :]
    if has_subwords(known) and not has_subwords(text.vocabulary.words):
        yield "it was trained on subwords: train it with join_subwords=true"
    bare = [word.strip(string.punctuation) in vocabulary for word in text.vocabulary.words]
    if counts[bare].sum() >= _LEAST_CURED * counts.sum():
        yield "punctuation is attached to them: tokenise the text as the model's was"
    yield "it was trained on another language, domain or tokenisation"
