"""A softmax's normalisers on a GPU: by the fused kernel where that works, and otherwise in plain torch."""

import logging
import math
from importlib.util import find_spec
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

from cslm.errors import InputError
from cslm.neural.softmax import ScoringSoftmax, Softmax, zero_padded
from cslm.runtime.compute import Compute

_ALIGNED_WORDS = 8  # tensor cores want rows of whole 16 bytes
_PROBE_CONTEXTS = 16
_PROBE_TOLERANCES = {torch.float32: 1e-4, torch.bfloat16: 0.1}  # in nats

_log = logging.getLogger(__name__)
_devices_without_kernel: set[torch.device] = set()


class Normalisers(Protocol):
    """The log-sum-exp of the logits of a softmax whose weights have a leading axis of members."""

    bytes_per_context: int  # what a call holds at its peak

    def __call__(self, hidden: Tensor) -> Tensor:
        """From float32 [members, contexts, features] to float32 [members, contexts]."""


class PlainNormalisers:
    """The `Normalisers` that store all their logits. The product's inputs and result are of `dtype`."""

    def __init__(self, softmax: Softmax, dtype: torch.dtype) -> None:
        self._weight = zero_padded(
            softmax.weight.to(dtype), _ALIGNED_WORDS, 1
        ).mT  # [members, features, words]
        extra_words = self._weight.shape[2] - softmax.bias.shape[1]
        self._bias = functional.pad(softmax.bias, (0, extra_words), value=-math.inf).unsqueeze(1)
        self.bytes_per_context = 3 * 4 * self._bias.numel()

    def __call__(self, hidden: Tensor) -> Tensor:
        # The bias is added in float32, since it may be large.
        return (torch.bmm(hidden.to(self._weight.dtype), self._weight) + self._bias).logsumexp(2)


def normalisers_for(softmax: Softmax, compute: Compute) -> Normalisers:
    """The quickest `Normalisers` of `softmax` that `compute` allows, and that pass a probe on its device."""
    if compute.fused or (compute.fused is None and _may_run_kernel(compute.device)):
        try:
            return _probed_kernel(softmax, compute)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:  # Triton has many, as for a missing C compiler or driver library
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            if compute.fused:
                raise InputError(f"fused=true: the kernel fails here ({cause}); leave fused out") from error
            _log.warning("the fused kernel fails here (%s), so scoring uses plain torch", cause)
            _devices_without_kernel.add(compute.device)
    return PlainNormalisers(softmax, compute.scoring_type)


class DeviceSoftmax(ScoringSoftmax):
    """The `ScoringSoftmax` of a single network on a GPU."""

    def __init__(self, softmax: Softmax, compute: Compute) -> None:
        super().__init__(softmax)
        self._compute = compute
        self._normalisers = normalisers_for(Softmax(softmax.weight[None], softmax.bias[None]), compute)

    def log_normalisers(self, hidden: Tensor) -> Tensor:
        return within_memory(self._normalisers, hidden[None], self._compute.batch_bytes())[0]


def within_memory(normalisers: Normalisers, hidden: Tensor, budget: int) -> Tensor:
    """`normalisers(hidden)`, for as many contexts at a time as fit in `budget` bytes."""
    if normalisers.bytes_per_context * hidden.shape[1] <= budget:
        return normalisers(hidden)
    parts = hidden.split(max(1, budget // normalisers.bytes_per_context), 1)
    return torch.cat([normalisers(part) for part in parts], 1)


def _may_run_kernel(device: torch.device) -> bool:
    if device.type != "cuda" or device in _devices_without_kernel or not find_spec("triton"):
        return False
    return torch.cuda.get_device_capability(device) >= (8, 0)


def _probed_kernel(softmax: Softmax, compute: Compute) -> Normalisers:
    from cslm.neural.fused import FusedNormalisers

    fused = FusedNormalisers(softmax, compute.scoring_type)
    members, _, features = softmax.weight.shape
    hidden = torch.randn(members, _PROBE_CONTEXTS, features, generator=torch.Generator().manual_seed(0))
    hidden, tolerance = hidden.to(compute.device), _PROBE_TOLERANCES[compute.scoring_type]
    for found, *layer in zip(fused(hidden), hidden, softmax.weight, softmax.bias, strict=True):
        expected = functional.linear(*map(Tensor.double, layer)).logsumexp(1)
        if not torch.allclose(found.double(), expected, rtol=tolerance / 10, atol=tolerance):
            raise ArithmeticError("its results differ from torch's")
    return fused
