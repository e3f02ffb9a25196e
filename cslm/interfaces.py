"""What the rest of the program may ask of a language model. Every score is a natural log."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from cslm.disk.links import Origin
from cslm.text.matching import KnownWords
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from cslm.text.units import Units
from cslm.text.vocabulary import Vocabulary


class WordModel(Protocol):
    """Predicts a word from the `order - 1` before it, all as ids of its own vocabulary."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def order(self) -> int: ...

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        """The log probability of each n-gram, of the model's order. <s> is never predicted: it has -inf."""


class SentenceScores(NamedTuple):
    log_probs: np.ndarray  # float64 [scores, sentences]: for each direction, or for each member
    unknown_words: np.ndarray  # int64 [sentences]


class Perplexity(NamedTuple):
    without_unknown: float
    with_unknown: float


class PerplexityReport(NamedTuple):
    sentences: int
    words: int  # with one </s> a sentence
    unknown_words: int
    mixture: Perplexity
    members: dict[str, Perplexity]


class WordScore(NamedTuple):
    word: str  # as the model's units spell it
    log_prob: float
    is_known: bool = True


@runtime_checkable
class SentenceScorer(Protocol):
    """A scorer as the jobs use it, with text as arrays.

    A scorer need not be written to this protocol: `cslm.scorers.strings.StringScorer` makes one from any
    function of strings. A model implements it directly only to be spared the strings.
    """

    @property
    def on_cpu(self) -> bool:
        """False if it computes on a GPU, so that the cores can read and write meanwhile."""

    @property
    def reads_source(self) -> bool: ...

    @property
    def units(self) -> Units:
        """The switches that it applies to a text before it scores it."""

    @property
    def without_units(self) -> "SentenceScorer":
        """The same scorer, for text to which the switches have been applied."""

    @property
    def known_words(self) -> KnownWords: ...

    @property
    def origin(self) -> Origin | None:
        """The file, folder or hub's model that it was loaded from, if any."""

    @property
    def member_weights(self) -> dict[str, float]:
        """The weight of each member by its name, if the model is a mixture."""

    def score_text(self, text: Text, by_member: bool = False) -> SentenceScores:
        """The scores of each sentence of `text`: the mixture's or, with `by_member`, each member's."""

    def perplexity(self, sentences: Text) -> PerplexityReport: ...
