"""How a network reads the source sentence: convolutions over its words, and attention from each context.

No word alignment is needed, so the network can score any system's translations. Each source is
encoded once for a batch, and a context then costs the length of the batch's longest source.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cslm.arrays.ragged import places_in_rows, ranges, row_numbers
from cslm.arrays.spans import offsets_of
from cslm.neural.activations import activated
from cslm.neural.weights import SOURCE_POSITIONS
from cslm.runtime.device_memory import upload
from cslm.runtime.torch_settings import precompiled_attention
from cslm.text.selections import sentences_of
from cslm.text.sentences import Sources
from cslm.text.vocabulary import END

_SLOTS = 12  # in a row of the attention, whose contexts all have the same source


class SourceBatch(NamedTuple):
    """The sources of some contexts, each sentence once. </s> ends each, so that none is empty."""

    words: Tensor  # [words]
    positions: Tensor  # [words, 2]: how many come before, and how many after
    rows: Tensor  # [rows, longest]: the words of each row's sentence, and -1 after them
    slots: Tensor  # [contexts]: each one's place among [rows * _SLOTS]

    @classmethod
    def of(cls, sources: Sources, device: torch.device) -> Self:
        """The batch, on `device`, for `sources` that have a sentence's number for each context."""
        used, numbers, counts = np.unique(sources.numbers, return_inverse=True, return_counts=True)
        text = sentences_of(sources.text, used)
        lengths, offsets = text.lengths + 1, text.offsets + np.arange(len(text) + 1)
        before = places_in_rows(offsets)
        positions = np.column_stack([before, np.repeat(lengths, lengths) - before - 1])

        row_offsets, columns = offsets_of(-(-counts // _SLOTS)), np.arange(lengths.max())
        by_sentence = np.where(columns < lengths[:, None], offsets[:-1, None] + columns, -1)
        rows = by_sentence[row_numbers(row_offsets)]
        slots = np.empty(len(numbers), np.int64)
        slots[np.argsort(numbers, kind="stable")] = ranges(row_offsets[:-1] * _SLOTS, counts)
        arrays = np.insert(text.tokens, text.offsets[1:], END), positions, rows, slots
        return cls(*(upload(array.astype(np.int64, copy=False), device) for array in arrays))


class SourceReader(nn.Module):
    """The source's encoder, and the attention to it.

    Args:
        words: The size of the source's vocabulary.
        size: That of a word's vector. It is rounded up to a multiple of `heads`.
        layers: How many convolutions there are.
        heads: Of the attention.
        hidden: The size of the states that attend.
    """

    def __init__(self, words: int, size: int, layers: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.heads, self.size = heads, heads * -(-size // heads)
        self.projection = nn.Parameter(torch.empty(words, self.size))
        self.positions = nn.Parameter(torch.zeros(2, SOURCE_POSITIONS, self.size))
        self.convolutions = nn.ModuleList(nn.Linear(3 * self.size, self.size) for _ in range(layers))
        self.keys = nn.Linear(self.size, self.size, bias=False)
        self.queries = nn.Linear(hidden, self.size)

    def forward(self, state: Tensor, source: SourceBatch, drop: Callable[[Tensor], Tensor]) -> Tensor:
        """What each row of `state`, [contexts, hidden], attends to in its source: [contexts, size]."""
        encoded, rows = self._encoded(source, drop), source.rows.clamp_min(0).flatten()
        keys = self._by_head(self.keys(encoded).index_select(0, rows), source)  # [rows, heads, longest, part]
        values = self._by_head(encoded.index_select(0, rows), source)  # the same
        queries = self.queries(state)  # [contexts, size]
        slotted = queries.new_zeros(len(source.rows) * _SLOTS, self.size).index_copy(0, source.slots, queries)
        queries = self._by_head(slotted, source)  # [rows, heads, _SLOTS, part]
        is_word = source.rows[:, None, None] >= 0  # [rows, 1, 1, longest]
        with precompiled_attention():
            attended = functional.scaled_dot_product_attention(queries, keys, values, is_word)  # as `queries`
        return attended.transpose(1, 2).reshape(-1, self.size).index_select(0, source.slots)

    def _encoded(self, source: SourceBatch, drop: Callable[[Tensor], Tensor]) -> Tensor:
        """A vector for each source word, [words, size], with nothing from the sentences on either side."""
        before, after = source.positions.clamp_max(SOURCE_POSITIONS - 1).T
        state = self.projection.index_select(0, source.words)
        state = state + self.positions[0].index_select(0, before) + self.positions[1].index_select(0, after)
        state = functional.layer_norm(state, [self.size])
        for convolution in self.convolutions:
            own = drop(state)
            left, right = own.roll(1, 0) * (before > 0)[:, None], own.roll(-1, 0) * (after > 0)[:, None]
            state = state + activated(convolution(torch.cat([left, own, right], 1)), "gelu")
            state = functional.layer_norm(state, [self.size])
        return state

    def _by_head(self, values: Tensor, source: SourceBatch) -> Tensor:
        """[rows * items, size] as [rows, heads, items, part], where a part is size / heads."""
        return values.view(len(source.rows), -1, self.heads, self.size // self.heads).transpose(1, 2)
