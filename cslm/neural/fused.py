"""The output layer's product and log-sum-exp as one Triton kernel, which never stores the logits.

A program takes some contexts past every word, a tile at a time, keeping for each only the largest logit so
far and the sum of exponentials relative to it (the online softmax). The time is that of the plain product,
and the memory is one number a context. This is the only module that imports Triton.
"""

import math
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional

from cslm.neural.softmax import LOG2_E, Softmax, zero_padded


@triton.jit(do_not_specialize=["contexts", "words"])  # so that one compilation serves every class of words
def log_normalisers_kernel(
    hidden: tl.tensor,  # [members, contexts, FEATURES]
    weight: tl.tensor,  # [members, words, FEATURES], of the same type; the logits that it gives are in base 2
    bias: tl.tensor,  # float32 [members, words], in base 2
    result: tl.tensor,  # float32 [members, contexts], in nats
    contexts: tl.int32,
    words: tl.int32,  # a multiple of TILE_WORDS
    FEATURES: tl.constexpr,  # a multiple of TILE_FEATURES
    TILE_CONTEXTS: tl.constexpr,
    TILE_WORDS: tl.constexpr,
    TILE_FEATURES: tl.constexpr,
    INTERPRETED: tl.constexpr,
) -> None:
    rows = tl.program_id(0).to(tl.int64) * TILE_CONTEXTS + tl.arange(0, TILE_CONTEXTS)
    member = tl.program_id(1).to(tl.int64)
    columns, features = member * words + tl.arange(0, TILE_WORDS), tl.arange(0, TILE_FEATURES)
    # Rows past the end repeat the last one, so that no load needs a mask.
    read_rows = member * contexts + tl.minimum(rows, contexts - 1)
    hidden_tile = hidden + read_rows[:, None] * FEATURES + features[None, :]
    weight_tile = weight + columns[None, :] * FEATURES + features[:, None]  # transposed: [features, words]
    if FEATURES == TILE_FEATURES:
        states = tl.load(hidden_tile)  # read once, and kept for every tile of words

    largest = tl.full([TILE_CONTEXTS], -1e30, tl.float32)
    sums = tl.zeros([TILE_CONTEXTS], tl.float32)
    for first_word in range(0, words, TILE_WORDS):
        logits = tl.zeros([TILE_CONTEXTS, TILE_WORDS], tl.float32)
        if FEATURES == TILE_FEATURES:
            logits = _add_product(logits, states, tl.load(weight_tile), INTERPRETED)
        else:
            for first in range(0, FEATURES, TILE_FEATURES):
                logits = _add_product(
                    logits, tl.load(hidden_tile + first), tl.load(weight_tile + first), INTERPRETED
                )
        logits += tl.load(bias + first_word + columns)[None, :]
        raised = tl.maximum(largest, tl.max(logits, 1))
        sums = sums * tl.exp2(largest - raised) + tl.sum(tl.exp2(logits - raised[:, None]), 1)
        largest = raised
        weight_tile += TILE_WORDS * FEATURES
    in_nats = (largest + tl.log2(sums)) * 0.6931471805599453  # ln 2
    tl.store(result + member * contexts + rows, in_nats, rows < contexts)


@triton.jit
def _add_product(total: tl.tensor, left: tl.tensor, right: tl.tensor, INTERPRETED: tl.constexpr) -> tl.tensor:
    if INTERPRETED:  # the interpreter multiplies the bits of bf16 numbers as if they were integers
        left, right = left.to(tl.float32), right.to(tl.float32)
    # Three TF32 products keep float32's accuracy on tensor cores. The default, one, would lose it in silence.
    return tl.dot(left, right, total, input_precision="tf32x3")


class Tile(NamedTuple):
    """What one program holds at a time. The sizes fit registers and shared memory; none has been timed."""

    contexts: int
    words: int
    features: int
    warps: int
    stages: int

    @classmethod
    def choose(cls, features: int, dtype: torch.dtype, capability: tuple[int, int]) -> "Tile":
        """The tile for rows of `features` numbers of `dtype`, on a GPU of that compute `capability`."""
        if dtype == torch.float32:  # each input is split in two, so a long product would not fit in registers
            return cls(128, 64, 32, warps=4, stages=2)
        if features <= 128:
            return cls(128, 64, max(32, triton.next_power_of_2(features)), warps=4, stages=3)
        if features <= 256 and capability == (9, 0):  # it has 227 KB of shared memory, where some have 99
            return cls(128, 64, 256, warps=8, stages=3)
        if features <= 256:
            return cls(128, 32, 256, warps=8, stages=2)
        return cls(128, 128, 64, warps=8, stages=3)


class FusedNormalisers:
    """The `Normalisers` that the Triton kernel computes.

    Args:
        softmax: The layer's weights, with a leading axis of members, on the device that will score.
        dtype: What the product's inputs are rounded to.
        capability: That of the GPU to compile for; by default, the one that holds the weights.
    """

    bytes_per_context = 0  # the logits are never stored

    def __init__(
        self, softmax: Softmax, dtype: torch.dtype, capability: tuple[int, int] | None = None
    ) -> None:
        device = softmax.weight.device
        if capability is None:
            capability = torch.cuda.get_device_capability(device) if device.type == "cuda" else (9, 0)
        self._tile = tile = Tile.choose(softmax.weight.shape[2], dtype, capability)
        self._weight = zero_padded((softmax.weight * LOG2_E).to(dtype), tile.words, tile.features)
        extra_words = self._weight.shape[1] - softmax.bias.shape[1]
        self._bias = functional.pad(softmax.bias * LOG2_E, (0, extra_words), value=-math.inf).contiguous()

    @property
    def settings(self) -> dict[str, Any]:
        """The kernel's compile-time arguments, and Triton's options for it."""
        return {
            "FEATURES": self._weight.shape[2],
            "TILE_CONTEXTS": self._tile.contexts,
            "TILE_WORDS": self._tile.words,
            "TILE_FEATURES": self._tile.features,
            "INTERPRETED": not isinstance(log_normalisers_kernel, triton.JITFunction),
            "num_warps": self._tile.warps,
            "num_stages": self._tile.stages,
            "enable_fp_fusion": True,  # Triton's default is due to change
        }

    def __call__(self, hidden: Tensor) -> Tensor:
        members, contexts, _ = hidden.shape
        result = hidden.new_empty(members, contexts)
        hidden = zero_padded(hidden.to(self._weight.dtype), 1, self._tile.features)
        launch = log_normalisers_kernel[(triton.cdiv(contexts, self._tile.contexts), members)]
        with torch.cuda.device_of(hidden):  # Triton launches on the current GPU, wherever the tensors are
            launch(hidden, self._weight, self._bias, result, contexts, self._bias.shape[1], **self.settings)
        return result
