"""A pretrained model and its tokeniser, put to work on sentences."""

import math
import sys
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from cslm.causal.names import HUB_PREFIX, is_hub_name
from cslm.causal.prefixes import Tokens
from cslm.causal.transformer import Transformer
from cslm.compute import Compute
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.interfaces import Perplexity, PerplexityReport, SentenceScores, WordScore
from cslm.mismatch import prose_mismatch
from cslm.model import as_text
from cslm.text import Text
from cslm.units import AS_WRITTEN
from cslm.vocabulary import END, MARKERS


class CausalModel:
    """A sentence scorer. A sentence is its words with single spaces, between the start and the end token."""

    reads_source, units = False, AS_WRITTEN

    def __init__(self, path: FilePath, compute: Compute) -> None:
        self._path, self.on_cpu = path, compute.on_cpu
        self._tokenizer, network = _pretrained(path)
        if not self._tokenised("the door")["input_ids"]:  # transformers makes up an empty one
            raise InputError(f"{path}: has no tokeniser; save that there too, with its save_pretrained")
        self._end = self._tokenizer.eos_token_id
        self._start = self._end if self._tokenizer.bos_token_id is None else self._tokenizer.bos_token_id
        self._longest = getattr(network.config, "max_position_embeddings", None) or math.inf
        self.transformer = Transformer(network, compute)
        self.member_weights: dict[str, float] = {}
        if self._end is None or not self.transformer.is_causal:
            raise InputError(f"{path}: does not predict text from left to right; name a model such as GPT-2")

    @property
    def without_units(self) -> Self:
        return self

    def score(self, sentences: Iterable[str]) -> np.ndarray:
        """The natural-log probability of each sentence, its end included."""
        return self.score_text(as_text(sentences)).log_probs[0]

    def score_text(self, text: Text, by_member: bool = False) -> SentenceScores:
        sums = [log_probs.sum() for log_probs in self.transformer.log_probs(self.sequences(list(text)))]
        return SentenceScores(np.array([sums]), np.zeros(len(text), np.int64))

    def word_scores(self, sentences: Iterable[str]) -> list[list[WordScore]]:
        """For each sentence: its words, each with the sum over its tokens, and then </s>."""
        lines = list(as_text(sentences))
        scored = []
        for line, log_probs in zip(lines, self.transformer.log_probs(self.sequences(lines)), strict=True):
            words = line.split(" ") if line else []
            spans = self._tokenised(line, return_offsets_mapping=True)["offset_mapping"]
            owners = [line.count(" ", 0, end) for _, end in spans]
            sums = np.bincount([*owners, len(words)], log_probs)
            scored.append(list(map(WordScore, [*words, MARKERS[END]], sums.tolist())))
        return scored

    def next_words(self, beginning: str) -> dict[str, float]:
        """Each token's natural-log probability after a sentence's beginning, likeliest first."""
        (tokens,) = self.sequences(list(as_text(beginning)))
        log_probs = self.transformer.distribution(tokens[:-1])[: len(self._tokenizer)]
        order = np.argsort(-log_probs, kind="stable")
        return dict(
            zip(self._tokenizer.convert_ids_to_tokens(order.tolist()), log_probs[order].tolist(), strict=True)
        )

    def perplexity(self, sentences: Text | Iterable[str]) -> PerplexityReport:
        """For each word, not each token, so that it compares with a word model's."""
        text = as_text(sentences)
        words = len(text.tokens) + len(text)
        value = float(np.exp(-self.score_text(text).log_probs.sum() / words))
        return PerplexityReport(len(text), words, 0, Perplexity(value, value), {})

    def mismatch(self, text: Text) -> str | None:
        return prose_mismatch(text)

    def sequences(self, lines: list[str]) -> list[Tokens]:
        tokenised = self._tokenised(lines)["input_ids"] if lines else []
        for line, tokens in zip(lines, tokenised, strict=True):
            if len(tokens) >= self._longest:
                raise InputError(
                    f"{self._path}: takes {self._longest - 1} tokens at most, but {line[:40]!r}... has "
                    f"{len(tokens)}; give shorter sentences"
                )
        return [[self._start, *tokens, self._end] for tokens in tokenised]

    def _tokenised(self, text: str | list[str], **options: bool) -> Any:
        """Text that spells a special token stays text."""
        return self._tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False, **options
        )


def _pretrained(path: FilePath) -> tuple[Any, Any]:
    try:
        from transformers import AutoModelForCausalLM, AutoTokenizer
        from transformers.utils.logging import disable_progress_bar
    except ImportError:
        raise InputError(
            f"{path}: needs the transformers package; add it with `pip install 'transformers>=4.56,<6'`"
        ) from None
    name, _, revision = (
        str(path).removeprefix(HUB_PREFIX).partition("@") if is_hub_name(path) else (path, "", "")
    )
    if not sys.stderr.isatty():
        disable_progress_bar()
    options = {"revision": revision or "main", "trust_remote_code": False}
    try:
        network = AutoModelForCausalLM.from_pretrained(name, dtype="float32", **options)
        return AutoTokenizer.from_pretrained(name, **options), network
    except Exception as error:  # the hub, safetensors and each tokeniser have their own kinds
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"{path}: cannot be loaded ({reason}); check the name, and the network") from None
