"""How a network reads the source sentence: convolutions over its words, and attention from each context.

No word alignment is needed, so the network can score any system's translations.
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
from cslm.text.selections import sentences_of
from cslm.text.sentences import Sources
from cslm.text.vocabulary import END

_POSITIONS = 48  # from either end; words further in share the last
_SEATS = 12  # contexts of one sentence that attend together


class SourceBatch(NamedTuple):
    """The sources of some contexts, each sentence once. </s> ends each, so that none is empty."""

    words: Tensor  # [words]
    positions: Tensor  # [words, 2]: how many come before, and how many after
    rows: Tensor  # [rows, longest]: the words of each row's sentence, and -1 after them
    seats: Tensor  # [contexts]: each one's place among [rows * _SEATS]

    @classmethod
    def of(cls, sources: Sources, device: torch.device) -> Self:
        """`sources` has a number for each context."""
        used, numbers, counts = np.unique(sources.numbers, return_inverse=True, return_counts=True)
        text = sentences_of(sources.text, used)
        lengths, offsets = text.lengths + 1, text.offsets + np.arange(len(text) + 1)
        before = places_in_rows(offsets)
        positions = np.column_stack([before, np.repeat(lengths, lengths) - before - 1])

        row_offsets, columns = offsets_of(-(-counts // _SEATS)), np.arange(lengths.max())
        rows = np.where(columns < lengths[:, None], offsets[:-1, None] + columns, -1)[
            row_numbers(row_offsets)
        ]
        seats = np.empty(len(numbers), np.int64)
        seats[np.argsort(numbers, kind="stable")] = ranges(row_offsets[:-1] * _SEATS, counts)
        arrays = np.insert(text.tokens, text.offsets[1:], END), positions, rows, seats
        return cls(*(torch.from_numpy(array).to(device, torch.int64) for array in arrays))


class SourceReader(nn.Module):
    def __init__(self, words: int, size: int, layers: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.heads, self.size = heads, heads * -(-size // heads)
        self.projection = nn.Parameter(torch.empty(words, self.size))
        self.positions = nn.Parameter(torch.zeros(2, _POSITIONS, self.size))
        self.convolutions = nn.ModuleList(nn.Linear(3 * self.size, self.size) for _ in range(layers))
        self.keys = nn.Linear(self.size, self.size, bias=False)
        self.queries = nn.Linear(hidden, self.size)

    def forward(self, state: Tensor, source: SourceBatch, drop: Callable[[Tensor], Tensor]) -> Tensor:
        """What each of [contexts, hidden] finds in its source: [contexts, size]."""
        encoded, rows = self._encoded(source, drop), source.rows.clamp_min(0).flatten()
        keys, values = (
            self._by_head(side.index_select(0, rows), source) for side in (self.keys(encoded), encoded)
        )
        asked = self.queries(state)
        seated = asked.new_zeros(len(source.rows) * _SEATS, self.size).index_copy(0, source.seats, asked)
        is_word = source.rows[:, None, None] >= 0
        found = functional.scaled_dot_product_attention(self._by_head(seated, source), keys, values, is_word)
        return found.transpose(1, 2).reshape(-1, self.size).index_select(0, source.seats)

    def _encoded(self, source: SourceBatch, drop: Callable[[Tensor], Tensor]) -> Tensor:
        """[words, size], with nothing from the sentences on either side."""
        before, after = source.positions.clamp_max(_POSITIONS - 1).T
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
        """[rows * items, size] as [rows, heads, items, size / heads]."""
        return values.view(len(source.rows), -1, self.heads, self.size // self.heads).transpose(1, 2)
