"""numba's cache of compiled kernels, made harmless: whatever is wrong with it, the kernel is compiled."""

import logging
import pickle
import zlib
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_log = logging.getLogger(__name__)


class KernelCache(FunctionCache):
    """The cache of one kernel, `function`. A failure to read or write it is only logged."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedFiles(self._cache_file)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own method first imports all that compiling needs, SciPy included, which takes 0.4 s.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception as error:  # unpickling a damaged file, or a type that has moved, can raise any kind
            _log.debug("%s: a kernel's cache cannot be read (%r)", self.cache_path, error)
            with suppress(OSError):
                self.flush()  # saving reads the index too, so it would never be mended
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception as error:  # no room, no permission, or a damaged index that cannot be replaced
            _log.debug("%s: a kernel cannot be cached (%r)", self.cache_path, error)


class _CheckedFiles:
    """A kernel's index and data files, with a checksum and a label on each piece of machine code.

    numba alone would run damaged code. It also writes the index first, so after a failed write, or a race
    between two processes, the index can point to the code for other types.
    """

    def __init__(self, files: Any) -> None:
        self._files, self.flush = files, files.flush

    def save(self, key: Any, code: Any) -> None:
        pickled = dumps(code)
        self._files.save(key, (_label(key), zlib.crc32(pickled), pickled))

    def load(self, key: Any) -> Any:
        match self._files.load(key):
            case label, checksum, pickled if label == _label(key) and checksum == zlib.crc32(pickled):
                return pickle.loads(pickled)
        return None


def _label(key: Any) -> tuple[Any, ...]:
    """numba's key takes two named tuples of one class as the same type, even if their fields have changed."""
    return numba.__version__, key, [_fields(each) for each in key[0]]


def _fields(numba_type: Any) -> list[Any]:
    members = numba_type.types if isinstance(numba_type, numba.types.BaseTuple) else ()
    named = getattr(numba_type, "instance_class", None)
    return [getattr(named, "_fields", None), *map(_fields, members)]
