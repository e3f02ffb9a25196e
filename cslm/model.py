"""A word model put to work on sentences."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cslm.errors import InputError
from cslm.interfaces import SentenceScores
from cslm.mixture import Mixture
from cslm.ngrams import NGrams
from cslm.spans import cut_by_budget
from cslm.text import Text
from cslm.vocabulary import UNKNOWN

DEFAULT_MEMORY = 1024  # megabytes


class Perplexity(NamedTuple):
    without_unknown: float
    with_unknown: float


class PerplexityReport(NamedTuple):
    sentences: int
    words: int  # with one </s> a sentence
    unknown_words: int
    mixture: Perplexity
    members: dict[str, Perplexity]


@dataclass(frozen=True)
class LanguageModel:
    """A sentence scorer. A lone back-off model is a mixture of one."""

    mixture: Mixture
    # Where <unk> was trained as a class of words, the log of one word's share of it.
    unknown_log_share: float = 0.0
    memory: int = DEFAULT_MEMORY

    def score(self, sentences: Iterable[str]) -> np.ndarray:
        """The natural-log probability of each tokenised sentence, its end included."""
        return self.score_text(_as_text(sentences)).log_probs[0]

    def score_text(self, text: Text, by_member: bool = False) -> SentenceScores:
        def answers(ngrams: NGrams) -> Iterable[np.ndarray]:
            return self.mixture.member_log_probs(ngrams) if by_member else [self.mixture.log_probs(ngrams)]

        text = text.encoded(self.mixture.vocabulary)
        unknown = np.diff(np.searchsorted(np.flatnonzero(text.tokens == UNKNOWN), text.offsets))
        sums = self._sentence_sums(text, answers, len(self.mixture.members) if by_member else 1)
        return SentenceScores(sums + self.unknown_log_share * unknown, unknown)

    def perplexity(self, sentences: Text | Iterable[str]) -> PerplexityReport:
        """The perplexity of the mixture and of each member, with and without the unknown words."""

        def answers(ngrams: NGrams) -> Iterable[np.ndarray]:
            members = list(self.mixture.member_log_probs(ngrams))
            for log_probs in (self.mixture.mixed(members), *members):
                yield np.where(ngrams.words == UNKNOWN, 0, log_probs)
                yield log_probs + self.unknown_log_share * (ngrams.words == UNKNOWN)

        text = _as_text(sentences).encoded(self.mixture.vocabulary)
        if not len(text):
            raise InputError("there is no text to measure perplexity on; give at least one sentence")
        words, unknown = len(text.tokens) + len(text), int(np.sum(text.tokens == UNKNOWN))
        sums = self._sentence_sums(text, answers, 2 * (1 + len(self.mixture.members))).sum(axis=1)
        with np.errstate(over="ignore"):
            figures = np.exp(-sums.reshape(-1, 2) / [words - unknown, words])
        mixture, *members = map(Perplexity._make, figures.tolist())
        named = dict(zip(self.mixture.members, members, strict=True))
        return PerplexityReport(len(text), words, unknown, mixture, named)

    def _sentence_sums(
        self, text: Text, answers: Callable[[NGrams], Iterable[np.ndarray]], count: int
    ) -> np.ndarray:
        """[count, sentences]: each of the answers for the text's n-grams, summed over each sentence."""
        sums = np.empty((count, len(text)))
        for sentences in self._parts(text):
            part = text.part(sentences)
            ngrams, places = NGrams.of_text(part, self.mixture.order)
            firsts = part.offsets[:-1] + np.arange(len(part))
            for row, values in zip(sums, answers(ngrams), strict=True):
                row[sentences] = np.add.reduceat(values[places], firsts, dtype=float)
        return sums

    def _parts(self, text: Text) -> Sequence[slice]:
        bytes_a_word = 240 + 16 * self.mixture.order  # at the peak, if no n-gram recurs
        return cut_by_budget(text.offsets + np.arange(len(text) + 1), (self.memory << 20) // bytes_a_word)


def _as_text(sentences: Text | Iterable[str]) -> Text:
    if isinstance(sentences, Text):
        return sentences
    return Text.of([sentences] if isinstance(sentences, str) else sentences)
