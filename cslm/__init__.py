"""Language models: back-off tables, continuous-space networks and their mixtures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cslm.errors import InputError

if TYPE_CHECKING:
    from cslm.ensemble import train
    from cslm.loading import load
    from cslm.mixing import mix

__all__ = ["InputError", "load", "mix", "train"]

# Importing Lightning takes seconds.
_LAZY = {"load": "cslm.loading", "mix": "cslm.mixing", "train": "cslm.ensemble"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'cslm' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
