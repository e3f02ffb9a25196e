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
_modules_with_kernels: set[str] = set()  # or with helpers; each is listed before any other can import from it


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
    _modules_with_kernels.add(function.__module__)
    return register_jitable(function)


def _compiled(function: Function, **options: object) -> Function:
    _modules_with_kernels.add(function.__module__)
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
    modules = [sys.modules[name] for name in sorted(_modules_compiled_into(function))]
    numbers = [each for module in modules for each in vars(module).values() if isinstance(each, int | float)]
    return zlib.crc32(b"".join(map(_source, map(inspect.getfile, modules))) + repr(numbers).encode())


def _modules_compiled_into(function: Callable[..., Any]) -> set[str]:
    """The names of the function's module, of those that it imports from, and of those that its helpers do."""
    names, followed = {__name__}, set()
    waiting = [[function, *function.__globals__.values()]]
    while waiting:
        for value in filter(_is_compiled_in, waiting.pop()):
            names.add(value.__module__)
            if value.__module__ in _modules_with_kernels and value.__module__ not in followed:
                followed.add(value.__module__)
                waiting.append(list(vars(sys.modules[value.__module__]).values()))
    return names


def _is_compiled_in(value: object) -> bool:
    is_function = callable(value) and inspect.isfunction(inspect.unwrap(value))
    return (is_function or inspect.isclass(value)) and value.__module__.startswith(("cslm", "rescoring"))


@cache
def _source(path: str) -> bytes:
    return Path(path).read_bytes()
