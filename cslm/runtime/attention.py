"""Keeps attention off cuDNN, which torch prefers on recent GPUs and which compiles again for each shape."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import torch

_lock = Lock()
_earlier_settings: list[bool] = []  # one for each open block; the first is the program's own


@contextmanager
def precompiled_attention() -> Iterator[None]:
    """Within this block, `scaled_dot_product_attention` uses only kernels that take any shape.

    The setting is one for the whole process. Unlike torch's `sdpa_kernel`, this restores it only when the
    last thread has left.
    """
    with _lock:
        _earlier_settings.append(torch.backends.cuda.cudnn_sdp_enabled())
        torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        with _lock:
            torch.backends.cuda.enable_cudnn_sdp(_earlier_settings.pop())
