"""The networks' non-linearities."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional


def gelu(values: Tensor) -> Tensor:
    """For contiguous input, torch keeps a oneDNN kernel of each shape.

    Scoring's shapes seldom recur, and those kernels, strewn between its large blocks, would waste gigabytes.
    """
    return functional.gelu(values) if values.requires_grad else functional.gelu(values.mT).mT


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"tanh": torch.tanh, "gelu": gelu}
