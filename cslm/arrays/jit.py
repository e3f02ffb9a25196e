"""The decorators for numba's kernels, and for the helpers that only kernels call."""

import inspect
import logging
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

from cslm.arrays.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_log = logging.getLogger(__name__)


class _FirstCompile(event.Listener):
    """Tells the user, once, that the wait is for kernels to compile."""

    has_logged = False

    def on_start(self, _: event.Event) -> None:
        if not self.has_logged:
            self.has_logged = True
            _log.debug("compiling kernels, which later runs will reuse")

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompile())


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL, so that our own threads can run kernels side by side."""
    return _compiled(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing. Its helpers are inlined, and it counts no references to arrays."""
    return _compiled(function, _nrt=False, forceinline=True)


def vector_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and whose loops can be vectorised: dividing by zero raises nothing."""
    return _compiled(function, _nrt=False, error_model="numpy", fastmath={"contract"})


def summing_kernel(function: Function) -> Function:
    """A vector kernel that may also add in any order."""
    return _compiled(function, _nrt=False, error_model="numpy", fastmath={"contract", "reassoc"})


def helper(function: Function) -> Function:
    """A function that is compiled into the kernels that call it, in half the time that a kernel takes."""
    return register_jitable(function)


def _compiled(function: Function, **options: object) -> Function:
    function.__qualname__ += f"_{_version_of(function):08x}"  # numba names its cache after this
    options |= {"nogil": True, "no_cfunc_wrapper": True}
    compiled = numba.njit(function, **options)
    with suppress(RuntimeError, OSError):  # nowhere to write the cache, as in a read-only install
        compiled._cache = KernelCache(function)  # where cache=True would put numba's own
    return compiled


def _version_of(function: Callable[..., Any]) -> int:
    """A checksum of the kernel's file, the files of its helpers and types, and the numbers that they import.

    After an upgrade, numba alone would keep another file's old helper, and crash on a type that has moved.
    """
    used = (value for value in (kernel, function, *function.__globals__.values()) if _is_compiled_in(value))
    modules = [sys.modules[name] for name in sorted({value.__module__ for value in used})]
    numbers = [each for module in modules for each in vars(module).values() if isinstance(each, int | float)]
    return zlib.crc32(b"".join(map(_source, map(inspect.getfile, modules))) + repr(numbers).encode())


def _is_compiled_in(value: object) -> bool:
    is_function = callable(value) and inspect.isfunction(inspect.unwrap(value))
    return (is_function or inspect.isclass(value)) and value.__module__.startswith(("cslm", "rescoring"))


@cache
def _source(path: str) -> bytes:
    return Path(path).read_bytes()
