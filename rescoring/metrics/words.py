"""Hypotheses and references as word ids, tokenised as sacrebleu does it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cslm.errors import InputError
from cslm.spans import word_spans
from cslm.strings import Strings


class Words(NamedTuple):
    """Text i is `ids[offsets[i]:offsets[i + 1]]`. Sentence s has the texts from `groups[s]` to the next."""

    ids: np.ndarray  # int32
    offsets: np.ndarray  # int64
    groups: np.ndarray  # int64


def tokenizer_named(name: str) -> Callable[[str], str]:
    from sacrebleu.metrics.bleu import BLEU

    if name not in BLEU.TOKENIZERS:
        raise InputError(f"unknown tokeniser {name!r}; choose one of {', '.join(BLEU.TOKENIZERS)}")
    try:
        return BLEU(tokenize=name).tokenizer
    except (ImportError, RuntimeError, OSError) as error:  # it lacks a package, or cannot fetch its model
        reason = " ".join(str(error).split())
        raise InputError(f"the tokeniser {name} cannot be loaded ({reason}); or choose another") from None


class Splitter:
    """Turns texts into words. Unlike a language model's, these have no markers: <s> is just a word."""

    def __init__(self, tokenize: str, lowercase: bool, at_unicode_spaces: bool) -> None:
        self._tokenizer = None if tokenize == "none" else tokenizer_named(tokenize)
        self._fold: Callable[[str], str] = str.lower if lowercase else str
        self._at_unicode_spaces = at_unicode_spaces

    def split(self, texts: Strings, groups: np.ndarray, ids: dict[str, int]) -> Words:
        """`ids` numbers the words and gains the new ones, so that two calls can share it."""
        if self._tokenizer:
            texts = Strings.of(self._tokenizer(self._fold(text).rstrip()) for text in texts)
        spellings, numbers, offsets = _split_at_ascii_spaces(texts)
        if self._at_unicode_spaces and any(word.split() != [word] for word in spellings):
            respaced = Strings.of(" ".join(text.split()) for text in texts)
            spellings, numbers, offsets = _split_at_ascii_spaces(respaced)
        if not self._tokenizer:
            spellings = [self._fold(word) for word in spellings]
        shared = np.array([ids.setdefault(word, len(ids)) for word in spellings], np.int32)
        return Words(shared[numbers], offsets, groups)


def _split_at_ascii_spaces(texts: Strings) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The distinct words, each running word's place among them, and each text's first word."""
    starts, ends, offsets = word_spans(texts.data, texts.starts, texts.ends)
    spellings, numbers = Strings(texts.data, starts, ends).distinct()
    return list(spellings), numbers, offsets
