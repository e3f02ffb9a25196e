"""Batches for masked and encoder-decoder models, which are cut from blocks of rows of one shape."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cslm.pretrained.batches import scoring_mode, tokens_at_once
from cslm.runtime.compute import Compute
from cslm.runtime.device_memory import in_batches


class RowBlock(NamedTuple):
    """Rows of one shape. Any slice of them can go through a model as a batch."""

    rows: int
    tokens_per_row: int
    bytes_per_row: int  # at the peak
    log_probs: Callable[[slice], Tensor]  # with an item for each row


def scored_blocks(blocks: list[RowBlock], compute: Compute) -> list[np.ndarray]:
    """Each block's `log_probs`, in batches that suit a core's cache or a GPU's free memory."""

    def most_rows(block: RowBlock) -> int:
        return max(1, tokens_at_once(compute) // max(1, block.tokens_per_row))

    def batch(block: RowBlock, rows: slice) -> Tensor:
        with scoring_mode():
            return block.log_probs(rows)

    def on_gpu(block: RowBlock) -> list[Tensor]:
        at_once = max(1, min(most_rows(block), compute.batch_bytes() // max(1, block.bytes_per_row)))
        return [log_probs for _, log_probs in in_batches(partial(batch, block), block.rows, at_once)]

    if compute.on_cpu:
        cuts = [_slices(block.rows, most_rows(block)) for block in blocks]
        jobs = [(block, rows) for block, own in zip(blocks, cuts, strict=True) for rows in own]
        done = iter(compute.map(lambda job: batch(*job), jobs))
        results = [list(islice(done, len(own))) for own in cuts]
    else:
        results = list(map(on_gpu, blocks))  # all are launched before the host waits for any
    return [torch.cat(own).cpu().numpy().astype(float) if own else np.zeros(0) for own in results]


def _slices(count: int, step: int) -> list[slice]:
    return [slice(first, min(first + step, count)) for first in range(0, count, step)]
