"""What masked and encoder-decoder models share.

Both read a sentence within its frame: the special tokens that their tokeniser adds, such as [CLS] and [SEP].
"""

from abc import abstractmethod
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from threading import Lock
from typing import Any, NamedTuple, Self

import numpy as np

from cslm.errors import InputError
from cslm.interfaces import Perplexity, PerplexityReport, SentenceScores, WordScore
from cslm.pretrained.checkpoint import Checkpoint, misfit
from cslm.pretrained.prefixes import Tokens
from cslm.pretrained.scorer import PretrainedScorer
from cslm.pretrained.tokeniser_check import has_many_spare_tokens
from cslm.runtime.compute import Compute
from cslm.text.selections import sentences_of
from cslm.text.sentences import Text, as_text
from cslm.text.spelling import MARKERS
from cslm.text.vocabulary import END


class Framed(NamedTuple):
    """A sentence's tokens, with any special ones that its tokeniser puts around them."""

    tokens: Tokens
    own: range  # the places of the sentence's own tokens
    words: list[int]  # for each of those, the number of its word, where words have spaces between them
    groups: list[int]  # the same for the tokeniser's words, in which a mark may stand alone


class FramedModel(PretrainedScorer):
    """A subclass gives each token's log probability, and this sums them."""

    # From (source, line) to the line's score and its count of unknown words.
    _remembered: dict[tuple[str, str], tuple[float, int]] | None = None

    def __init__(self, checkpoint: Checkpoint, compute: Compute) -> None:
        super().__init__(checkpoint, compute)
        self._network = checkpoint.network.requires_grad_(False).eval().to(compute.device)
        self._tokenizer = checkpoint.tokenizer
        self._lock = Lock()  # a tokeniser changes its state as it works
        self._vocabulary_size, self._features = self._network.get_input_embeddings().weight.shape
        size = max(self._tokenizer.get_vocab().values()) + 1
        if has_many_spare_tokens(size, self._vocabulary_size):
            raise misfit(self.name, f"it has {size} tokens, and the model {self._vocabulary_size}")

    @abstractmethod
    def _scored(self, text: Text) -> tuple[list[Framed], list[np.ndarray]]:
        """Each sentence's tokens, and a log probability for each of those: 0 if it is not predicted."""

    def score(self, sentences: Iterable[str], sources: Iterable[str] | None = None) -> np.ndarray:
        """The score of each sentence, a natural log. An encoder-decoder needs the `sources` too."""
        return self.score_text(as_text(sentences, sources)).log_probs[0]

    def score_text(self, text: Text, by_member: bool = False) -> SentenceScores:
        pairs, known = self._with_sources(text), {} if self._remembered is None else self._remembered
        new = {pair: row for row, pair in enumerate(pairs) if pair not in known}
        rows = np.array(list(new.values()), np.int64)
        rest = replace(sentences_of(text, rows), sources=text.sources and text.sources.take(rows))
        for pair, framed, log_probs in zip(new, *self._scored(rest), strict=True):
            known[pair] = log_probs.sum(), len(self._unknown_words(framed))
        sums, unknown = np.array([known[pair] for pair in pairs]).reshape(-1, 2).T
        return SentenceScores(sums[None], unknown.astype(np.int64))

    def remembering(self) -> Self:
        model = copy(self)
        model._remembered = {}
        return model

    def word_scores(
        self, sentences: Text | Iterable[str], sources: Iterable[str] | None = None
    ) -> list[list[WordScore]]:
        """For each sentence: its words, each with the sum over its tokens, and then </s> with the frame's."""
        text, scored = as_text(sentences, sources), []
        for line, framed, log_probs in zip(self._shown(text), *self._scored(text), strict=True):
            words, unknown = [*(line.split(" ") if line else []), MARKERS[END]], self._unknown_words(framed)
            numbers = np.full(len(log_probs), len(words) - 1)
            numbers[framed.own.start : framed.own.stop] = framed.words
            sums = np.bincount(numbers, log_probs, len(words)).tolist()
            scored.append([WordScore(word, sums[at], at not in unknown) for at, word in enumerate(words)])
        return scored

    def perplexity(
        self, sentences: Text | Iterable[str], sources: Iterable[str] | None = None
    ) -> PerplexityReport:
        """The perplexity per word, not per token."""
        scored = self.word_scores(sentences, sources)
        every = [word.log_prob for words in scored for word in words]
        known = [word.log_prob for words in scored for word in words if word.is_known]
        values = Perplexity(*np.exp([-np.mean(known), -np.mean(every)]).tolist())
        return PerplexityReport(len(scored), len(every), len(every) - len(known), values, {})

    def _with_sources(self, text: Text) -> list[tuple[str, str]]:
        """Each sentence as it is shown, after its source if the model reads that."""
        if not (self.reads_source and text.sources):
            return [("", line) for line in self._shown(text)]
        sources = list(text.sources.text)
        return list(zip(map(sources.__getitem__, text.sources.numbers), self._shown(text), strict=True))

    def _check_finite(self) -> None:
        probe = Text.of(["a b"])
        if np.isnan(self._scored(probe.translating(probe))[1][0]).any():
            raise InputError(
                f"{self.name}: its weights give NaN, as when training diverges; use another checkpoint"
            )

    def _framed(self, lines: list[str], side: str = "text") -> list[Framed]:
        """The lines' tokens, as `text` or as `text_target`. Text that spells a special token stays text."""
        if not lines:
            return []
        batch = self._tokenised(lines, side, return_special_tokens_mask=True)
        framed = []
        for number, (line, tokens) in enumerate(zip(lines, batch["input_ids"], strict=True)):
            if (largest := max(tokens, default=0)) >= self._vocabulary_size:
                spelling = self._tokenizer.convert_ids_to_tokens(largest)
                raise misfit(self.name, f"the model has no weights for the token {spelling!r}")
            places = [at for at, is_added in enumerate(batch["special_tokens_mask"][number]) if not is_added]
            own = range(places[0], places[-1] + 1) if places else range(0)
            if batch.encodings:
                encoding, inner = batch.encodings[number], slice(own.start, own.stop)
                words = [line.count(" ", 0, end) for _, end in encoding.offsets[inner]]
                framed.append(Framed(tokens, own, words, encoding.word_ids[inner]))
            else:
                words = self._counted_words(line, side, len(own))
                framed.append(Framed(tokens, own, words, words))
        return framed

    def _counted_words(self, line: str, side: str, tokens: int) -> list[int]:
        """A tokeniser that is written in Python gives no offsets, so each word's tokens are counted."""
        first, *later = line.split(" ")
        pieces = self._tokenised([first, *(f" {word}" for word in later)], side, add_special_tokens=False)
        ends = np.cumsum(list(map(len, pieces["input_ids"])))[:-1]
        return np.searchsorted(ends, range(tokens), "right").tolist()

    def _tokenised(self, lines: list[str], side: str, **options: bool) -> Any:
        with self._lock:
            return self._tokenizer(**{side: lines}, split_special_tokens=True, verbose=False, **options)

    def _unknown_words(self, framed: Framed) -> set[int]:
        unknown, tokens = self._tokenizer.unk_token_id, framed.tokens[framed.own.start : framed.own.stop]
        return {word for word, token in zip(framed.words, tokens, strict=True) if token == unknown}
