"""The batches of a stack's members, side by side on the device and all of one shape.

Each member has the very batches that it would have alone. There, n-grams of one context share a pass through
the network. Here each has a pass of its own with its context's dropout mask, which gives the same gradient.
A member takes 16 bytes for each n-gram of a pool.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cslm.neural.weights import Shape
from cslm.runtime.device_memory import upload
from cslm.training.pool import Sample
from cslm.training.stacked.loss import TailSlots, class_sizes

_WIDTH_MULTIPLE = 8  # tensor cores want rows of whole 16 bytes


class StackedBatch(NamedTuple):
    """One batch for each member. After a member's `sizes` n-grams comes padding, which counts for nothing."""

    contexts: Tensor  # [members, n-grams, order - 1], as `NetworkStack.first_layer` takes them
    rows: Tensor  # [members, n-grams]: each context's row in the member's own batch
    words: Tensor  # [members, n-grams], as ranks
    sizes: Tensor  # [members]


class StackedBatches:
    """The batches of a pool, or of validation. Making them waits for the device, but taking one does not.

    Args:
        samples: One for each member, with equally many batches. Only one is held at a time.
        largest: The most n-grams that a batch may have.
        shape: The stack's.
        earlier: The slots of the pool before. No tail gets fewer, so that the shapes soon stop changing.
    """

    def __init__(
        self, samples: Iterable[Sample], largest: int, shape: Shape, earlier: TailSlots | None = None
    ) -> None:
        width = -(-largest // _WIDTH_MULTIPLE) * _WIDTH_MULTIPLE
        tables, ranks, in_classes, sizes, row_counts = [], [], [], [], []
        for member, sample in enumerate(samples):
            tables.append(_table(sample, width))
            ranks.append(sample.context_ranks.int() + member * shape.words)
            in_classes.append(class_sizes(tables[-1][:, 2], shape.cuts).amax(0))
            sizes.append(np.diff(sample.bounds))
            row_counts.append(np.diff(sample.row_bounds))
        device = ranks[0].device
        self.sizes = np.column_stack(sizes)  # [batches, members]: the n-grams of each
        self.row_counts = np.column_stack(row_counts)  # [batches, members]: the contexts of each
        needed = torch.stack(in_classes).amax(0)[1:].cpu().numpy()  # [tails]
        needed = np.maximum(needed, np.array(earlier.capacities, np.int64)) if earlier else needed
        self.slots = TailSlots.of(needed, shape.cuts, device)
        self._table = torch.stack(tables, 2)  # [batches, 3, members, width]
        self._contexts = torch.cat(ranks).unfold(0, shape.order - 1, 1)  # [starts, order - 1]
        self._first_starts = upload(np.cumsum([0, *map(len, ranks[:-1])]), device)[:, None]  # [members, 1]
        self._sizes = upload(self.sizes, device)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, number: int) -> StackedBatch:
        starts, rows, words = self._table[number].long().unbind()
        return StackedBatch(self._contexts[self._first_starts + starts], rows, words, self._sizes[number])


def _table(sample: Sample, width: int) -> Tensor:
    """int32 [batches, 3, width]: where each n-gram's context starts, its row in its batch, and its word.

    The padding repeats the batch's last context, with a word of the head, so that it takes no tail's slot.
    """
    device = sample.words.device
    bounds, row_bounds = upload(np.array([sample.bounds, sample.row_bounds]), device)[:, :, None].unbind()
    wanted = bounds[:-1] + torch.arange(width, device=device)  # [batches, width]
    places = wanted.minimum(bounds[1:] - 1)
    rows = sample.rows[places]
    columns = sample.context_starts[rows], rows - row_bounds[:-1], sample.words[places] * (places == wanted)
    return torch.stack([column.int() for column in columns], 1)
