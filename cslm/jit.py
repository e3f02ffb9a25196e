"""The decorator for numba kernels."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, so that our own threads can run kernels side by side.

    numba's cache notices edits to the kernel's own file only: keep a kernel and its helpers together.
    """
    try:
        return numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # nowhere to write the cache, as in a read-only install
        return numba.njit(function, nogil=True)
