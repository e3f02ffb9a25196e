"""`NGrams` in tensors. A GPU groups them with one sort, whatever their order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from cslm.runtime.device_memory import upload
from cslm.text.ngrams import NGrams, padded_tokens
from cslm.text.sentences import Text


@dataclass(frozen=True, eq=False)
class DeviceNGrams:
    """N-gram i is `words[i]` after `contexts[rows[i]]`. Those of one context are adjacent."""

    tokens: Tensor  # int64 [n-grams, order]: each one's context, and then its word
    contexts: Tensor  # int64 [contexts, order - 1]
    rows: Tensor  # int64 [n-grams], ascending

    @classmethod
    def of_host(cls, ngrams: NGrams, device: torch.device) -> Self:
        """A copy of `ngrams` on `device`."""
        tokens = np.column_stack([ngrams.contexts[ngrams.rows], ngrams.words])
        return cls(
            *(upload(each.astype(np.int64), device) for each in (tokens, ngrams.contexts, ngrams.rows))
        )

    @classmethod
    def of_text(cls, text: Text, order: int, device: torch.device) -> tuple[Self, Tensor]:
        """The distinct n-grams of a text, and which one predicts each word and each sentence's </s>."""
        tokens, starts = (upload(each, device) for each in padded_tokens(text, order))
        return cls.of_rows(tokens.long().unfold(0, order, 1)[starts], len(text.vocabulary))

    @classmethod
    def of_rows(cls, ngrams: Tensor, ids: int) -> tuple[Self, Tensor]:
        """The distinct rows of [n-grams, order], whose values are below `ids`, and which one each row is.

        The rows are sorted by a hash of the context, and then by the word. Neighbours are compared in full,
        so two contexts with one hash may be computed more than once, but are never confused.
        """
        multipliers = upload(hash_multipliers(ngrams.shape[1], ids), ngrams.device)
        by_key = (ngrams * multipliers).sum(1).argsort()
        tokens, numbers = _without_repeats(ngrams[by_key])
        contexts, rows = _without_repeats(tokens[:, :-1])
        return cls(tokens, contexts, rows), numbers.scatter(0, by_key, numbers)

    def to_host(self) -> NGrams:
        contexts, rows, words = (each.int().cpu().numpy() for each in (self.contexts, self.rows, self.words))
        return NGrams(contexts, rows, words)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def order(self) -> int:
        return self.tokens.shape[1]

    @cached_property
    def words(self) -> Tensor:
        return self.tokens[:, -1]

    def shortened(self, order: int, ids: int) -> tuple[Self, Tensor]:
        """These n-grams at a lower order, where more coincide, and which one each became, as in `of_rows`."""
        return self.of_rows(self.tokens[:, self.order - order :], ids)

    def renumbered(self, ids: Tensor) -> Self:
        """These n-grams in another vocabulary, where word w is `ids[w]`."""
        return type(self)(ids[self.tokens], ids[self.contexts], self.rows)

    def part(self, ngrams: slice) -> Self:
        """Some consecutive n-grams, and just their contexts."""
        if ngrams == slice(0, len(self)):
            return self  # without waiting for the device
        rows = self.rows[ngrams]
        first, last = torch.stack([rows[0], rows[-1]]).tolist()
        return type(self)(self.tokens[ngrams], self.contexts[first : last + 1], rows - first)


def hash_multipliers(order: int, ids: int) -> np.ndarray:
    """int64 [order]. Summed with these factors, an n-gram has its word in the low bits, below the hash."""
    odd_numbers = np.random.default_rng(0).integers(1 << 63, size=order - 1) | 1
    return np.append(odd_numbers << ids.bit_length(), 1)


def _without_repeats(rows: Tensor) -> tuple[Tensor, Tensor]:
    """One row of each run of equal ones, and the number of each row's run. The host waits for their count."""
    is_first = (rows != rows.roll(1, 0)).any(1)
    is_first[:1].fill_(True)
    return rows[is_first], is_first.cumsum(0) - 1
