"""The settings of torch that our work needs, whatever the calling program has chosen for its own.

TF32 is one setting for the whole process, so the program's other threads lose it while we score. Training in
float32 uses TF32 if the program allows it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Lock
from typing import Any

import torch
from torch.backends import cuda


class _ProcessSetting:
    """A setting for the whole process. Unlike torch's own blocks, it is restored by the last thread out."""

    def __init__(self, read: Callable[[], Any], write: Callable[[Any], None]) -> None:
        self._read, self._write, self._lock = read, write, Lock()
        self._earlier: list[Any] = []  # a value for each open block; the first is the program's own

    @contextmanager
    def held_at(self, value: Any) -> Iterator[None]:
        with self._lock:
            self._earlier.append(self._read())
            self._write(value)
        try:
            yield
        finally:
            with self._lock:
                self._write(self._earlier.pop())


_CUDNN_ATTENTION = _ProcessSetting(cuda.cudnn_sdp_enabled, cuda.enable_cudnn_sdp)
_FLOAT32_PRODUCTS = _ProcessSetting(
    lambda: cuda.matmul.fp32_precision, partial(setattr, cuda.matmul, "fp32_precision")
)


@contextmanager
def precompiled_attention() -> Iterator[None]:
    """Keep attention off cuDNN, which torch prefers on recent GPUs, and which compiles for each shape."""
    with _CUDNN_ATTENTION.held_at(False):
        yield


@contextmanager
def exact_float32() -> Iterator[None]:
    """Keep float32 from being rounded, by the caller's autocast or by TF32, which some images turn on."""
    with (
        torch.autocast("cuda", enabled=False),
        torch.autocast("cpu", enabled=False),
        _FLOAT32_PRODUCTS.held_at("ieee"),
    ):
        yield
