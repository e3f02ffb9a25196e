"""The softmax of a linear layer, which is most of the work in both training and scoring."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

_LOG2_E = 1 / math.log(2)
_CPU_TILE = (256, 512)  # contexts by words: the tile and its inputs stay in a core's cache
_GPU_TILE = (32768, 8192)
# Within these, no term that matters has left float32's range.
_SAFE_FACTORS, _SAFE_SUMS = (1e-30, 1e6), (1e-25, 1e30)


class Softmax(NamedTuple):
    weight: Tensor  # [choices, features]
    bias: Tensor  # [choices]

    def loss(self, hidden: Tensor, rows: Tensor, choices: Tensor) -> Tensor:
        """The summed cross-entropy of `choices[i]` after `hidden[rows[i]]`. Every row has a choice."""
        return _CrossEntropy.apply(hidden, self.weight, self.bias, rows, choices)

    def distribution(self, hidden: Tensor) -> Tensor:
        return torch.addmm(self.bias, hidden, self.weight.T).log_softmax(1)


class _CrossEntropy(torch.autograd.Function):
    """`cross_entropy(linear(...))` with one matrix of logits in memory instead of five."""

    @staticmethod
    def forward(
        ctx: Any, hidden: Tensor, weight: Tensor, bias: Tensor, rows: Tensor, choices: Tensor
    ) -> Tensor:
        weight = weight.to(hidden.dtype)
        counts = weight.new_zeros(len(hidden)).index_add_(0, rows, weight.new_ones(len(rows)))
        places = rows * len(bias) + choices
        with torch.autocast(hidden.device.type, enabled=False):
            errors = torch.addmm(bias.to(hidden.dtype), hidden, weight.T)
            torch.softmax(errors, 1, out=errors)
            chosen = errors.take(places)
            errors.view(-1).index_add_(0, places, -1 / counts[rows])  # now each row's mean gradient
        ctx.save_for_backward(hidden, weight, errors, counts)
        return -chosen.float().clamp_min(torch.finfo(torch.float32).tiny).log().sum()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        hidden, weight, errors, counts = ctx.saved_tensors
        scales = (counts * scale)[:, None]
        return errors @ weight * scales, errors.T @ (hidden * scales), (scales.T @ errors)[0], None, None


class TiledSoftmax:
    """Log-probabilities of a few choices in each row, without ever holding all the logits."""

    def __init__(self, softmax: Softmax) -> None:
        self._softmax = softmax
        self._rows, columns = _GPU_TILE if softmax.weight.is_cuda else _CPU_TILE
        tiles = math.ceil(len(softmax.bias) / columns)
        # exp(x + b) is exp2(x log2 e) exp(b): exp2 is the faster, and the bias joins the summing product.
        self._weights = [(part * _LOG2_E).T.contiguous() for part in softmax.weight.chunk(tiles)]
        factors = softmax.bias.exp()
        self._factors = factors.where(factors.clamp(*_SAFE_FACTORS) == factors, math.nan).chunk(tiles)

    def log_probs(self, hidden: Tensor, rows: Tensor, choices: Tensor) -> Tensor:
        """The log-probability of `choices[i]` after `hidden[rows[i]]`."""
        weight, bias = self._softmax
        logits = torch.linalg.vecdot(hidden.index_select(0, rows), weight.index_select(0, choices))
        return logits + bias[choices] - self._log_normalisers(hidden)[rows]

    def _log_normalisers(self, hidden: Tensor) -> Tensor:
        sums = hidden.new_zeros(len(hidden))
        for block, block_sums in zip(hidden.split(self._rows), sums.split(self._rows), strict=True):
            for weight, factors in zip(self._weights, self._factors, strict=True):
                block_sums.addmv_(torch.mm(block, weight).exp2_(), factors)
        normalisers = sums.log()
        # Skipping the usual shift by the largest logit saves two passes. Rows that needed it are redone.
        unsafe = (sums.clamp(*_SAFE_SUMS) != sums).nonzero()[:, 0]
        for rows in unsafe.split(self._rows) if len(unsafe) else ():
            weight, bias = self._softmax
            normalisers[rows] = torch.addmm(bias, hidden[rows], weight.T).logsumexp(1)
        return normalisers
