"""`NGrams` in tensors. A GPU groups by sorting, where the host hashes."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from cslm.text.ngrams import NGrams
from cslm.text.vocabulary import END, START

_KEY_LIMIT = 1 << 63


@dataclass(frozen=True, eq=False)
class DeviceNGrams:
    """N-gram i is `words[i]` after `contexts[rows[i]]`. Those of one context are adjacent."""

    contexts: Tensor  # int64 [contexts, order - 1]
    rows: Tensor  # int64 [n-grams], ascending
    words: Tensor  # int64 [n-grams]

    @classmethod
    def of_host(cls, ngrams: NGrams, device: torch.device) -> Self:
        arrays = ngrams.contexts, ngrams.rows, ngrams.words
        return cls(*(torch.tensor(array, device=device).long() for array in arrays))

    @classmethod
    def of_text(cls, tokens: Tensor, offsets: Tensor, order: int, ids: int) -> tuple[Self, Tensor]:
        """The distinct n-grams of a text, and which one predicts each word and each sentence's </s>.

        Args:
            tokens: The text's word ids, as in `Text`.
            offsets: Where its sentences start, as in `Text`.
            order: The length of an n-gram.
            ids: The size of the vocabulary.
        """
        sentences, width = len(offsets) - 1, order - 1
        positions = torch.arange(len(tokens) + sentences, device=tokens.device)  # of each word and </s>
        ends = offsets[1:] + positions[:sentences]  # [sentences]: the position of each </s>
        # Each sentence is laid out after `width` <s>, and before one </s>.
        padded = tokens.new_full((len(positions) + sentences * width,), START)
        padded.index_fill_(0, ends + (positions[:sentences] + 1) * width, END)
        words = positions[: len(tokens)]
        padded[words + torch.searchsorted(offsets[1:], words, right=True) * order + width] = tokens
        starts = positions + torch.searchsorted(ends, positions) * width
        return cls.of_rows(padded.unfold(0, order, 1)[starts], ids)

    @classmethod
    def of_rows(cls, ngrams: Tensor, ids: int) -> tuple[Self, Tensor]:
        """The distinct rows of [n-grams, order], whose values are below `ids`, and which one each row is."""
        keys, places = _keys(ngrams, ids).unique(return_inverse=True)  # sorted, so contexts are adjacent
        context_keys, rows = (keys // ids).unique_consecutive(return_inverse=True)
        # Writes race here, harmlessly: any n-gram with a context is as good an example of it as another.
        examples = torch.empty_like(context_keys)  # [contexts]
        examples.scatter_(0, rows[places], torch.arange(len(ngrams), device=ngrams.device))
        return cls(ngrams[examples, :-1], rows, keys % ids), places

    def to_host(self) -> NGrams:
        contexts, rows, words = (each.int().cpu().numpy() for each in (self.contexts, self.rows, self.words))
        return NGrams(contexts, rows, words)

    def __len__(self) -> int:
        return len(self.words)

    @property
    def order(self) -> int:
        return self.contexts.shape[1] + 1

    def shortened(self, order: int) -> tuple[Self, Tensor]:
        """These n-grams at a lower order, where more of them coincide, and which one each became."""
        if order == self.order:
            return self, torch.arange(len(self), device=self.words.device)
        ngrams = torch.column_stack([self.contexts[self.rows, self.order - order :], self.words])
        return self.of_rows(ngrams, int(ngrams.max()) + 1 if len(self) else 1)

    def only(self, chosen: Tensor) -> Self:
        """The n-grams that a mask chooses, and just their contexts."""
        places = chosen.nonzero()[:, 0]
        kept, rows = self.rows[places].unique_consecutive(return_inverse=True)
        return type(self)(self.contexts[kept], rows, self.words[places])

    def renumbered(self, ids: Tensor) -> Self:
        """These n-grams in another vocabulary, where word w is `ids[w]`."""
        return type(self)(ids[self.contexts], self.rows, ids[self.words])

    def blocks(self, size: int) -> list[Self]:
        """Runs of at most `size` n-grams. A context on a boundary is in both runs."""
        if len(self) <= size:
            return [self]  # without waiting for the device
        rows, words = self.rows.split(size), self.words.split(size)
        bounds = torch.stack([end for run in rows for end in (run[0], run[-1])]).view(-1, 2).tolist()
        return [
            type(self)(self.contexts[first : last + 1], run - first, run_words)
            for (first, last), run, run_words in zip(bounds, rows, words, strict=True)
        ]


def _keys(ngrams: Tensor, ids: int) -> Tensor:
    """A number for each row that sorts as the rows do, and whose last digit in base `ids` is its word."""
    keys, bound = ngrams[:, 0], ids
    for column in ngrams.unbind(1)[1:]:
        if bound * ids >= _KEY_LIMIT:  # far fewer beginnings occur than could, so number those that do
            distinct, keys = keys.unique(return_inverse=True)
            bound = len(distinct)
        keys, bound = column.add(keys, alpha=ids), bound * ids
    return keys
