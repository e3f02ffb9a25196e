"""What the rest of the program may ask of a language model. Every score is a natural log."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import reduce
from typing import NamedTuple, Protocol, Self

import numpy as np

from cslm.disk.links import Origin
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.text.matching import KnownWords, Matching, Say
from cslm.text.ngrams import NGrams
from cslm.text.prose import Prose, continued
from cslm.text.sentences import Text
from cslm.text.units import AS_WRITTEN, Units
from cslm.text.vocabulary import Vocabulary


class WordModel(Protocol):
    """Predicts a word from the `order - 1` before it, all as ids of its own vocabulary."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def order(self) -> int: ...

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        """The log probability of each n-gram, of the model's order. <s> is never predicted: it has -inf."""


class Lines(NamedTuple):
    """Sentences to score, in both forms, so that each scorer takes the one that it reads."""

    text: Text  # as arrays of words, with any sources
    written: Iterable[str]  # exactly as they were given
    written_sources: Iterable[str] | None = None  # those of `text.sources`; blank last ones may be left out
    # These are heeded only by a scorer with the trait `reads_prose`, `reads_prompt` or `reads_context`.
    prose: Prose | None = None  # rewrites each line, once the switches are applied
    prompt: str = ""  # is read before all else, as it is written
    earlier: Sequence[Sequence[str]] | None = None  # for each line, the sentences before it, oldest first

    def contexts(self, units: Units, as_prose: bool) -> list[str]:
        """What is read before each line: the prompt, and its earlier sentences in the lines' own form."""
        earlier = self.earlier or [()] * len(self.text)
        written = list(dict.fromkeys(sentence for own in earlier for sentence in own))
        shown = units.applied(Text.of(written)) if written and units.switches_on else map(str.strip, written)
        forms = dict(zip(written, map(self.prose, shown) if self.prose and as_prose else shown, strict=True))
        return [reduce(continued, map(forms.__getitem__, own), self.prompt.rstrip(" ")) for own in earlier]


class SentenceScores(NamedTuple):
    """What a scorer finds for each sentence of a text, in the text's order."""

    log_probs: np.ndarray  # float64 [scores, sentences]: for each direction, or for each member
    unknown_words: np.ndarray  # int64 [sentences]


class Perplexity(NamedTuple):
    """The perplexity per word: over the known words alone, and over all words."""

    without_unknown: float
    with_unknown: float


class PerplexityReport(NamedTuple):
    """A text's counts, and its perplexity under a model and under each member, if that is a mixture."""

    sentences: int
    words: int  # with one </s> a sentence
    unknown_words: int
    mixture: Perplexity  # of the whole model, whatever its kind
    members: dict[str, Perplexity]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The report on a whole text, from those on its `parts`."""
        if len(parts) == 1:
            return parts[0]
        sentences, words, unknown = (
            sum(counts) for counts in zip(*(part[:3] for part in parts), strict=True)
        )
        shares = np.divide(
            [(part.words - part.unknown_words, part.words) for part in parts], [words - unknown, words]
        )

        def mean(values: list[Perplexity]) -> Perplexity:
            return Perplexity(*np.prod(np.power(values, shares), axis=0).tolist())

        members = {name: mean([part.members[name] for part in parts]) for name in parts[0].members}
        return cls(sentences, words, unknown, mean([part.mixture for part in parts]), members)


class WordScore(NamedTuple):
    """A word of a sentence, or its </s>, and its log probability after the words before it."""

    word: str  # as the model's units spell it
    log_prob: float
    is_known: bool = True


class SentenceScorer(ABC):
    """A scorer as the jobs use it. A subclass sets the traits in which it differs.

    A user's scorer need not be one: `cslm.scorers.strings.StringScorer` makes one from any function of
    strings. A model subclasses this only to be given its text as arrays.
    """

    units: Units = AS_WRITTEN  # the switches that it applies to a text before it scores it
    origin: Origin | None = None  # the file, folder or hub's model that it was loaded from
    own_name = "the model"  # stands in for an origin
    is_installed = False  # whether `own_name` opens it again, as a plug-in's does
    feature_name: str | None = None  # labels its features, in place of the usual stems
    reads_prose = False  # whether it learnt from text with capitals and punctuation
    reads_prompt = False
    reads_context = False

    @property
    def name(self) -> str:
        """What messages call it."""
        return self.origin.name if self.origin else self.own_name

    @property
    def on_cpu(self) -> bool:
        """False if it computes on a GPU."""
        return True

    @property
    def suits_small_windows(self) -> bool:
        """Whether it may score a file in small windows on a thread, while others are read and written."""
        return not self.on_cpu

    @property
    def reads_source(self) -> bool:
        """Whether it needs the sentence that each one translates."""
        return False

    @property
    def known_words(self) -> KnownWords:
        """Its vocabularies, by which switches are guessed."""
        return KnownWords(None)

    @property
    def member_weights(self) -> dict[str, float]:
        """The weight of each member by its name, if the model is a mixture."""
        return {}

    @property
    def without_units(self) -> Self:
        """The same scorer, for text to which the switches have been applied."""
        plain = copy(self)
        plain.units = AS_WRITTEN
        return plain

    @abstractmethod
    def score_text(self, text: Text, by_member: bool = False) -> SentenceScores:
        """The scores of each sentence of `text`: the mixture's or, with `by_member`, each member's."""

    @abstractmethod
    def perplexity(self, sentences: Text) -> PerplexityReport:
        """The perplexity of the `sentences` under its own switches: per word, so that all kinds compare."""

    def score_lines(
        self, lines: Lines, matching: Matching, by_member: bool = False, say: Say = announce
    ) -> SentenceScores:
        """Score a job's sentences.

        Args:
            lines: The sentences, before any switch is applied.
            matching: The switches that the job has settled for this scorer, in place of its own.
            by_member: As in `score_text`.
            say: Is told of any words that are respelled.
        """
        text = matching.applied(lines.text, self.known_words, self.name, say)
        if lines.prose and self.reads_prose:
            text = replace(Text.of(map(lines.prose, text)), sources=text.sources)
        return self.without_units.score_text(text, by_member)

    def remembering(self) -> Self:
        """The scorer for a job that asks for some lines again. A costly one may keep their scores."""
        return self

    def for_requests(self, by_member: bool = False) -> Self:
        """The scorer, ready to serve a run. No request should wait for it to load its kernels."""
        word = Text.of(["a"])
        self.without_units.score_text(word.translating(word), by_member)
        return self


def note_unread_source(is_given: bool, is_read: bool, say: Say = announce) -> None:
    """Say so if there is a source that no model reads."""
    if is_given and not is_read:
        say("ignoring source=: only source-aware models and encoder-decoders read that")


def check_is_read(key: str, is_read: bool) -> None:
    """Refuse `prose=`, `context=` or `prompt=`, unless some model has the trait that reads it."""
    if not is_read:
        kind = "pretrained" if key == "prose" else "causal pretrained"
        raise InputError(f"{key}=: no model here reads that; add a {kind} one to model=, or leave {key}= out")
