"""Dropout for a stack, in which each member drops the very values that it would drop alone."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cslm.neural.network import Dropout
from cslm.neural.weights import Shape
from cslm.runtime.device_memory import upload
from cslm.training.optimizers import PooledDropout


class StackedDropout:
    """The members' long masks, end to end on the device. A step needs only the starts of its windows in them.

    Args:
        dropouts: Each member's own.
        shapes: Each member's.
    """

    def __init__(self, dropouts: Sequence[PooledDropout], shapes: Sequence[Shape]) -> None:
        self._dropouts = dropouts
        positions, hidden = shapes[0].order - 1, shapes[0].hidden
        projections = np.array([shape.projection for shape in shapes])
        # The inputs of the hidden layer, of each block, and of the layer after those.
        self._widths = [[positions * shape.projection] + [hidden] * (shape.blocks + 1) for shape in shapes]
        self._mask_starts = np.cumsum([0, *(len(dropout.mask) for dropout in dropouts[:-1])])
        # A narrower member's padding is zero, so it may be multiplied by whatever follows in the mask.
        widest = int(projections.max())
        masks = torch.cat([*(dropout.mask for dropout in dropouts), dropouts[0].mask.new_zeros(widest)])
        self._word_windows, self._hidden_windows = masks.unfold(0, widest, 1), masks.unfold(0, hidden, 1)
        self._row_lengths = upload(np.array(self._widths).T[:, :, None], masks.device)  # [layers, members, 1]
        self._word_offsets = upload(projections[:, None, None] * np.arange(positions), masks.device)

    def window_starts(self, first_step: int, row_counts: np.ndarray) -> Tensor:
        """[steps, layers, members, 1], for steps from `first_step` on with `row_counts`, [steps, members]."""
        starts = np.empty((len(row_counts), len(self._widths[0]), len(self._dropouts)), np.int64)
        for member, (dropout, widths) in enumerate(zip(self._dropouts, self._widths, strict=True)):
            for number, rows in enumerate(row_counts[:, member].tolist()):
                dropout.start_step(first_step + number)
                starts[number, :, member] = [dropout.next_window(rows * width) for width in widths]
        return upload((starts + self._mask_starts)[..., None], self._row_lengths.device)

    def for_step(self, starts: Tensor, rows: Tensor) -> Dropout:
        """The dropout of one pass through the stack, from its `window_starts` and its batch's `rows`."""
        first, *later = (starts + rows * self._row_lengths).unbind()  # each [members, n-grams]
        masks = [self._word_windows[first[:, :, None] + self._word_offsets].flatten(2)]
        masks += [self._hidden_windows[places] for places in later]
        return lambda values: values.to(masks[0].dtype) * masks.pop(0)
