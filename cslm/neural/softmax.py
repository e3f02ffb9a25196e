"""The softmax of a linear layer, which is most of the work in both training and scoring."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

LOG2_E = 1 / math.log(2)
# Within these, no term that matters has left float32's range.
_SAFE_FACTORS, _SAFE_SUMS = (1e-30, 1e6), (1e-25, 1e30)
_TILE_CONTEXTS, _TILE_WORDS = 256, 512  # a tile of logits and its inputs stay in a core's cache
_REDONE_ROWS = 256  # at a time, since these hold all their logits


class Softmax(NamedTuple):
    """A linear layer that a softmax follows. Its inputs, `hidden`, are [contexts, features]."""

    weight: Tensor  # [choices, features]
    bias: Tensor  # [choices]

    def loss(self, hidden: Tensor, rows: Tensor, choices: Tensor) -> Tensor:
        """The summed cross-entropy of `choices[i]` after `hidden[rows[i]]`. A row may have no choice."""
        return _CrossEntropy.apply(hidden, self.weight, self.bias, rows, choices)


class _CrossEntropy(torch.autograd.Function):
    """`cross_entropy(linear(...))` with one matrix of logits in memory instead of five."""

    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, bias: Tensor, rows: Tensor, choices: Tensor
    ) -> Tensor:
        weight = weight.to(hidden.dtype)
        counts = weight.new_zeros(len(hidden)).index_add_(0, rows, weight.new_ones(len(rows)))  # [contexts]
        places = rows * len(bias) + choices  # [n-grams], in the flattened logits
        with torch.autocast(hidden.device.type, enabled=False):
            errors = torch.addmm(bias.to(hidden.dtype), hidden, weight.T)  # [contexts, choices]
            torch.softmax(errors, 1, out=errors)
            chosen = errors.take(places)
            errors.view(-1).index_add_(0, places, -1 / counts[rows])  # now each row's mean gradient
        ctx.save_for_backward(hidden, weight, errors, counts)
        return -chosen.float().clamp_min(torch.finfo(torch.float32).tiny).log().sum()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        hidden, weight, errors, counts = ctx.saved_tensors
        scales = (counts * scale)[:, None]  # [contexts, 1]
        return errors @ weight * scales, errors.T @ (hidden * scales), (scales.T @ errors)[0], None, None


def zero_padded(matrix: Tensor, rows: int, columns: int) -> Tensor:
    """`matrix`, or a batch of them, contiguous and filled out with zeros to multiples of these sizes."""
    extra = (0, -matrix.shape[-1] % columns, 0, -matrix.shape[-2] % rows)
    return (functional.pad(matrix, extra) if any(extra) else matrix).contiguous()


class ScoringSoftmax(ABC):
    """Log-probabilities of a few choices in each row, without ever holding all the logits."""

    def __init__(self, softmax: Softmax) -> None:
        self._softmax = softmax

    def log_probs(self, hidden: Tensor, rows: Tensor, choices: Tensor) -> Tensor:
        """The log-probability of `choices[i]` after `hidden[rows[i]]`."""
        normalisers = self.log_normalisers(hidden).index_select(0, rows)  # which checks the rows
        return self.logits(hidden, rows, choices) - normalisers

    def logits(self, hidden: Tensor, rows: Tensor, choices: Tensor) -> Tensor:
        """The logits of just these choices. They are few, so they are float32 at any precision."""
        weight, bias = self._softmax
        return hidden.index_select(0, rows).mul_(weight.index_select(0, choices)).sum(1) + bias[choices]

    @abstractmethod
    def log_normalisers(self, hidden: Tensor) -> Tensor:
        """float32 [contexts, features] to float32 [contexts]: the log-sum-exp of each one's logits."""


class TiledSoftmax(ScoringSoftmax):
    """A `ScoringSoftmax` for the CPU, which sums the exponentials of one tile of `dtype` logits at a time."""

    def __init__(self, softmax: Softmax, dtype: torch.dtype = torch.float32) -> None:
        super().__init__(softmax)
        self._dtype, tiles = dtype, math.ceil(len(softmax.bias) / _TILE_WORDS)
        # exp(x + b) is exp2(x log2 e) exp(b): exp2 is the faster, and the bias joins the summing product.
        weights = (softmax.weight * LOG2_E).to(dtype).chunk(tiles)
        self._weights = [part.T.contiguous() for part in weights]  # each [features, words]
        factors = softmax.bias.exp()
        factors = factors.where(factors.clamp(*_SAFE_FACTORS) == factors, math.nan).to(dtype)
        self._factors = factors.chunk(tiles)

    def log_normalisers(self, hidden: Tensor) -> Tensor:
        sums = hidden.new_zeros(len(hidden))  # [contexts]
        blocks = hidden.to(self._dtype).contiguous().split(_TILE_CONTEXTS)
        for block, block_sums in zip(blocks, sums.split(_TILE_CONTEXTS), strict=True):
            for weight, factors in zip(self._weights, self._factors, strict=True):
                if self._dtype == sums.dtype:
                    block_sums.addmv_(torch.mm(block, weight).exp2_(), factors)
                else:  # a running sum in bf16 would drop the small tiles
                    block_sums += torch.mv(torch.mm(block, weight).exp2_(), factors)
        normalisers = sums.log()
        # Skipping the usual shift by the largest logit saves two passes. Rows that needed it are redone.
        unsafe = (sums.clamp(*_SAFE_SUMS) != sums).nonzero()[:, 0]
        for rows in unsafe.split(_REDONE_ROWS) if len(unsafe) else ():
            weight, bias = self._softmax
            normalisers[rows] = torch.addmm(bias, hidden[rows], weight.T).logsumexp(1)
        return normalisers
