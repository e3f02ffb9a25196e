"""The decorator for numba kernels."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, so that our own threads can run kernels side by side.

    numba's cache notices edits to the kernel's own file only: keep a kernel and its helpers together.
    It also pickles argument types: after renaming a NamedTuple, delete the .nbi files in __pycache__.
    """
    return _compiled(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing. It is spared counting references to each array that it passes on."""
    return _compiled(function, _nrt=False)


def _compiled(function: Function, **options: bool) -> Function:
    try:
        return numba.njit(function, nogil=True, cache=True, **options)
    except RuntimeError:  # nowhere to write the cache, as in a read-only install
        return numba.njit(function, nogil=True, **options)
