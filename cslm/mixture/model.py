"""A mixture of word models as a scorer of sentences. This is what `cslm.load` returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from typing import Self

import numpy as np

from cslm.backoff.linked import table_of
from cslm.backoff.table import BackoffTable
from cslm.disk.links import Origin
from cslm.errors import InputError
from cslm.interfaces import Perplexity, PerplexityReport, SentenceScorer, SentenceScores, WordModel, WordScore
from cslm.mixture.interpolation import Mixture
from cslm.mixture.placement import HOST, Array, NGramValues, Placement, as_float64, library_of
from cslm.neural.inference import NetworkModel
from cslm.options import DEFAULT_MEMORY
from cslm.runtime.decisions import announce_once
from cslm.runtime.figures import Figures
from cslm.text.matching import KnownWords, Matching
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text, as_text
from cslm.text.units import AS_WRITTEN, Units
from cslm.text.vocabulary import END, START, UNKNOWN, Vocabulary

_SHORT_ORDER = 5


@dataclass(frozen=True, eq=False)
class LanguageModel(SentenceScorer):
    """Scores tokenised sentences with a mixture of word models. A lone back-off model is a mixture of one."""

    mixture: Mixture
    # Where <unk> was trained as a class of words, the log of one word's share of it.
    unknown_log_share: float = 0.0
    memory: int = DEFAULT_MEMORY
    placement: Placement = HOST
    backward: Mixture | None = None  # reads each sentence from right to left, for a score of its own
    units: Units = AS_WRITTEN
    source_words: Vocabulary | None = None
    origin: Origin | None = None
    figures: Figures = field(default_factory=dict)  # what `train` or `mix` measured as it made the model
    threads: int | None = 1  # for a lone table; networks have their own, and None is every core

    @classmethod
    def of(cls, backoff: WordModel, units: Units = AS_WRITTEN) -> Self:
        """The model whose only member is `backoff`, and which applies the switches `units`."""
        return cls(Mixture({"backoff": backoff}, [1.0]), units=units)

    @property
    def on_cpu(self) -> bool:
        return self.placement is HOST

    @property
    def suits_small_windows(self) -> bool:
        """Short contexts recur across a file, and a full softmax costs too much to compute them again."""
        return not self.on_cpu or not any(
            isinstance(member, NetworkModel) and member.order <= _SHORT_ORDER and not member.shape.cuts
            for member in self.mixture.members.values()
        )

    @property
    def reads_source(self) -> bool:
        return self.source_words is not None

    @cached_property
    def known_words(self) -> KnownWords:
        return KnownWords(self.mixture.vocabulary, self.source_words)

    @property
    def member_weights(self) -> dict[str, float]:
        return dict(zip(self.mixture.members, self.mixture.weights, strict=True))

    def score(self, sentences: Iterable[str], sources: Iterable[str] | None = None) -> np.ndarray:
        """The natural-log probability of each sentence, its end included.

        Args:
            sentences: Tokenised, with spaces between the words.
            sources: For a source-aware model, the line that each sentence translates.

        Returns:
            float64 [sentences], read from left to right only.
        """
        text = self._matched(as_text(sentences, sources))
        return self._plain_forward.score_text(text).log_probs[0]

    def score_text(self, text: Text, by_member: bool = False) -> SentenceScores:
        """Score a text in bulk, as rescoring does.

        Args:
            text: The model's own switches are applied to it, but no others are guessed.
            by_member: Whether each member gets a row of scores, in place of the mixture.

        Returns:
            The scores, with any right-to-left rows last, and each sentence's count of unknown words.
        """

        def values(ngrams: NGrams) -> Iterable[Array]:
            return self._placed.member_log_probs(ngrams) if by_member else [self._placed.log_probs(ngrams)]

        text = self._as_read(text)
        if table := self._lone_table:
            sums, unknown = table.sentence_log_probs(text.encoded(table.vocabulary), self.threads)
        else:
            sums, unknown = self._sentence_sums(text, values, len(self.mixture.members) if by_member else 1)
        if self.unknown_log_share:
            sums += self.unknown_log_share * unknown
        if self.backward:
            sums = np.vstack([sums, self._reversed.score_text(text.right_to_left(), by_member).log_probs])
        return SentenceScores(sums, unknown)

    def word_scores(
        self, sentences: Iterable[str], sources: Iterable[str] | None = None
    ) -> list[list[WordScore]]:
        """For each sentence, the scores of its words and then of </s>, which add up to its own.

        The arguments are those of `score`.
        """
        text = self._matched(as_text(sentences, sources))
        ngrams, places = NGrams.of_text(text.encoded(self.mixture.vocabulary), self.mixture.order)
        is_known = ngrams.words[places] != UNKNOWN
        log_probs = self.word_model.log_probs(ngrams)[places] + self.unknown_log_share * ~is_known
        words = (text.vocabulary.words[word] for word in np.insert(text.tokens, text.offsets[1:], END))
        scores = map(WordScore, words, log_probs.tolist(), is_known.tolist())
        return [list(islice(scores, length + 1)) for length in text.lengths]

    def next_words(self, beginning: str, source: str | None = None) -> dict[str, float]:
        """Each word's natural-log probability as the next one, likeliest first.

        Args:
            beginning: The tokenised words of a sentence so far; "" asks for the first word.
            source: For a source-aware model, the line that the sentence translates.
        """
        vocabulary, width = self.mixture.vocabulary, self.mixture.order - 1
        text = self._matched(as_text([beginning], source)).encoded(vocabulary)
        context = np.append(np.full(width, START, np.int32), text.tokens)[None, len(text.tokens) :]
        words = np.delete(np.arange(len(vocabulary), dtype=np.int32), START)
        log_probs = self.word_model.log_probs(NGrams(context, np.zeros_like(words), words, text.sources))
        return {
            vocabulary.words[words[at]]: float(log_probs[at]) for at in np.argsort(-log_probs, kind="stable")
        }

    @cached_property
    def without_units(self) -> Self:
        """This model without its switches, for a text to which they have been applied."""
        return self if self.units == AS_WRITTEN else replace(self, units=AS_WRITTEN)

    def forward_only(self) -> Self:
        """This model without its right-to-left mixture."""
        return replace(self, backward=None) if self.backward else self

    def perplexity(
        self, sentences: Text | Iterable[str], sources: Iterable[str] | None = None
    ) -> PerplexityReport:
        """The perplexity of the mixture and of each member, with and without the unknown words.

        The arguments are those of `score`.
        """

        def values(ngrams: NGrams) -> Iterable[Array]:
            members, unknown = list(self._placed.member_log_probs(ngrams)), ngrams.words == UNKNOWN
            for log_probs in (self._placed.mixed(members), *members):
                yield library_of(log_probs).where(unknown, 0, log_probs)
                yield log_probs + self.unknown_log_share * as_float64(unknown)

        # A `Text` comes from a job, which has matched it to the model already.
        read = self._as_read if isinstance(sentences, Text) else self._matched
        text = read(as_text(sentences, sources))
        if not len(text):
            raise InputError("there is no text to measure perplexity on; give at least one sentence")
        scores = self._sentence_sums(text, values, 2 * (1 + len(self.mixture.members)))
        words, unknown = len(text.tokens) + len(text), int(scores.unknown_words.sum())
        sums = scores.log_probs.sum(axis=1)
        with np.errstate(over="ignore"):
            figures = np.exp(-sums.reshape(-1, 2) / [words - unknown, words])
        mixture, *members = map(Perplexity._make, figures.tolist())
        named = dict(zip(self.mixture.members, members, strict=True))
        return PerplexityReport(len(text), words, unknown, mixture, named)

    @property
    def word_model(self) -> WordModel:
        """The mixture, for a search that asks word by word. On a GPU, its networks answer together."""
        return self.placement.word_model(self.mixture)

    @property
    def _placed(self) -> Mixture:
        return self.placement.placed(self.mixture)

    @cached_property
    def _lone_table(self) -> BackoffTable | None:
        first, *others = self.mixture.members.values()
        return table_of(first) if self.on_cpu and not others else None

    @cached_property
    def _plain_forward(self) -> Self:
        return self.without_units.forward_only()

    @cached_property
    def _reversed(self) -> "LanguageModel":
        assert self.backward
        return replace(self, mixture=self.backward, backward=None, units=AS_WRITTEN)

    def _as_read(self, text: Text) -> Text:
        return self.units.applied(self._with_needed_sources(text), self.mixture.vocabulary)

    def _matched(self, text: Text) -> Text:
        """`text` in the model's own words. A few sentences may be all unknown, so none is refused."""
        text = self._with_needed_sources(text)
        return self._lenient_matching.read(text, self.known_words, self.name, partial(announce_once, self))

    @cached_property
    def _lenient_matching(self) -> Matching:
        return Matching.of_keys(replace(self.units, allow_unknown=True))

    def _with_needed_sources(self, text: Text) -> Text:
        if self.reads_source and not text.sources:
            raise InputError("this model reads each sentence's source; give those too, with source=")
        return text if self.reads_source or not text.sources else replace(text, sources=None)

    def _sentence_sums(self, text: Text, values: NGramValues, count: int) -> SentenceScores:
        """Each of the `count` values of the text's n-grams, summed over each sentence."""
        text, order = text.encoded(self.mixture.vocabulary), self._placed.order  # weights take memory first
        sums, unknown = np.empty((count, len(text))), np.empty(len(text), np.int64)
        for window, scores in self.placement.window_sums(text, order, values, count, self.memory):
            sums[:, window], unknown[window] = scores
        return SentenceScores(sums, unknown)
