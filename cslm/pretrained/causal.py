"""Scores sentences with a pretrained causal model and its tokeniser."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np

from cslm.errors import InputError
from cslm.interfaces import Lines, Perplexity, PerplexityReport, SentenceScores, WordScore
from cslm.pretrained.checkpoint import Checkpoint
from cslm.pretrained.prefixes import Tokens
from cslm.pretrained.scorer import PretrainedScorer
from cslm.pretrained.tokeniser import Tokeniser
from cslm.pretrained.tokeniser_check import check_tokeniser
from cslm.pretrained.transformer import Transformer
from cslm.runtime.compute import Compute
from cslm.runtime.decisions import announce
from cslm.text.matching import Matching, Say
from cslm.text.sentences import Text, as_text
from cslm.text.spelling import MARKERS
from cslm.text.vocabulary import END

_LINES_IN_PART = 2048  # tokenised at once, while a GPU scores those before


class CausalModel(PretrainedScorer):
    """A sentence scorer. A sentence is its words with single spaces, between the start and the end token."""

    reads_prompt = reads_context = True
    # For prose and for plain text: from (context, line) to the line's score and its count of unknown words.
    _remembered: dict[bool, dict[tuple[str, str], tuple[float, int]]] | None = None

    def __init__(self, checkpoint: Checkpoint, compute: Compute) -> None:
        super().__init__(checkpoint, compute)
        path = self.name
        self._tokeniser = Tokeniser(path, checkpoint)
        self.transformer = Transformer(checkpoint.network, compute, len(self._tokeniser.start))
        if not self.transformer.is_finite:
            raise InputError(
                f"{path}: its weights give NaN, as when training diverges; use another checkpoint"
            )
        if not self.transformer.is_causal:
            raise InputError(f"{path}: does not predict text from left to right; name a model such as GPT-2")
        check_tokeniser(self._tokeniser, self.transformer)
        if self._tokeniser.decision:
            announce(self._tokeniser.decision)

    def score(self, sentences: Iterable[str]) -> np.ndarray:
        """The natural-log probability of each sentence, its end included."""
        return self.score_text(as_text(sentences)).log_probs[0]

    def score_text(self, text: Text, by_member: bool = False) -> SentenceScores:
        return self.score_lines(Lines(text, text), Matching(self.units))

    def score_lines(
        self, lines: Lines, matching: Matching, by_member: bool = False, say: Say = announce
    ) -> SentenceScores:
        """Score each line after its context. In prose, the final mark takes the place of the end token."""
        shown: Iterable[str] = matching.target.applied(lines.text)
        shown = map(lines.prose, shown) if lines.prose else shown
        pairs = list(zip(lines.contexts(matching.target, as_prose=True), shown, strict=True))
        known = {} if self._remembered is None else self._remembered[bool(lines.prose)]
        new = list(set(pairs).difference(known))
        # The other half of what the model can read is left for the line.
        tokenised = partial(
            self._tokeniser.continuations,
            prompt=lines.prompt.rstrip(" "),
            most_given=self.transformer.context // 2,
            has_end=not lines.prose,
        )
        for pair, tokens, log_probs in zip(new, *self._tokens_and_log_probs(new, tokenised), strict=True):
            known[pair] = log_probs.sum(), self._tokeniser.count_unknown(pair[1], tokens)
        sums, unknown = np.array([known[pair] for pair in pairs]).reshape(-1, 2).T
        return SentenceScores(sums[None], unknown.astype(np.int64))

    def remembering(self) -> Self:
        model = copy(self)
        model._remembered = {False: {}, True: {}}
        return model

    def word_scores(self, sentences: Iterable[str]) -> list[list[WordScore]]:
        """For each sentence: its words, each with the sum over its tokens, and then </s>."""
        lines = self._shown(as_text(sentences))
        scored = []
        for line, log_probs in zip(lines, self._tokens_and_log_probs(lines, self.sequences)[1], strict=True):
            words = line.split(" ") if line else []
            sums = np.bincount(self._tokeniser.word_numbers(line), log_probs)
            scored.append(list(map(WordScore, [*words, MARKERS[END]], sums.tolist())))
        return scored

    def next_words(self, beginning: str) -> dict[str, float]:
        """Each token's natural-log probability after a sentence's beginning, likeliest first."""
        (line,) = self.units.applied(as_text(beginning))
        log_probs = self.transformer.distribution(self._tokeniser.beginning(line))[: self._tokeniser.size]
        order = np.argsort(-log_probs, kind="stable")
        return dict(zip(self._tokeniser.spellings(order.tolist()), log_probs[order].tolist(), strict=True))

    def perplexity(self, sentences: Text | Iterable[str]) -> PerplexityReport:
        """The perplexity per word, not per token, so that it compares with a word model's."""
        text = self.units.applied(as_text(sentences))
        lines = list(text)
        words, unknown_words, total, of_unknown = len(text.tokens) + len(text), 0, 0.0, 0.0
        for line, tokens, log_probs in zip(
            lines, *self._tokens_and_log_probs(lines, self.sequences), strict=True
        ):
            total += log_probs.sum()
            if unknown := self._tokeniser.unknown_words(line, tokens):
                unknown_words += len(unknown)
                of_unknown += log_probs[np.isin(self._tokeniser.word_numbers(line), unknown)].sum()
        values = np.exp(-np.divide([total - of_unknown, total], [words - unknown_words, words]))
        return PerplexityReport(len(text), words, unknown_words, Perplexity(*values.tolist()), {})

    def sequences(self, lines: list[str]) -> list[Tokens]:
        """Each line's tokens, from its start token to its end token."""
        return self._tokeniser.sequences(lines)

    def _tokens_and_log_probs(
        self, lines: list[Any], tokenised: Callable[[list[Any]], list[Tokens]]
    ) -> tuple[list[Tokens], list[np.ndarray]]:
        """Each line's sequence, and the log probabilities of its tokens after the start.

        The `lines` are whatever the function `tokenised` takes: strings, or pairs of a context and a line.
        """
        distinct = sorted(set(lines))  # lines that begin alike fall into the same part
        sequences: list[Tokens] = []

        def parts() -> Iterator[list[Tokens]]:
            for first in range(0, len(distinct), _LINES_IN_PART):
                sequences.extend(tokenised(distinct[first : first + _LINES_IN_PART]))
                yield sequences[first:]

        log_probs = self.transformer.log_probs_of_parts(parts())
        if max(map(len, sequences), default=0) - 1 > self.transformer.context:
            announce(
                f"{self.name}: reads {self.transformer.context} tokens at most, so longer sentences are "
                "scored in sliding windows"
            )
        given = len(self._tokeniser.start) - 1
        numbers = list(map({line: number for number, line in enumerate(distinct)}.__getitem__, lines))
        return [sequences[number] for number in numbers], [log_probs[number][given:] for number in numbers]
