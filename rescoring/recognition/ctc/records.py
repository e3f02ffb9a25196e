"""Arrays of records. A kernel reads and changes a record's fields in place, as attributes."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

Record = Any  # one item of such an array


def record_type(**fields: type) -> np.dtype:
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def copy_record(source: Record, target: Record) -> None:
    """Give `target` all the fields of `source`. numba's own assignment would copy them a byte at a time."""
    for name in source.dtype.names:
        target[name] = source[name]


@intrinsic
def _copy_record(_: Any, source: Any, target: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        cgutils.raw_memmove(builder, arguments[1], arguments[0], cgutils.intp_t(1), source.size)
        return context.get_dummy_value()

    return types.none(source, target), emit


overload(copy_record, strict=False, jit_options={"forceinline": True})(
    lambda source, target: lambda source, target: _copy_record(source, target)
)
